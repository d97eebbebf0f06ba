//! Waiting for the device, but not for ever: its work may be waiting for something that the program has yet to do.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use cuda_client::{Context, check};

const BUSY: &str = "the device did not fall idle within the time that --dump-wait allows";

#[derive(Default)]
pub struct Waiter {
    /// A wait that we gave up on. Until it ends, another would fare no better.
    abandoned: Option<JoinHandle<()>>,
}

impl Waiter {
    pub fn wait(&mut self, context: Context, patience: Duration) -> Result<()> {
        self.abandoned.take_if(|wait| wait.is_finished());
        ensure!(self.abandoned.is_none(), BUSY);
        let (sender, receiver) = mpsc::channel();
        let wait = thread::Builder::new().spawn(move || {
            // SAFETY: the driver checks the handle.
            let made_current = check(unsafe { context.api.cuCtxSetCurrent(context.handle) }, "cuCtxSetCurrent");
            let _ = sender.send(made_current.and_then(|()| context.synchronize()));
        })?;
        receiver.recv_timeout(patience).unwrap_or_else(|_| {
            self.abandoned = Some(wait);
            bail!(BUSY)
        })
    }
}
