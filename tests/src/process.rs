//! Tests that need a process of their own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::Result;
use conformance::supervisor::{self, Supervisor};
use cuda_client::Context;
use toolchain::validation;

use crate::library::LIBRARY_VARIABLE;

const CHILD_VARIABLE: &str = "ZLUDA_TEST_CHILD";

/// A process that passes either limit is killed.
#[derive(Clone, Copy)]
pub struct Limits {
    pub seconds: u64,
    /// Peak resident memory. Intel's CPU runtime alone takes about 200 MB.
    pub megabytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { seconds: 120, megabytes: 4096 }
    }
}

/// How a process ended. Displays as a report with all that it printed.
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub exceeded: Option<String>,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ending = self.exceeded.clone().unwrap_or_else(|| self.status.to_string());
        write!(f, "{ending}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}

impl Limits {
    pub fn run(self, command: &mut Command) -> Result<Outcome> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child = command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let (start, mut exceeded) = (Instant::now(), None);
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed().as_secs() >= self.seconds {
                exceeded = Some(format!("killed after {} s", self.seconds));
            } else if peak_megabytes(child.id()).is_some_and(|peak| peak > self.megabytes) {
                exceeded = Some(format!("killed for using over {} MB", self.megabytes));
            }
            if exceeded.is_some() {
                child.kill()?;
            }
            thread::sleep(Duration::from_millis(5));
        };
        Ok(Outcome { status, stdout: text_of(stdout)?, stderr: text_of(stderr)?, exceeded })
    }
}

fn peak_megabytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? / 1024)
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Runs part of a test in a fresh process, by starting the test binary again on that one test.
///
/// The child runs the test from its start, and exits after the first [`Isolated::run`] that it reaches. So a test that
/// isolates several runs gives them one body, and tells them apart by their environment.
pub struct Isolated {
    command: Command,
    limits: Limits,
}

impl Default for Isolated {
    fn default() -> Self {
        Self::through(|executable| {
            let runner = env::var(validation::RUNNER).unwrap_or_default();
            let mut words = runner.split_whitespace().map(Path::new).chain([executable]);
            let mut command = Command::new(words.next().unwrap_or(executable));
            command.args(words);
            command
        })
    }
}

impl Isolated {
    /// Starts the child by the command that `launcher` makes for the test binary.
    pub fn through(launcher: impl FnOnce(&Path) -> Command) -> Self {
        // Under another dynamic linker, `current_exe` would be that linker.
        let mut command = launcher(Path::new(&env::args_os().next().expect("the test binary's path")));
        let test = thread::current().name().expect("a test's thread has its name").to_owned();
        command.args([&test, "--exact", "--include-ignored", "--nocapture", "--quiet"]);
        command.env(CHILD_VARIABLE, "1").env(LIBRARY_VARIABLE, crate::library());
        Self { command, limits: Limits::default() }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The command, for a child that has to run beside its parent.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs `body` in the child, and fails the test unless that exits with status 0 within the limits.
    #[track_caller]
    pub fn run(self, body: impl FnOnce()) -> Outcome {
        let outcome = self.outcome(body);
        assert!(outcome.status.success(), "{outcome}");
        validation::check_for_leaks(&outcome.stderr).unwrap();
        outcome
    }

    /// Runs `body` in the child, however that ends.
    #[track_caller]
    pub fn outcome(mut self, body: impl FnOnce()) -> Outcome {
        in_child(body);
        let outcome = self.limits.run(&mut self.command).expect("starting the test again");
        assert!(outcome.stdout.contains("running 1 test"), "the child did not find its test: {outcome}");
        outcome
    }
}

fn in_child(body: impl FnOnce()) {
    if env::var_os(CHILD_VARIABLE).is_some() {
        body();
        std::process::exit(0);
    }
}

/// A supervisor whose workers, copies of the calling test, run `job`. Call it first in the test.
pub fn supervise(job: impl Fn(&Context, usize) -> Result<()>) -> Supervisor {
    in_child(|| {
        let context = crate::context();
        supervisor::serve(&context, |number| job(&context, number)).expect("serving jobs");
    });
    Supervisor::new(Isolated::default().into_command())
}
