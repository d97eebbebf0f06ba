//! Runs numbered jobs in a worker process, so that a crash or a hang fails one job and not the rest.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use cuda_client::Context;

const PATIENCE: Duration = Duration::from_secs(60);
const QUOTED_LINES: usize = 20;

/// Sets verdicts apart from whatever else a worker prints.
const MARK: &str = "verdict=";

/// `None` for a job that passed.
pub type Failure = Option<String>;

/// The worker's side: runs `job` on each number that arrives on standard input.
pub fn serve(context: &Context, job: impl Fn(usize) -> Result<()>) -> Result<()> {
    for line in io::stdin().lines() {
        let failure: Failure = job(line?.parse()?).err().map(|error| format!("{error:#}"));
        let spoiled = failure.is_some() && context.synchronize().is_err();
        writeln!(io::stdout(), "\n{MARK}{}", serde_json::to_string(&(failure, spoiled))?)?;
    }
    Ok(())
}

/// Starts workers as they are needed.
pub struct Supervisor {
    command: Command,
    worker: Option<Worker>,
}

impl Supervisor {
    /// `command` starts a process that calls [`serve`].
    pub fn new(command: Command) -> Self {
        Self { command, worker: None }
    }

    /// A failure ends with the last lines that the worker printed during the job.
    pub fn run(&mut self, job: usize) -> Result<Failure> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&mut self.command), Ok)?;
        // A worker that is already dead shows below, as a closed channel.
        let _ = writeln!(worker.process.stdin.as_ref().context("the worker has no input")?, "{job}");
        let (deadline, mut printed) = (Instant::now() + PATIENCE, Vec::new());
        let failure = loop {
            match worker.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => match line.strip_prefix(MARK) {
                    Some(verdict) => {
                        let (failure, spoiled): (Failure, bool) = serde_json::from_str(verdict)?;
                        self.worker = (!spoiled).then_some(worker);
                        break failure;
                    }
                    None if !line.is_empty() => printed.push(format!("\n    {line}")),
                    None => {}
                },
                Err(RecvTimeoutError::Timeout) => break Some(format!("no result after {PATIENCE:?}")),
                Err(RecvTimeoutError::Disconnected) => {
                    break Some(format!("the process ended ({})", worker.process.wait()?));
                }
            }
        };
        Ok(failure.map(|failure| failure + &printed[printed.len().saturating_sub(QUOTED_LINES)..].concat()))
    }
}

struct Worker {
    process: Child,
    /// Its standard output and error.
    lines: Receiver<String>,
}

impl Worker {
    fn start(command: &mut Command) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let process = command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn();
        // The pipe reports the worker's end only once our copies are closed.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self { process: process.context("cannot start a worker")?, lines })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
