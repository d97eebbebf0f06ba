//! A device: its limits as CUDA states them, and what its contexts share.

use crate::context::Primary;
use crate::memory::{Block, Gauge, Staging};
use crate::prelude::*;
use crate::settings::settings;
use crate::work::{Command, Copy, Fill, Queue, Side};
use ptx::{Addressing, Target, WorkItems};

pub const WARP_SIZE: u32 = 32;
pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// A kernel may have more shared memory only by asking for it.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// What the compiler may add to a block's shared memory.
pub const RESERVED_SHARED_BYTES: u32 = 1024;
const MAX_BLOCKS_PER_CORE: u32 = 16;
/// The threads that one hardware thread surely holds: it has 16 lanes, or 32 with twice the registers.
const THREADS_PER_HARDWARE_THREAD: u32 = 16;

pub struct Device {
    pub ordinal: CUdevice,
    pub ze_context: Arc<ze::Context>,
    pub ze: ze::Device,
    pub target: Target,
    pub primary: Primary,
    pub staging: Staging,
    pub allocated_bytes: AtomicU64,
    /// What is live, and what is set aside.
    pub graph_memory: Mutex<[Gauge; 2]>,
    spare_events: Mutex<Vec<ze::Event>>,
    /// For the driver's own copies, which must not wait behind the application's work.
    own_queue: Mutex<Option<Arc<Queue>>>,
}

impl Device {
    pub fn new(ze_context: Arc<ze::Context>, ze: ze::Device, ordinal: CUdevice) -> Self {
        let own = target_for(&ze.properties);
        let target = match settings().target.clone() {
            Some(named) => Target { is_native: own.is_native, ..named },
            None => own,
        };
        log::info!("device {ordinal}: {}", ze.properties.name);
        log::debug!("{:?}\n{target:?}", ze.properties);
        Self {
            ordinal,
            ze_context,
            ze,
            target,
            primary: Primary::new(),
            staging: Staging::default(),
            allocated_bytes: AtomicU64::new(0),
            graph_memory: Mutex::default(),
            spare_events: Mutex::default(),
            own_queue: Mutex::default(),
        }
    }

