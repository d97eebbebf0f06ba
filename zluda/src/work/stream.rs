//! Streams, and the order that CUDA implies between the legacy stream and the blocking ones.

use super::{Attributes, Command, Copy, Marker, Queue, Work};
use crate::graph::GraphMemory;
use crate::graph::capture::{self, Capture, Frontier};
use crate::handle::object;
use crate::prelude::*;
use crate::settings::settings;
use smallvec::SmallVec;

/// Up to this size, staging a copy costs less than waiting for it even on an idle stream.
const ALWAYS_STAGED_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Legacy,
    /// The default stream of the thread with this number.
    PerThread(usize),
    Created,
    Internal,
}

pub struct Stream {
    pub handle: CUstream,
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
    pub flags: u32,
    pub priority: AtomicI32,
    pub attributes: Mutex<Attributes>,
    /// Where the stream stands in the capture that it is part of.
    pub frontier: Mutex<Option<Frontier>>,
    role: Role,
    destroyed: AtomicBool,
    /// Counts the application's work, but not the waits that the order with the legacy stream adds.
    issued: AtomicU64,
    /// The legacy stream's `issued` when this stream last waited for it, and the other way round.
    legacy_awaited: AtomicU64,
    awaited_by_legacy: AtomicU64,
}
object!(Stream, CUstream, InvalidHandle);

pub struct Aside(Arc<Stream>);

impl std::ops::Deref for Aside {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

/// Destroys a thread's default streams when it ends.
struct ThreadStreams(usize);

impl Drop for ThreadStreams {
    fn drop(&mut self) {
        for context in Context::all() {
            let streams = context.streams.read();
            streams.iter().filter(|stream| stream.role == Role::PerThread(self.0)).for_each(|stream| stream.destroy());
        }
    }
}

impl Stream {
    fn new(context: &Arc<Context>, role: Role, flags: u32, priority: i32) -> Result<Arc<Self>> {
        let stream = Self {
            handle: unique(),
            context: context.clone(),
            queue: Queue::new(context.device, context.health.clone(), priority < 0)?,
            flags,
            priority: priority.into(),
            attributes: Mutex::default(),
            frontier: Mutex::default(),
            role,
            destroyed: false.into(),
            issued: 0.into(),
            legacy_awaited: 0.into(),
            awaited_by_legacy: 0.into(),
        };
        let awaited = {
            let awaited = &mut context.preferences.lock().awaited;
            awaited.retain(|marker| marker.is_reached(Patience::Poll) == Ok(false));
            awaited.clone()
        };
        awaited.into_iter().try_for_each(|marker| stream.queue.submit(Command::Wait(marker)))?;
        let stream = if role == Role::Created { stream.register() } else { Arc::new(stream) };
        let mut streams = context.streams.write();
        streams.retain(|old| !old.destroyed.load(Relaxed) || old.queue.is_idle(Patience::Poll) == Ok(false));
        streams.push(stream.clone());
        Ok(stream)
    }

    pub fn add_legacy(context: &Arc<Context>) -> Result {
        Self::new(context, Role::Legacy, 0, 0).map(drop)
    }

    pub fn create(context: &Arc<Context>, flags: u32, priority: i32) -> Result<Arc<Self>> {
        Self::new(context, Role::Created, flags, priority)
    }

    /// Work that is queued still runs.
    pub fn destroy(&self) {
        Capture::abandon(self);
        self.destroyed.store(true, Relaxed);
    }

    /// The stream that a handle means to the calling thread, special handles included.
    pub fn resolve(handle: CUstream) -> Result<Arc<Self>> {
        thread_local!(static OWN: ThreadStreams = ThreadStreams(current::thread()));
        let role = match handle {
            CUstream(0) if current::PER_THREAD_CALL.get() => Role::PerThread(current::thread()),
            CU_STREAM_PER_THREAD => Role::PerThread(current::thread()),
            CUstream(0) | CU_STREAM_LEGACY => Role::Legacy,
            _ => return Self::find(handle).and_then(|stream| stream.context.health.check().map(|()| stream)),
        };
        let context = current::context()?;
        if let Some(stream) = context.streams.read().iter().find(|stream| stream.role == role) {
            return Ok(stream.clone());
        }
        // In an exit handler the thread's destructors have run, and the stream lasts as long as the process.
        let _ = OWN.try_with(|_| ());
        Self::new(&context, role, 0, 0)
    }

    pub fn is_legacy(&self) -> bool {
        self.role == Role::Legacy
    }

    pub fn is_capturing(&self) -> bool {
        capture::any_active() && self.frontier.lock().is_some()
    }

    pub fn is_blocking(&self) -> bool {
        self.flags & CU_STREAM_NON_BLOCKING == 0
    }

    /// The other streams whose earlier work comes before new work on this one.
    fn predecessors(&self, wanted: impl Fn(&Self) -> bool) -> SmallVec<[Arc<Self>; 8]> {
        let streams = self.context.streams.read();
        let candidates = match (self.role, self.is_blocking()) {
            (Role::Legacy, _) => streams.get(1..),
            (_, true) => streams.get(..1),
            (_, false) => None,
        };
        candidates.into_iter().flatten().filter(|other| other.is_blocking() && wanted(other)).cloned().collect()
    }

    fn awaited<'a>(&'a self, other: &'a Self) -> &'a AtomicU64 {
        if self.is_legacy() { &other.awaited_by_legacy } else { &self.legacy_awaited }
    }

