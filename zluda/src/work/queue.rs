//! Commands in order: one Level Zero command list, and before it a backlog for what the device cannot have yet.
//!
//! A command normally goes straight to the list. A host call cannot, and nor can a wait for a signal that is still in
//! another backlog, since it would block a device that has one hardware queue. They and all that follows them join the
//! backlog, which a helper thread works through.

use super::{Copy, Fill, Launch, Marker};
use crate::context::Health;
use crate::memory::{Allocation, Block};
use crate::prelude::*;
use crate::{exit, os};
use parking_lot::{Condvar, MutexGuard};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::time::Instant;

/// A caller that never waits is made to, so that it runs at most this many checkpoints ahead of the device.
const CHECKPOINTS: usize = 8;
const COMMANDS_PER_CHECKPOINT: u64 = 512;

#[allow(clippy::large_enum_variant)]
pub enum Command {
    Launch(Launch),
    Copy(Copy),
    Fill(Fill),
    /// A range of a managed allocation.
    Prefetch(Arc<Allocation>, u64, usize),
    /// Keeps something alive for the commands before it.
    Keep(Held),
    Signal(Arc<Marker>),
    Wait(Arc<Marker>),
    /// Runs on the helper thread once the marker has been reached.
    Host(Arc<Marker>, Box<dyn FnOnce() + Send>),
}

pub struct Queue {
    pub device: &'static Device,
    health: Arc<Health>,
    list: ze::CommandList,
    state: Mutex<State>,
    backlog_moved: Condvar,
    /// Commands are numbered from 1. Those up to this one are known to have ended.
    ended: AtomicU64,
}

#[derive(Default)]
struct State {
    accepted: u64,
    /// The commands up to this one have left the backlog. While it is behind `accepted`, a helper is running.
    started: u64,
    backlog: VecDeque<Command>,
    /// What each command needs until it ends.
    held: VecDeque<(u64, Held)>,
    checkpoints: VecDeque<Arc<Marker>>,
    workspace: Option<Arc<Block>>,
    /// Follows all commands of a list that cannot be asked whether it is idle.
    last_signal: Option<ze::Event>,
}

/// The right to append one command to a list.
pub(super) struct Appender<'a> {
    pub list: &'a ze::CommandList,
    pub device: &'static Device,
    state: &'a mut State,
}

impl Appender<'_> {
    /// Keeps `object` alive until the command has ended.
    pub fn hold(&mut self, object: Held) {
        let position = self.state.started + 1;
        match self.state.held.back_mut() {
            Some((until, last)) if Arc::ptr_eq(last, &object) => *until = position,
            _ => self.state.held.push_back((position, object)),
        }
    }

    /// Device memory that the command has to itself, since the queue runs one at a time.
    pub fn workspace(&mut self, size: usize) -> Result<u64> {
        let block = match self.state.workspace.take().filter(|block| block.size() >= size) {
            Some(block) => block,
            None => Block::new(self.device, ze::MemoryKind::Device, size)?,
        };
        self.hold(block.clone());
        Ok(self.state.workspace.insert(block).address())
    }
}

impl Queue {
    pub fn new(device: &'static Device, health: Arc<Health>, urgent: bool) -> Result<Arc<Self>> {
        let list = ze::CommandList::new(&device.ze_context, &device.ze, urgent)?;
        Ok(Arc::new(Self {
            device,
            health,
            list,
            state: Mutex::default(),
            backlog_moved: Condvar::new(),
            ended: 0.into(),
        }))
    }

    pub fn submit(self: &Arc<Self>, command: Command) -> Result {
        self.extend(|state| self.accept(state, command))
    }

    /// Marks the point after all commands so far.
    pub fn mark(self: &Arc<Self>, timed: bool) -> Result<Arc<Marker>> {
        self.extend(|state| self.mark_locked(state, timed))
    }

    /// Runs `call` on the helper thread after all commands so far, and before all later ones.
    pub fn call(self: &Arc<Self>, call: impl FnOnce() + Send + 'static) -> Result {
        self.extend(|state| {
            let after = self.mark_locked(state, false)?;
            self.accept(state, Command::Host(after, Box::new(call)))
        })
    }

    /// Adds commands, and then waits if the caller is too far ahead.
    fn extend<T>(self: &Arc<Self>, add: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        let added = add(&mut state)?;
        let last_checkpoint = state.checkpoints.back().map_or(self.ended.load(Acquire), |last| last.position);
        if state.accepted - last_checkpoint >= COMMANDS_PER_CHECKPOINT {
            self.checkpoint(&mut state)?;
            if let Some(oldest) = state.checkpoints.iter().nth_back(CHECKPOINTS).cloned() {
                drop(state);
                oldest.is_reached(Patience::Wait)?;
            }
        }
        Ok(added)
    }

    fn mark_locked(self: &Arc<Self>, state: &mut State, timed: bool) -> Result<Arc<Marker>> {
        let (event, position) = (ManuallyDrop::new(self.device.take_event()?), state.accepted + 1);
        let marker = Arc::new(Marker { queue: self.clone(), position, timed, event, appended: OnceLock::new() });
        self.accept(state, Command::Signal(marker.clone())).map(|()| marker)
    }

    fn checkpoint(self: &Arc<Self>, state: &mut State) -> Result<Arc<Marker>> {
        if let Some(last) = state.checkpoints.back().filter(|last| last.position == state.accepted) {
            return Ok(last.clone());
        }
        self.mark_locked(state, false).inspect(|marker| state.checkpoints.push_back(marker.clone()))
    }

