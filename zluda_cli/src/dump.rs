//! The options of `zluda run` that record a dump.

use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use dump_format::settings;
use regex_lite::Regex;

use crate::driver;

#[derive(Args)]
#[command(next_help_heading = "Recording")]
#[group(skip)]
pub struct Options {
    /// Record the program's calls, PTX and launches in DIR, for reading and for `zluda replay`.
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Capture only launches whose (mangled) kernel name has a match for this regular expression.
    #[arg(long, requires = "dump", value_name = "PATTERN")]
    dump_kernels: Option<Regex>,
    /// The most that each process's captured launches may take on disk. 0 captures none.
    #[arg(long, requires = "dump", value_name = "MIB", default_value_t = settings::DEFAULT_LIMIT_MEBIBYTES)]
    dump_limit: u32,
    /// How long a capture waits for the device before it lets the program go on.
    #[arg(long, requires = "dump", value_name = "SECONDS", default_value_t = settings::DEFAULT_WAIT_SECONDS)]
    dump_wait: u32,
    /// Record the program on another libcuda: `system` for NVIDIA's, or a path.
    #[arg(long, requires = "dump", value_name = "LIBRARY")]
    driver: Option<PathBuf>,
}

/// What makes a program load the recorder, and tells that what to do.
pub struct Recording {
    pub recorder: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
    pub is_on_our_driver: bool,
}

impl Options {
    /// Makes the dump's folder, so that a bad one is reported before the program starts.
    pub fn prepare(&self) -> Result<Option<Recording>> {
        let Some(folder) = &self.dump else { return Ok(None) };
        let driver = driver::chosen(self.driver.as_deref())?;
        let writable = dump_format::private_folder(folder).and_then(|()| tempfile::tempfile_in(folder));
        writable.with_context(|| format!("cannot write to {}", folder.display()))?;
        let variables = vec![
            (settings::FOLDER, path::absolute(folder)?.into()),
            (settings::DRIVER, driver.into()),
            (settings::KERNELS, self.dump_kernels.as_ref().map_or("", Regex::as_str).into()),
            (settings::LIMIT, self.dump_limit.to_string().into()),
            (settings::WAIT, self.dump_wait.to_string().into()),
        ];
        Ok(Some(Recording { recorder: driver::recorder()?, variables, is_on_our_driver: self.driver.is_none() }))
    }
}
