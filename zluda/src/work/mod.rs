//! Asynchronous work. A [`Stream`] has CUDA's rules of order; its [`Queue`] feeds [`Command`]s to Level Zero.

mod event;
mod launch;
mod marker;
mod memory_operation;
mod queue;
mod stream;
mod transfer;

pub use event::{Event, Record};
pub use launch::{Launch, Parameters, Shape};
pub use marker::Marker;
pub use memory_operation::MemoryOperation;
pub use queue::{Command, Queue};
pub use stream::Stream;
pub use transfer::{Copy, Fill, Side};

use crate::graph::{Conditional, Graph, GraphAllocation};
use crate::memory::Allocation;
use crate::prelude::*;

/// What an application can ask of a stream, or put in a graph.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Work {
    Launch(Launch),
    Copy(Copy, Given<CUDA_MEMCPY3D>),
    Fill(Fill),
    Host(HostFunction),
    Record(Arc<Event>),
    Wait(Arc<Event>),
    MemoryOperations(Vec<MemoryOperation>, Vec<CUstreamBatchMemOpParams>),
    Empty,
    Graph(Arc<Graph>),
    Conditional(Conditional),
    Allocate(Arc<GraphAllocation>),
    Free(Arc<Allocation>),
}

impl Work {
    pub fn copy(description: &CUDA_MEMCPY3D) -> Result<Self> {
        Ok(Self::Copy(Copy::new(description)?, Given(*description)))
    }

    pub fn host(function: CUhostFn, data: *mut c_void) -> Result<Self> {
        HostFunction::new(function, data).map(Self::Host)
    }

    pub fn memory_operations(given: &[CUstreamBatchMemOpParams]) -> Result<Self> {
        let operations = given.iter().filter_map(|given| MemoryOperation::new(given).transpose());
        Ok(Self::MemoryOperations(operations.collect::<Result<_>>()?, given.to_vec()))
    }

    pub fn kind(&self) -> CUgraphNodeType {
        match self {
            Self::Launch(_) => CU_GRAPH_NODE_TYPE_KERNEL,
            Self::Copy(..) => CU_GRAPH_NODE_TYPE_MEMCPY,
            Self::Fill(_) => CU_GRAPH_NODE_TYPE_MEMSET,
            Self::Host(_) => CU_GRAPH_NODE_TYPE_HOST,
            Self::Record(_) => CU_GRAPH_NODE_TYPE_EVENT_RECORD,
            Self::Wait(_) => CU_GRAPH_NODE_TYPE_WAIT_EVENT,
            Self::MemoryOperations(..) => CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
            Self::Empty => CU_GRAPH_NODE_TYPE_EMPTY,
            Self::Graph(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Conditional(_) => CU_GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    /// The graphs that a node with this work owns.
    pub fn children(&self) -> &[Arc<Graph>] {
        match self {
            Self::Graph(child) => std::slice::from_ref(child),
            Self::Conditional(conditional) => &conditional.bodies,
            _ => &[],
        }
    }

    /// Whether both were made from the same parameters.
    pub fn is_same(&self, other: &Self) -> bool {
        let fill = |it: &Fill| (it.to.at, it.value, it.element_bytes, it.width, it.height);
        match (self, other) {
            (Self::Launch(a), Self::Launch(b)) => {
                (a.function.handle, a.shape, &a.parameters) == (b.function.handle, b.shape, &b.parameters)
            }
            (Self::Copy(a, _), Self::Copy(b, _)) => (a.to.at, a.from.at, a.extent) == (b.to.at, b.from.at, b.extent),
            (Self::Fill(a), Self::Fill(b)) => fill(a) == fill(b),
            (Self::Host(a), Self::Host(b)) => (a.function as usize, a.data) == (b.function as usize, b.data),
            (Self::Record(a), Self::Record(b)) | (Self::Wait(a), Self::Wait(b)) => Arc::ptr_eq(a, b),
            (Self::MemoryOperations(a, _), Self::MemoryOperations(b, _)) => {
                a.iter().map(MemoryOperation::parameters).eq(b.iter().map(MemoryOperation::parameters))
            }
            (Self::Allocate(a), Self::Allocate(b)) => Arc::ptr_eq(a, b),
            (Self::Free(a), Self::Free(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Keeps what new parameters for a node do not state.
    pub fn inherit(&mut self, old: &Self) {
        if let (Self::Launch(new), Self::Launch(old)) = (self, old) {
            new.shape.cooperative = old.shape.cooperative;
        }
    }
}

#[derive(Clone, Copy)]
pub struct HostFunction {
    pub function: unsafe extern "C" fn(*mut c_void),
    pub data: usize,
}

impl HostFunction {
    pub fn new(function: CUhostFn, data: *mut c_void) -> Result<Self> {
        Ok(Self { function: function.ok_or(InvalidValue)?, data: data as usize })
    }

    pub fn call(self) {
        // SAFETY: the application gave us the function to call with this argument.
        unsafe { (self.function)(self.data as _) }
    }
}

/// A C structure that is kept only to be given back.
#[derive(Clone, Copy, Default)]
pub struct Given<T>(pub T);

// SAFETY: its pointers are never followed.
unsafe impl<T: std::marker::Copy> Send for Given<T> {}
unsafe impl<T: std::marker::Copy> Sync for Given<T> {}

/// The launch attributes of a stream or a kernel node that are only hints.
pub type Attributes = std::collections::BTreeMap<CUlaunchAttributeID, Given<CUlaunchAttributeValue>>;
