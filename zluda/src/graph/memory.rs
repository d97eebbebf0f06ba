//! The memory of allocation nodes. It is set aside when the node is made, and launches only say whether it is live.

use crate::memory::{Allocation, Block, Kind};
use crate::prelude::*;
use std::collections::VecDeque;

/// The latest blocks that never came to life. A program may still free their addresses, which on NVIDIA's driver is a
/// harmless error, so those must not lead to other allocations yet.
static RETIRED: Mutex<VecDeque<Arc<Block>>> = Mutex::new(VecDeque::new());
const RETIRED_BLOCKS: usize = 1024;
const RETIRED_BYTES: usize = 64 << 20;

fn retire(block: &Arc<Block>) {
    let mut retired = RETIRED.lock();
    retired.extend((block.size() <= RETIRED_BYTES).then(|| block.clone()));
    while retired.len() > RETIRED_BLOCKS || retired.iter().map(|block| block.size()).sum::<usize>() > RETIRED_BYTES {
        retired.pop_front();
    }
}

pub fn release_retired_memory() {
    RETIRED.lock().clear();
}

/// What stands behind the allocation. It stays while it is live or a graph could make it so.
pub struct GraphMemory {
    block: Arc<Block>,
    device: &'static Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    live: bool,
    has_lived: bool,
    in_graph: bool,
}

impl GraphMemory {
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        let (was_live, size) = (state.live, self.block.size() as i64);
        change(&mut state);
        let [used, reserved] = &mut *self.device.graph_memory.lock();
        used.add(size * (i64::from(state.live) - i64::from(was_live)));
        if !state.live && !state.in_graph && Allocation::remove(self.block.address(), |_| true).is_ok() {
            reserved.add(-size);
            if !state.has_lived {
                retire(&self.block);
            }
        }
    }

    pub fn free(&self) -> Result {
        let mut was_live = false;
        self.change(|state| was_live = std::mem::take(&mut state.live));
        valid(was_live)
    }
}

/// The graphs' hold on the memory.
pub struct GraphAllocation(Arc<GraphMemory>);

impl GraphAllocation {
    pub fn new(device: &'static Device, size: usize) -> Result<Arc<Self>> {
        valid(size > 0)?;
        let block = Block::new(device, ze::MemoryKind::Device, size)?;
        let memory =
            Arc::new(GraphMemory { block, device, state: Mutex::new(State { in_graph: true, ..State::default() }) });
        Allocation::new(memory.block.address(), size, Kind::Graph, device, CUcontext::default(), memory.clone())
            .add()?;
        device.graph_memory.lock()[1].add(size as i64);
        Ok(Arc::new(Self(memory)))
    }

    pub fn block(&self) -> &Arc<Block> {
        &self.0.block
    }

    pub fn device(&self) -> &'static Device {
        self.0.device
    }

    pub fn is_live(&self) -> bool {
        self.0.state.lock().live
    }

    pub fn make_live(&self) {
        self.0.change(|state| (state.live, state.has_lived) = (true, true));
    }
}

impl Drop for GraphAllocation {
    fn drop(&mut self) {
        self.0.change(|state| state.in_graph = false);
    }
}
