//! Commands in order.
//!
//! The runtime's own queues spend more on handing a small kernel to another thread than it takes to run. So we keep
//! the commands, and a thread that waits for them runs them. The [`workers`] run those that nobody waits for.

use crate::kernel::Launch;
use crate::sharing::in_place;
use crate::{Result, workers};
use level_zero_sys::*;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

const MOST_LAUNCHES_TOGETHER: usize = 256;
/// A caller that polls more often is spinning, and takes a core from the work. Yielding sooner is slow on a busy
/// machine.
const POLLS_BEFORE_YIELDING: u64 = 16;

pub enum Command {
    Launch(Launch),
    Task(Box<dyn FnOnce() -> Result + Send>),
    Wait(Completion),
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    /// Commands are numbered from 1. Those up to this one have ended.
    ended: AtomicU64,
    /// The first error of a command. Every later wait returns it.
    failure: OnceLock<ze_result_t>,

    for_waiters: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with whether anybody can ask about its end.
    commands: VecDeque<(Command, bool)>,
    appended: u64,
    /// Whether some thread is running the commands.
    is_running: bool,
    /// The earliest command for which another thread sleeps.
    awaited: Option<u64>,
    /// Whether the workers have yet to look at the queue.
    is_offered: bool,
    /// Since the last command was appended.
    polls: u64,
}

impl Queue {
    pub fn push(self: &Arc<Self>, command: Command) {
        let mut state = self.state.lock();
        (state.appended, state.polls) = (state.appended + 1, 0);
        state.commands.push_back((command, false));
        self.offer(&mut state);
    }

    fn offer(self: &Arc<Self>, state: &mut State) {
        if !state.is_running && !state.commands.is_empty() && !std::mem::replace(&mut state.is_offered, true) {
            workers::offer(self.clone());
        }
    }

    /// The end of the commands so far.
    pub fn end(self: &Arc<Self>) -> Completion {
        let mut state = self.state.lock();
        state.commands.back_mut().into_iter().for_each(|(_, is_observed)| *is_observed = true);
        Completion { queue: self.clone(), position: state.appended }
    }

    pub fn is_idle(&self) -> bool {
        self.state.lock().appended == self.ended.load(Acquire)
    }

    /// Whether a worker is needed. It then has to call [`Queue::run_claimed`].
    pub fn claim(&self) -> bool {
        let mut state = self.state.lock();
        state.is_offered = false;
        !state.commands.is_empty() && !std::mem::replace(&mut state.is_running, true)
    }

    pub fn run_claimed(self: &Arc<Self>) {
        self.run_until(&mut self.state.lock(), u64::MAX);
    }

    fn run_until(self: &Arc<Self>, state: &mut MutexGuard<State>, last: u64) {
        state.is_running = true;
        let (mut ended, mut launches) = (self.ended.load(Acquire), Vec::new());
        while let Some((command, mut is_observed)) = state.commands.pop_front_if(|_| ended < last) {
            let result = match command {
                Command::Launch(first) => {
                    launches.push(first);
                    while !is_observed
                        && launches.len() < MOST_LAUNCHES_TOGETHER
                        && let Some((Command::Launch(next), observed)) =
                            state.commands.pop_front_if(|(next, _)| matches!(next, Command::Launch(_)))
                    {
                        launches.push(next);
                        (ended, is_observed) = (ended + 1, observed);
                    }
                    MutexGuard::unlocked(state, || in_place(|| Launch::run_all(launches.drain(..))))
                }
                Command::Task(task) => MutexGuard::unlocked(state, || in_place(task)),
                Command::Wait(other) => MutexGuard::unlocked(state, move || other.wait(u64::MAX)),
            };
            let _ = result.map_err(|error| self.failure.set(error));
            ended += 1;
            self.ended.store(ended, Release);
            if state.awaited.take_if(|awaited| *awaited <= ended || ended == last).is_some() {
                self.for_waiters.notify_all();
            }
        }
        state.is_running = false;
        self.offer(state);
    }
}

/// The end of one command.
#[derive(Clone)]
pub struct Completion {
    queue: Arc<Queue>,
    position: u64,
}

impl Completion {
    pub fn has_happened(&self) -> bool {
        self.queue.ended.load(Acquire) >= self.position
    }

    /// Waits as Level Zero does, for at most `timeout` nanoseconds.
    pub fn wait(&self, timeout: u64) -> Result {
        if !self.has_happened() {
            if timeout == u64::MAX { self.help() } else { self.poll(timeout)? }
        }
        self.queue.failure.get().map_or(Ok(()), |error| Err(*error))
    }

    fn help(&self) {
        let mut state = self.queue.state.lock();
        while !self.has_happened() {
            if state.is_running {
                state.awaited = Some(state.awaited.unwrap_or(u64::MAX).min(self.position));
                self.queue.for_waiters.wait(&mut state);
            } else {
                self.queue.run_until(&mut state, self.position);
            }
        }
    }

    /// A kernel may never end, so this thread cannot run any.
    fn poll(&self, timeout: u64) -> Result {
        let start = Instant::now();
        while !self.has_happened() {
            let mut state = self.queue.state.lock();
            state.polls += 1;
            if !state.is_running {
                workers::hurry();
            }
            if state.polls > POLLS_BEFORE_YIELDING {
                drop(state);
                std::thread::yield_now();
            }
            if start.elapsed().as_nanos() >= timeout.into() {
                return Err(ZE_RESULT_NOT_READY);
            }
        }
        Ok(())
    }
}
