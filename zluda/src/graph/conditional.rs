//! Conditional nodes. Kernels store the condition in device memory, and the host reads it to choose what runs.

use super::Graph;
use crate::memory::Block;
use crate::prelude::*;
use crate::work::{Fill, Side, Work};

/// Its handle is the address of its value.
pub struct Condition {
    pub context: Arc<Context>,
    value: Arc<Block>,
    /// What each launch starts it with.
    default: Option<u32>,
    pub has_node: AtomicBool,
}

impl Condition {
    pub fn new(context: Arc<Context>, default: Option<u32>) -> Result<Arc<Self>> {
        let value = context.device.initialised_block(size_of::<u32>(), &[])?;
        Ok(Arc::new(Self { context, value, default, has_node: false.into() }))
    }

    pub fn handle(&self) -> u64 {
        self.value.address()
    }

    pub fn reset(&self) -> Option<Work> {
        let to = Side::unchecked(self.handle());
        self.default.map(|value| Work::Fill(Fill { to, value, element_bytes: size_of::<u32>(), width: 1, height: 1 }))
    }
}

#[derive(Clone)]
pub struct Conditional {
    pub condition: Arc<Condition>,
    pub kind: CUgraphConditionalNodeType,
    pub bodies: Vec<Arc<Graph>>,
    /// Those of the bodies, to lend to the application.
    pub handles: Arc<[CUgraph]>,
}

impl Conditional {
    pub fn new(condition: Arc<Condition>, kind: CUgraphConditionalNodeType, count: u32) -> Result<Self> {
        let most = match kind {
            CU_GRAPH_COND_TYPE_IF => 2,
            CU_GRAPH_COND_TYPE_WHILE => 1,
            CU_GRAPH_COND_TYPE_SWITCH => 1 << 20,
            _ => 0,
        };
        valid((1..=most).contains(&count) && !condition.has_node.swap(true, Relaxed))?;
        let bodies: Vec<_> = (0..count).map(|_| Graph::create()).collect();
        bodies.iter().for_each(|body| body.is_child.store(true, Relaxed));
        Ok(Self { condition, kind, handles: bodies.iter().map(|body| body.handle).collect(), bodies })
    }

    /// Which body the condition picks now, if that is less than their number. No work may be changing it.
    pub fn choice(&self) -> Result<usize> {
        let mut bytes = [0; size_of::<u32>()];
        self.condition.context.device.read(self.condition.handle(), &mut bytes)?;
        let value = u32::from_le_bytes(bytes);
        Ok(if self.kind == CU_GRAPH_COND_TYPE_SWITCH { value as usize } else { usize::from(value == 0) })
    }
}
