//! Contexts: the owners of streams, modules and memory, and the scope of an error that a kernel causes.

pub mod current;
mod health;
mod primary;
mod services;

pub use health::Health;
pub use primary::Primary;

use crate::code::Module;
use crate::handle::object;
use crate::memory::{Allocation, Array, Block, MipmappedArray, Pool, Reference, Texture};
use crate::prelude::*;
use crate::work::{Command, Event, Marker, Stream};
use services::Services;

/// A value that NVIDIA's runtime keeps in a context.
#[derive(Clone, Copy)]
pub struct Stored {
    pub key: usize,
    pub value: usize,
    pub destructor: Option<extern "C" fn(CUcontext, usize, usize)>,
}

#[derive(Default)]
pub struct Preferences {
    pub cache: CUfunc_cache,
    pub peers: Vec<CUcontext>,
    /// What all later work must wait for, even on streams that do not exist yet.
    pub awaited: Vec<Arc<Marker>>,
}

/// By `CUlimit`: stack, printf buffer, heap, launch depth, pending launches, L2 fetch size and persisting L2.
const DEFAULT_LIMITS: [u64; 7] = [1024, 8 << 20, 8 << 20, 2, 2048, 64, 0];

pub struct Context {
    pub handle: CUcontext,
    pub id: usize,
    pub device: &'static Device,
    pub flags: AtomicU32,
    /// From `cuCtxAttach`, beyond the creator's.
    pub attachments: AtomicU32,
    pub health: Arc<Health>,
    /// The legacy stream comes first. A destroyed stream stays until its work has ended.
    pub streams: RwLock<Vec<Arc<Stream>>>,
    pub services: Services,
    pub storage: Mutex<Vec<Stored>>,
    pub preferences: Mutex<Preferences>,
    limits: [AtomicU64; DEFAULT_LIMITS.len()],
    heap: Mutex<Option<Arc<Block>>>,
}
object!(Context, CUcontext, InvalidContext);

impl Context {
    pub fn create(handle: CUcontext, device: &'static Device, flags: u32) -> Result<Arc<Self>> {
        let context = Self {
            handle,
            id: unique(),
            device,
            flags: flags.into(),
            attachments: 0.into(),
            health: Arc::default(),
            streams: RwLock::default(),
            services: Services::default(),
            storage: Mutex::default(),
            preferences: Mutex::default(),
            limits: DEFAULT_LIMITS.map(AtomicU64::new),
            heap: Mutex::default(),
        }
        .register();
        Stream::add_legacy(&context).inspect_err(|_| drop(Self::unregister(handle)))?;
        Ok(context)
    }

    /// Waits for the context's work, and frees all that it owns.
    pub fn destroy(&self) {
        // A context that has failed is destroyed all the same.
        let _ = self.synchronise();
        let stored = std::mem::take(&mut *self.storage.lock());
        for Stored { key, value, destructor } in stored {
            destructor.inspect(|destructor| destructor(self.handle, key, value));
        }
        let _ = Self::unregister(self.handle);
        self.health.fail(ContextIsDestroyed);
        let is_ours = |owner: &Arc<Self>| owner.id == self.id;
        std::mem::take(&mut *self.streams.write()).iter().for_each(|stream| stream.destroy());
        Stream::unregister_where(|stream| is_ours(&stream.context));
        Event::unregister_where(|event| is_ours(&event.context));
        Module::unregister_where(|module| is_ours(&module.context)).iter().for_each(|module| module.release());
        Reference::unregister_where(|reference| is_ours(&reference.context));
        Texture::unregister_where(|texture| is_ours(&texture.context));
        MipmappedArray::unregister_where(|array| is_ours(&array.levels[0].context));
        Array::unregister_where(|array| is_ours(&array.context));
        Allocation::remove_all_of(self.handle);
        self.services.release();
        self.heap.lock().take();
    }

    pub fn is_primary(&self) -> bool {
        self.handle == self.device.primary.handle
    }

    /// Waits for all streams, even if one fails.
    pub fn wait_for_streams(&self) -> Result {
        // No lock is held during a wait, and the common case of a few streams allocates nothing.
        let streams: smallvec::SmallVec<[_; 8]> = self.streams.read().iter().cloned().collect();
        streams.iter().map(|stream| stream.queue.is_idle(Patience::Wait).map(drop)).fold(Ok(()), Result::and)
    }

    /// Keeps `object` alive for the work that is queued now, since kernels may reach it by its address.
    pub fn keep_for_queued_work(&self, object: Held) -> Result {
        let streams = self.streams.read().clone();
        let mut busy = streams.iter().filter(|stream| stream.queue.is_idle(Patience::Poll) == Ok(false));
        busy.try_for_each(|stream| stream.queue.submit(Command::Keep(object.clone())))
    }

    pub fn synchronise(&self) -> Result {
        self.wait_for_streams().and(self.settle())
    }

    /// To be called once work has been seen to end: prints what kernels printed, and reports what they ran into.
    pub fn settle(&self) -> Result {
        Pool::trim_all();
        self.services.collect(self)?;
        self.health.check()
    }

    pub fn limit(&self, limit: CUlimit) -> Result<u64> {
        let unknown = if limit < CU_LIMIT_MAX { UnsupportedLimit } else { InvalidValue };
        Ok(self.limits.get(limit.0 as usize).ok_or(unknown)?.load(Relaxed))
    }

    pub fn set_limit(&self, limit: CUlimit, value: u64) -> Result {
        self.limit(limit)?;
        let value = match limit {
            CU_LIMIT_STACK_SIZE => valid(value <= 512 << 10).map(|()| value.next_multiple_of(16))?,
            CU_LIMIT_PRINTF_FIFO_SIZE => valid(value < 1 << 31).map(|()| value.max(4096).next_multiple_of(256))?,
            CU_LIMIT_MALLOC_HEAP_SIZE => {
                valid(self.heap.lock().is_none())?;
                ensure(value <= self.device.properties().memory_bytes, OutOfMemory).map(|()| value)?
            }
            CU_LIMIT_MAX_L2_FETCH_GRANULARITY => valid(value <= 128).map(|()| value)?,
            CU_LIMIT_PERSISTING_L2_CACHE_SIZE => 0,
            _ => value,
        };
        self.limits[limit.0 as usize].store(value, Relaxed);
        Ok(())
    }

    /// The memory behind device-side `malloc`, made at first need.
    pub fn heap(&self) -> Result<Arc<Block>> {
        let mut heap = self.heap.lock();
        if heap.is_none() {
            let limit = self.limit(CU_LIMIT_MALLOC_HEAP_SIZE)?;
            let size = ptx::abi::heap::allocation_bytes(limit) as usize;
            *heap = Some(self.device.initialised_block(size, &ptx::abi::heap::header(limit))?);
        }
        heap.clone().ok_or(OutOfMemory)
    }
}
