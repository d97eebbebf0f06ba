//! The readable log and the timeline. Both are whole after every write.

use std::cell::Cell;
use std::fs::File;
use std::io::{Result, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use dump_format::Writer;
use parking_lot::Mutex;
use serde_json::json;

/// Each event is written over this, and brings it along again.
const TIMELINE_END: &str = "\n]\n";

pub struct Log {
    start: Instant,
    process: u32,
    files: Mutex<Files>,
}

struct Files {
    text: File,
    timeline: File,
    /// The thread whose call has begun the last line, which its result is yet to end.
    open_line: Option<u32>,
}

/// A call that has begun.
pub struct Entry<'a> {
    symbol: &'a str,
    arguments: &'a str,
    subject: &'a str,
}

/// Threads are numbered in the order of their first calls.
fn thread() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: Cell<u32> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(COUNT.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}

impl Files {
    fn new_line(&mut self, text: &str) -> Result<()> {
        let interruption = if self.open_line.take().is_some() { " ...\n" } else { "" };
        self.text.write_all([interruption, text].concat().as_bytes())
    }
}

impl Log {
    pub fn create(writer: &Writer) -> Result<Self> {
        let (process, mut timeline) = (std::process::id(), writer.file("timeline.json")?);
        let name = std::env::args_os().next().unwrap_or_default();
        let event =
            json!({"name": "process_name", "ph": "M", "pid": process, "args": {"name": name.to_string_lossy()}});
        timeline.write_all(format!("[\n{event}{TIMELINE_END}").as_bytes())?;
        let files = Mutex::new(Files { text: writer.file("calls.log")?, timeline, open_line: None });
        Ok(Self { start: Instant::now(), process, files })
    }

    fn prefix(&self) -> String {
        format!("{:.6} thread {}", self.start.elapsed().as_secs_f64(), thread())
    }

    /// Writes the call without its result, so that a crash or a hang within it shows.
    pub fn begin<'a>(&self, symbol: &'a str, arguments: &'a str, subject: &'a str) -> Result<Entry<'a>> {
        let about = if subject.is_empty() { String::new() } else { format!(" <{subject}>") };
        let mut files = self.files.lock();
        files.new_line(&format!("{} {symbol}({arguments}){about}", self.prefix()))?;
        files.open_line = Some(thread());
        Ok(Entry { symbol, arguments, subject })
    }

    pub fn end(&self, entry: Entry, result: &str, start: Instant, duration: Duration) -> Result<()> {
        let ending = format!(" = {result} [{:.1} us]\n", microseconds(duration));
        let mut files = self.files.lock();
        if files.open_line.take_if(|open| *open == thread()).is_some() {
            files.text.write_all(ending.as_bytes())?;
        } else {
            files.new_line(&format!("{} ... {}{ending}", self.prefix(), entry.symbol))?;
        }
        drop(files);
        let name =
            if entry.subject.is_empty() { entry.symbol.into() } else { format!("{} {}", entry.symbol, entry.subject) };
        self.event(&name, thread(), start, duration, json!({"arguments": entry.arguments, "result": result}))
    }

    /// Puts a captured launch on a track of its own, from its call until the device was idle.
    pub fn kernel(&self, name: &str, number: u64, start: Instant) -> Result<()> {
        self.event(name, 0, start, start.elapsed(), json!({"launch": number}))
    }

    fn event(
        &self,
        name: &str,
        track: u32,
        start: Instant,
        duration: Duration,
        details: serde_json::Value,
    ) -> Result<()> {
        let (start, duration) = (microseconds(start - self.start), microseconds(duration));
        let event = json!({
            "name": name, "ph": "X", "pid": self.process, "tid": track, "ts": start, "dur": duration, "args": details,
        });
        let timeline = &mut self.files.lock().timeline;
        timeline.seek(SeekFrom::End(-(TIMELINE_END.len() as i64)))?;
        timeline.write_all(format!(",\n{event}{TIMELINE_END}").as_bytes())
    }

    pub fn remark(&self, text: &str) -> Result<()> {
        self.files.lock().new_line(&format!("{} # {text}\n", self.prefix()))
    }

    pub fn close(&self, summary: &str) -> Result<()> {
        self.files.try_lock().map_or(Ok(()), |mut files| files.new_line(&format!("\n{summary}")))
    }
}

fn microseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1000.0
}