    fn accept(self: &Arc<Self>, state: &mut State, command: Command) -> Result {
        let needs_helper = match &command {
            Command::Wait(marker) if marker.is_on(self) || marker.queue.has_passed(marker.position) => return Ok(()),
            Command::Wait(marker) => marker.appended.get().is_none(),
            Command::Host(..) => true,
            _ => false,
        };
        if state.started == state.accepted {
            if !needs_helper {
                state.accepted += 1;
                return self.append(state, command);
            }
            let queue = self.clone();
            os::detach("zluda stream", move || queue.work_through_backlog())?;
        }
        state.accepted += 1;
        state.backlog.push_back(command);
        Ok(())
    }

    fn work_through_backlog(&self) {
        let mut state = self.state.lock();
        while let Some(command) = state.backlog.pop_front() {
            if let Command::Wait(marker) = &command {
                MutexGuard::unlocked(&mut state, || _ = marker.appended.wait());
            }
            // The caller has long returned, so an error can only be reported by failing the context.
            if let Command::Host(after, call) = command {
                MutexGuard::unlocked(&mut state, || {
                    let _ = after.is_reached(Patience::Wait).map_err(|error| self.health.fail(error));
                    call();
                });
                state.started += 1;
            } else if let Err(error) = self.append(&mut state, command) {
                self.health.fail(error);
            }
            self.backlog_moved.notify_all();
        }
    }

    fn append(&self, state: &mut State, command: Command) -> Result {
        let mut appender = Appender { list: &self.list, device: self.device, state };
        let result = match command {
            // Waiters for the marker must not be left waiting.
            Command::Signal(marker) if exit::has_begun() => {
                marker.appended.get_or_init(|| Err(Deinitialised)).map(drop)
            }
            _ if exit::has_begun() => Err(Deinitialised),
            Command::Launch(launch) => launch.append(&mut appender),
            Command::Copy(copy) => copy.append(&mut appender),
            Command::Fill(fill) => fill.append(&mut appender),
            Command::Prefetch(allocation, address, size) => {
                appender.hold(allocation);
                // SAFETY: the state is locked, and the memory is held.
                unsafe { self.list.prefetch(address, size) }.map_err(Error::from)
            }
            Command::Keep(object) => {
                appender.hold(object);
                Ok(())
            }
            Command::Signal(marker) => {
                appender.hold(marker.clone());
                // SAFETY: the state is locked, and the marker is held.
                let result = unsafe { self.list.signal(&marker.event, marker.timed) }.map_err(Error::from);
                marker.appended.get_or_init(|| result.map(|()| Instant::now()));
                result
            }
            Command::Wait(marker) => marker.appended.wait().and_then(|_| {
                appender.hold(marker.clone());
                // SAFETY: the state is locked, the marker is held, and its signal has been appended.
                Ok(unsafe { self.list.wait(&marker.event) }?)
            }),
            Command::Host(..) => unreachable!("host calls always join the backlog"),
        };
        state.started += 1;
        result.map_err(|error| if error == IllegalAddress { self.health.fail(error) } else { error })
    }

    /// Whether all commands so far have ended.
    pub fn is_idle(self: &Arc<Self>, patience: Patience) -> Result<bool> {
        let mut state = self.state.lock();
        let position = state.accepted;
        if self.has_passed(position) {
            return Ok(true);
        }
        if patience == Patience::Poll && state.started < position {
            return Ok(false);
        }
        self.backlog_moved.wait_while(&mut state, |state| state.started < position);
        drop(state);
        match self.list.is_idle(patience) {
            Some(idle) => self.observe(position, idle),
            None => {
                let marker = self.checkpoint(&mut self.state.lock())?;
                marker.is_reached(patience)
            }
        }
    }

    /// Whether the device has nothing left to do, whatever is in the backlog. It is for the exit, when no more
    /// commands reach the list.
    pub fn has_drained(&self) -> Result<bool> {
        let mut state = self.state.lock();
        if self.has_passed(state.started) {
            return Ok(true);
        }
        if let Some(idle) = self.list.is_idle(Patience::Poll) {
            return Ok(idle?);
        }
        let last_signal = match state.last_signal.take() {
            Some(event) => event,
            None => {
                let event = self.device.take_event()?;
                // SAFETY: the state is locked, and keeps the event.
                unsafe { self.list.signal(&event, false) }.map(|()| event)?
            }
        };
        Ok(state.last_signal.insert(last_signal).is_signalled(Patience::Poll)?)
    }

    /// Like [`Queue::is_idle`], without asking the device.
    pub fn is_known_idle(&self) -> bool {
        self.has_passed(self.state.lock().accepted)
    }

    pub(super) fn has_passed(&self, position: u64) -> bool {
        self.ended.load(Acquire) >= position
    }

    /// Takes note of the device's answer to whether the commands up to `position` have ended.
    pub(super) fn observe(&self, position: u64, ended: ze::Result<bool>) -> Result<bool> {
        let ended = ended.map_err(|error| self.health.fail(error.into()));
        // A device that has failed runs nothing any more.
        if ended != Ok(false) {
            let mut state = self.state.lock();
            while state.held.pop_front_if(|(until, _)| *until <= position).is_some() {}
            while state.checkpoints.pop_front_if(|marker| marker.position <= position).is_some() {}
            self.ended.fetch_max(position, Release);
        }
        ended
    }
}