    /// Lets `add` put commands on the queue, after all the work that must come first.
    pub fn in_order<T>(&self, add: impl FnOnce(&Arc<Queue>) -> Result<T>) -> Result<T> {
        for other in self.predecessors(|other| self.awaited(other).load(Acquire) < other.issued.load(Acquire)) {
            let issued = other.issued.load(Acquire);
            if !other.queue.is_known_idle() {
                self.queue.submit(Command::Wait(other.queue.mark(false)?))?;
            }
            self.awaited(&other).fetch_max(issued, Release);
        }
        let added = add(&self.queue);
        self.issued.fetch_add(1, Release);
        added
    }

    pub fn mark(&self, timed: bool) -> Result<Arc<Marker>> {
        self.in_order(|queue| queue.mark(timed))
    }

    pub fn submit(&self, command: Command) -> Result {
        self.in_order(|queue| queue.submit(command))
    }

    /// Runs `call` on the host, in the stream's order. It is told whether the context has failed.
    pub fn call(&self, call: impl FnOnce(Result) + Send + 'static) -> Result {
        let context = self.context.clone();
        let call = move || {
            let status = context.settle();
            current::IN_CALLBACK.set(true);
            call(status);
        };
        self.in_order(|queue| queue.call(call))
    }

    /// Takes work from the application: captures it, or starts it.
    pub fn enqueue(&self, work: Work) -> Result {
        if capture::any_active() {
            if let Some(frontier) = &mut *self.frontier.lock() {
                return frontier.add(work);
            }
            capture::refuse_on(self)?;
        }
        match work {
            Work::Copy(copy, _) if copy.to.is_pageable() || copy.from.is_pageable() => self.copy_pageable(copy),
            Work::Launch(_) => self.execute(work).and_then(|()| self.after_launch()),
            work => self.execute(work),
        }
    }

    pub fn after_launch(&self) -> Result {
        if settings().launch_blocking { self.synchronise() } else { Ok(()) }
    }

    /// Starts `work`, taking all of its memory to stay as it is until the work ends.
    pub fn execute(&self, work: Work) -> Result {
        match work {
            Work::Launch(launch) if launch.function.context.id != self.context.id => {
                // A graph may hold the kernels of several contexts.
                let context = launch.function.context.clone();
                let after = context.health.check().and_then(|()| self.mark(false))?;
                let side = Self::aside(&context)?;
                side.submit(Command::Wait(after)).and_then(|()| side.submit(Command::Launch(launch)))?;
                self.submit(Command::Wait(side.mark(false)?))
            }
            Work::Launch(launch) => self.submit(Command::Launch(launch)),
            Work::Copy(copy, _) => self.copy(copy),
            Work::Fill(fill) => self.submit(Command::Fill(fill)),
            Work::Host(function) => self.call(move |status| status.into_iter().for_each(|()| function.call())),
            Work::Record(event) => event.record_on(self),
            Work::Wait(event) => event.marker()?.map_or(Ok(()), |marker| self.submit(Command::Wait(marker))),
            Work::MemoryOperations(all, _) => all.into_iter().try_for_each(|operation| operation.execute(self)),
            Work::Allocate(allocation) => {
                allocation.make_live();
                Ok(())
            }
            Work::Free(allocation) => {
                self.submit(Command::Keep(allocation.clone()))?;
                allocation.backing().map_or(Ok(()), GraphMemory::free)
            }
            // An executable graph runs its children's nodes itself.
            Work::Empty | Work::Graph(_) | Work::Conditional(_) => Ok(()),
        }
    }

    /// A stream for the driver's own work, which is in no order with the others.
    pub fn aside(context: &Arc<Context>) -> Result<Aside> {
        Self::new(context, Role::Internal, CU_STREAM_NON_BLOCKING, 0).map(Aside)
    }

    fn copy(&self, copy: Copy) -> Result {
        let own = self.context.device;
        let [to, from] = [&copy.to, &copy.from].map(|side| side.device().unwrap_or(own));
        if own.can_access(to)? && own.can_access(from)? {
            return self.submit(Command::Copy(copy));
        }
        // Each device moves its half through host memory.
        let staged = own.staging.take(own, copy.bytes())?;
        let (between, health) = (copy.packed(staged.address(), Arc::new(staged)), self.context.health.clone());
        self.call(move |status| {
            let read = status.and_then(|()| from.run(Command::Copy(Copy { to: between.clone(), ..copy.clone() })));
            let written = read.and_then(|()| to.run(Command::Copy(Copy { from: between, ..copy })));
            let _ = written.map_err(|error| health.fail(error));
        })
    }

    /// The caller may use pageable memory again as soon as we return.
    fn copy_pageable(&self, mut copy: Copy) -> Result {
        let (device, bytes) = (self.context.device, copy.bytes());
        if bytes == 0 {
            return Ok(());
        }
        let worth_staging = bytes <= ALWAYS_STAGED_BYTES || !self.is_idle(Patience::Poll)?;
        if copy.to.device().is_some() && worth_staging && device.staging.has_room(bytes) {
            copy.stage_source(device)?;
            return self.copy(copy);
        }
        let to_host = copy.to.device().is_none();
        self.copy(copy).and(self.synchronise())?;
        if to_host { self.context.health.results_are_complete() } else { Ok(()) }
    }

    /// Whether the stream's work has ended, and for the legacy stream that of the blocking streams too.
    pub fn is_idle(&self, patience: Patience) -> Result<bool> {
        let mut idle = self.queue.is_idle(patience)?;
        if self.is_legacy() {
            for other in self.predecessors(|_| true) {
                idle = idle && other.queue.is_idle(patience)?;
            }
        }
        if idle { self.context.settle() } else { self.context.health.check() }.map(|()| idle)
    }

    pub fn synchronise(&self) -> Result {
        self.is_idle(Patience::Wait).map(drop)
    }
}
