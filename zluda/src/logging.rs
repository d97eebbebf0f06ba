//! The log. `ZLUDA_LOG` chooses what goes to standard error. Warnings and errors are also kept for the application.

use crate::prelude::*;
use log::{Level, LevelFilter, Log, Metadata, Record};
use std::collections::VecDeque;
use std::io::Write;

const KEPT_MESSAGES: usize = 100;

pub struct Listener {
    pub handle: CUlogsCallbackHandle,
    pub callback: unsafe extern "C" fn(*mut c_void, CUlogLevel, *mut c_char, usize),
    pub data: usize,
}
crate::handle::object!(Listener, CUlogsCallbackHandle, InvalidValue);

/// How many messages there have been, and the newest of them.
static HISTORY: Mutex<(u32, VecDeque<String>)> = Mutex::new((0, VecDeque::new()));

struct Logger(env_logger::Logger);

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn || self.0.enabled(metadata)
    }

    fn log(&self, record: &Record) {
        self.0.log(record);
        if record.level() <= Level::Warn {
            keep(
                record.args().to_string(),
                if record.level() == Level::Error { CU_LOG_LEVEL_ERROR } else { CU_LOG_LEVEL_WARNING },
            );
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let printer = env_logger::Builder::from_env(env_logger::Env::new().filter_or("ZLUDA_LOG", "warn"))
            .format(|out, record| writeln!(out, "zluda: {}", record.args()))
            .build();
        log::set_max_level(printer.filter().max(LevelFilter::Warn));
        log::set_logger(Box::leak(Box::new(Logger(printer)))).expect("the library has its own copy of `log`");
    });
}

fn keep(message: String, level: CUlogLevel) {
    for listener in Listener::all() {
        let mut text = [message.as_bytes(), b"\0"].concat();
        // SAFETY: the application gave us the function to call with this argument.
        unsafe { (listener.callback)(listener.data as _, level, text.as_mut_ptr().cast(), message.len()) };
    }
    let (count, messages) = &mut *HISTORY.lock();
    *count = count.wrapping_add(1);
    messages.push_back(message + "\n");
    messages.drain(..messages.len().saturating_sub(KEPT_MESSAGES));
}

/// The lines that are still kept of those since `place`, which moves on to the present.
pub fn since(place: &mut u32) -> Vec<String> {
    let (count, messages) = &*HISTORY.lock();
    let unseen = count.wrapping_sub(std::mem::replace(place, *count)) as usize;
    messages.iter().skip(messages.len().saturating_sub(unseen)).cloned().collect()
}
