//! Runs numbered jobs in a worker process, so that a crash or a hang fails one job and not the rest.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use cuda_client::Context;

const PATIENCE: Duration = Duration::from_secs(60);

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
    pub fn new(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { command, worker: None }
    }

    pub fn run(&mut self, job: usize) -> Result<Failure> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&mut self.command), Ok)?;
        // A worker that is already dead shows below, as a closed channel.
        let _ = writeln!(worker.process.stdin.as_ref().context("the worker has no input")?, "{job}");
        match worker.verdicts.recv_timeout(PATIENCE) {
            Ok(verdict) => {
                let (failure, spoiled): (Failure, bool) = serde_json::from_str(&verdict)?;
                self.worker = (!spoiled).then_some(worker);
                Ok(failure)
            }
            Err(RecvTimeoutError::Timeout) => Ok(Some(format!("no result after {PATIENCE:?}"))),
            Err(RecvTimeoutError::Disconnected) => Ok(Some(format!("the process ended ({})", worker.process.wait()?))),
        }
    }
}

struct Worker {
    process: Child,
    verdicts: Receiver<String>,
}

impl Worker {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.spawn().context("cannot start a worker")?;
        let output = BufReader::new(process.stdout.take().context("the worker has no output")?);
        let (sender, verdicts) = mpsc::channel();
        thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok);
            lines.filter_map(|line| Some(line.strip_prefix(MARK)?.to_owned())).try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, verdicts })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
