//! The state of the process's recording.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{env, process};

use anyhow::{Context, Result, ensure};
use cuda_api::ENTRY_POINTS;
use cuda_client::Api;
use dump_format::{Header, Writer, settings};
use parking_lot::Mutex;

use crate::capture::Capturer;
use crate::code::Registry;
use crate::log::Log;
use crate::summary::Summary;

pub struct Recorder {
    /// The driver. Calls through this are our own, and are not logged.
    pub api: &'static Api,
    /// The driver's functions by their index in [`ENTRY_POINTS`], or 0 for those that it does not export.
    pub functions: Vec<AtomicUsize>,
    pub log: Log,
    pub summary: Mutex<Summary>,
    pub code: Mutex<Registry>,
    pub capturer: Capturer,
    writer: Mutex<Writer>,
    has_failed: AtomicBool,
}

/// With the process that it belongs to: a forked child starts a dump of its own. It is never freed.
static CURRENT: Mutex<Option<(u32, Option<&Recorder>)>> = Mutex::new(None);

impl Recorder {
    /// `None` if recording could not start, which has then been reported.
    pub fn get() -> Option<&'static Self> {
        let (process, mut current) = (process::id(), CURRENT.lock());
        current.take_if(|(owner, _)| *owner != process);
        let start = || Self::start().inspect_err(|error| eprintln!("zluda: cannot record a dump: {error:#}")).ok();
        current.get_or_insert_with(|| (process, start().map(|recorder| &*Box::leak(Box::new(recorder))))).1
    }

    fn start() -> Result<Self> {
        let folder = setting(settings::FOLDER).with_context(|| format!("{} is not set", settings::FOLDER))?;
        let ours = our_driver()?;
        let driver = setting(settings::DRIVER).map_or_else(|| ours.clone(), PathBuf::from);
        let api = Api::open(&driver)?;
        let functions: Vec<_> = ENTRY_POINTS.iter().map(|entry| api.address(entry.symbol).unwrap_or(0)).collect();
        let is_recorder =
            (functions.iter().enumerate()).any(|(index, &at)| at == crate::exports::address_of(index) as usize);
        ensure!(
            !is_recorder,
            "{} is the recorder itself; {} needs a driver's full path",
            driver.display(),
            settings::DRIVER
        );

        let capturer = Capturer::new()?;
        let command = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        let header = Header { version: dump_format::VERSION, command, driver: driver.display().to_string() };
        let writer = Writer::create(folder.as_ref(), &header).with_context(|| folder.display().to_string())?;
        Ok(Self {
            api,
            functions: functions.into_iter().map(AtomicUsize::new).collect(),
            log: Log::create(&writer)?,
            summary: Mutex::new(Summary::create(&writer, Api::open(&ours).ok())?),
            code: Mutex::default(),
            capturer,
            writer: Mutex::new(writer),
            has_failed: AtomicBool::new(false),
        })
    }

    /// Does some writing to the dump. After one failure nothing more is written, so that what is there stays whole.
    pub fn attempt<T>(&self, writing: impl FnOnce() -> io::Result<T>) -> Option<T> {
        let result = (!self.has_failed.load(Relaxed)).then(writing)?;
        if let Err(error) = &result
            && !self.has_failed.swap(true, Relaxed)
        {
            eprintln!("zluda: the dump ends here, since it cannot be written: {error}");
        }
        result.ok()
    }

    pub fn write<T>(&self, writing: impl FnOnce(&mut Writer) -> io::Result<T>) -> Option<T> {
        self.attempt(|| writing(&mut self.writer.lock()))
    }

    /// Ends the log with the summary. Other threads may have been stopped with a lock held, so it waits for none.
    pub fn close() {
        if let Some((owner, Some(recorder))) = CURRENT.try_lock().and_then(|current| *current)
            && owner == process::id()
            && let Some(summary) = recorder.summary.try_lock()
        {
            recorder.attempt(|| recorder.log.close(&summary.to_string()));
        }
    }
}

pub fn setting(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn our_driver() -> Result<PathBuf> {
    let mut recorder = process_path::get_dylib_path().context("cannot find the recorder's own file")?.canonicalize()?;
    // Linux has a link in the folder `dump`, and Windows a copy.
    if cfg!(windows) {
        recorder.pop();
    }
    Ok(recorder.with_file_name(format!("{DLL_PREFIX}nvcuda{DLL_SUFFIX}")))
}