    pub fn get(ordinal: CUdevice) -> Result<&'static Self> {
        crate::driver::devices()?.get(ordinal as usize).ok_or(InvalidDevice)
    }

    pub fn properties(&self) -> &ze::Properties {
        &self.ze.properties
    }

    pub fn can_access(&self, other: &Self) -> Result<bool> {
        Ok(self.ordinal == other.ordinal || self.ze_context.can_access(&self.ze, &other.ze)?)
    }

    /// The most shared memory that a kernel can ask for.
    pub fn max_shared_bytes(&self) -> u32 {
        self.shared_bytes_per_core() - RESERVED_SHARED_BYTES
    }

    pub fn shared_bytes_per_core(&self) -> u32 {
        // No more than the compute capability has, since programs choose their kernels by either.
        self.target.max_shared_bytes.min(self.properties().max_shared_bytes).min(164 << 10)
    }

    pub fn max_threads_per_core(&self) -> u32 {
        (self.properties().hardware_threads_per_core * THREADS_PER_HARDWARE_THREAD).max(MAX_THREADS)
    }

    /// How many such blocks one core is sure to run at the same time.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> u32 {
        let needed = threads.next_multiple_of(WARP_SIZE) / THREADS_PER_HARDWARE_THREAD;
        let by_threads = (self.properties().hardware_threads_per_core / needed).clamp(1, MAX_BLOCKS_PER_CORE);
        // Intel GPUs hand out shared memory in powers of two.
        let by_memory = self.shared_bytes_per_core() / (shared_bytes + RESERVED_SHARED_BYTES).next_power_of_two();
        if shared_bytes > self.max_shared_bytes() { 0 } else { by_threads.min(by_memory.max(1)) }
    }

    pub fn take_event(&self) -> Result<ze::Event> {
        let mut spare = self.spare_events.lock();
        if spare.is_empty() {
            *spare = ze::EventPool::events(&self.ze_context, &self.ze, 256)?;
        }
        spare.pop().ok_or(OutOfMemory)
    }

    /// No work may refer to `event` any more.
    pub fn recycle_event(&self, mut event: ze::Event) {
        if event.reset().is_ok() {
            self.spare_events.lock().push(event);
        }
    }

    pub fn free_spares(&self) {
        self.own_queue.lock().take();
        self.spare_events.lock().clear();
        self.staging.free_spares();
    }

    /// Runs one command apart from all streams, and waits for it.
    pub fn run(&'static self, command: Command) -> Result {
        let mut slot = self.own_queue.lock();
        // A queue that failed is not put back, so that one lost context does not take later ones with it.
        let queue = slot.take().map_or_else(|| Queue::new(self, Arc::default(), false), Ok)?;
        let submitted = queue.submit(command);
        queue.is_idle(Patience::Wait).and(submitted)?;
        *slot = Some(queue);
        Ok(())
    }

    pub fn write(&'static self, address: u64, bytes: &[u8]) -> Result {
        self.transfer(address, bytes.as_ptr() as u64, bytes.len())
    }

    pub fn read(&'static self, address: u64, bytes: &mut [u8]) -> Result {
        self.transfer(bytes.as_mut_ptr() as u64, address, bytes.len())
    }

    fn transfer(&'static self, to: u64, from: u64, size: usize) -> Result {
        let [to, from] = [to, from].map(Side::unchecked);
        if size == 0 { Ok(()) } else { self.run(Command::Copy(Copy { to, from, extent: [size, 1, 1] })) }
    }

    pub fn clear(&'static self, address: u64, size: usize) -> Result {
        self.run(Command::Fill(Fill {
            to: Side::unchecked(address),
            value: 0,
            element_bytes: 1,
            width: size,
            height: 1,
        }))
    }

    /// Device memory that starts with `header` and is zero after it.
    pub fn initialised_block(&'static self, size: usize, header: &[u8]) -> Result<Arc<Block>> {
        let block = Block::new(self, ze::MemoryKind::Device, size)?;
        self.clear(block.address(), size)?;
        self.write(block.address(), header)?;
        Ok(block)
    }
}

/// The domain, bus and device in a text such as `0000:03:00.0`.
pub fn pci_address(text: &str) -> Option<[u32; 3]> {
    let numbers = text.split('.').next()?.split(':').map(|number| u32::from_str_radix(number, 16).ok());
    match numbers.collect::<Option<Vec<_>>>()?[..] {
        [domain, bus, slot] => Some([domain, bus, slot]),
        [bus, slot] => Some([0, bus, slot]),
        _ => None,
    }
}

fn target_for(device: &ze::Properties) -> Target {
    // A GPU gathers and has hardware approximations. A device whose threads each run a whole group is a vectorised
    // loop.
    let is_loop = device.hardware_threads_per_core == 1;
    Target {
        max_group_size: device.max_group_size,
        max_shared_bytes: device.max_shared_bytes,
        max_argument_bytes: device.max_argument_bytes,
        is_native: !is_loop,
        f64: device.f64,
        // Ponte Vecchio (12.60) and Xe2 have 64-bit adders, and 16 lanes.
        addressing: if !is_loop && device.simd_lanes < 16 { Addressing::Surfaces } else { Addressing::Flat },
        // A GPU has such a mode too, but nobody has checked what it does at the smallest normal.
        flush_mode: is_loop,
        atomic_float_add: device.atomic_float_add,
        // Level Zero lists no SPIR-V extensions. Compilers that take SPIR-V 1.4 have this one.
        clock: device.spirv_version >= 4,
        work_items: if is_loop { WorkItems::Looped } else { WorkItems::Lanes },
        register_lanes: device.simd_lanes,
    }
}
