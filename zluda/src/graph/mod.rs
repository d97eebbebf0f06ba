//! Graphs: [`Work`] with dependencies, built by hand or by capture, and replayed in one order that satisfies them.

pub mod capture;
mod conditional;
mod executable;
mod memory;
mod recapture;
mod user_object;

pub use conditional::{Condition, Conditional};
pub use executable::{Executable, Mismatch};
pub use memory::{GraphAllocation, GraphMemory, release_retired_memory};
pub use recapture::Recapture;
pub use user_object::{References, UserObject};

use crate::handle::object;
use crate::prelude::*;
use crate::work::{Attributes, Work};
use rustc_hash::FxHashMap;

/// How deep child graphs may lie within each other.
const MAX_DEPTH: usize = 64;

pub struct Graph {
    pub handle: CUgraph,
    /// Whether a node owns it, rather than the application.
    pub is_child: AtomicBool,
    /// In the order of their creation.
    pub nodes: Mutex<Vec<Arc<Node>>>,
    pub user_objects: Mutex<References>,
    pub conditions: Mutex<Vec<Arc<Condition>>>,
}
object!(Graph, CUgraph, InvalidValue);

pub struct Node {
    pub handle: CUgraphNode,
    pub graph: CUgraph,
    pub local_id: u32,
    /// The node that this is a clone of, or null.
    pub original: CUgraphNode,
    pub state: Mutex<NodeState>,
}
object!(Node, CUgraphNode, InvalidValue);

#[derive(Clone)]
pub struct NodeState {
    pub work: Work,
    pub dependencies: Vec<CUgraphNode>,
    pub attributes: Attributes,
    /// The array of pointers that a kernel node lends to the application.
    pub parameter_addresses: Vec<usize>,
}

impl Graph {
    pub fn create() -> Arc<Self> {
        let (nodes, user_objects, conditions) = Default::default();
        Self { handle: unique(), is_child: false.into(), nodes, user_objects, conditions }.register()
    }

    pub fn destroy(&self) {
        let _ = Self::unregister(self.handle);
        std::mem::take(&mut *self.nodes.lock()).iter().for_each(|node| node.release());
    }

    /// The node behind a handle, if it is this graph's.
    pub fn node(&self, handle: CUgraphNode) -> Result<Arc<Node>> {
        Node::find(handle).and_then(|node| valid(node.graph == self.handle).map(|()| node))
    }

    pub fn add(&self, work: Work, dependencies: &[CUgraphNode]) -> Result<CUgraphNode> {
        let mut sorted: Vec<_> = dependencies.iter().map(|node| node.0).collect();
        sorted.sort_unstable();
        let checked = valid(sorted.is_sorted_by(|a, b| a < b))
            .and_then(|()| dependencies.iter().try_for_each(|&node| self.node(node).map(drop)));
        checked.inspect_err(|_| release_child(&work))?;
        let (dependencies, attributes) = (dependencies.to_vec(), Attributes::default());
        Ok(self.push(NodeState { work, dependencies, attributes, parameter_addresses: Vec::new() }, Default::default()))
    }

    /// Adds a node that takes `child` over from the application.
    pub fn adopt(&self, child: Arc<Self>, dependencies: &[CUgraphNode]) -> Result<CUgraphNode> {
        // A graph that is itself a child could come to lie within `child`.
        valid(child.handle != self.handle && !self.is_child.load(Relaxed) && !child.is_child.swap(true, Relaxed))?;
        self.add(Work::Graph(child), dependencies)
    }

    fn push(&self, state: NodeState, original: CUgraphNode) -> CUgraphNode {
        let mut nodes = self.nodes.lock();
        let local_id = nodes.last().map_or(0, |last| last.local_id + 1);
        let node = Node { handle: unique(), graph: self.handle, local_id, original, state: Mutex::new(state) };
        nodes.push_mut(node.register()).handle
    }

    pub fn remove(&self, node: &Node) {
        let mut nodes = self.nodes.lock();
        nodes.retain(|other| other.handle != node.handle);
        nodes.iter().for_each(|other| other.state.lock().dependencies.retain(|&from| from != node.handle));
        node.release();
    }

    /// Each as the node that comes first and the node that depends on it.
    pub fn edges(&self) -> Vec<(CUgraphNode, CUgraphNode)> {
        let into = |node: &Arc<Node>| {
            node.state.lock().dependencies.iter().map(|&from| (from, node.handle)).collect::<Vec<_>>()
        };
        self.nodes.lock().iter().flat_map(into).collect()
    }

    /// The condition behind a handle, which may be that of a graph around this one.
    pub fn condition(&self, handle: u64) -> Result<Arc<Condition>> {
        let within = |graph: &Self| graph.conditions.lock().iter().find(|it| it.handle() == handle).cloned();
        let around = || Self::all().iter().filter(|_| self.is_child.load(Relaxed)).find_map(|graph| within(graph));
        within(self).or_else(around).ok_or(InvalidValue)
    }

    /// A copy for a node to own.
    pub fn child(&self) -> Result<Work> {
        self.duplicate(1).map(Work::Graph)
    }

    /// A deep copy, for use at `depth` below a graph of the application's.
    pub fn duplicate(&self, depth: usize) -> Result<Arc<Self>> {
        let copy = Self::create();
        copy.is_child.store(depth > 0, Relaxed);
        self.copy_into(&copy, depth).inspect_err(|_| copy.destroy()).map(|()| copy)
    }

    fn copy_into(&self, copy: &Self, depth: usize) -> Result {
        ensure(depth <= MAX_DEPTH, NotSupported)?;
        *copy.user_objects.lock() = self.user_objects.lock().clone();
        let (nodes, mut twins) = (self.nodes.lock().clone(), FxHashMap::default());
        for node in nodes {
            let mut state = node.state.lock().clone();
            match &mut state.work {
                Work::Graph(child) => *child = child.duplicate(depth + 1)?,
                Work::Allocate(_) | Work::Free(_) | Work::Conditional(_) => return Err(NotSupported),
                _ => {}
            }
            twins.insert(node.handle, copy.push(state, node.handle));
        }
        for node in copy.nodes.lock().iter() {
            node.state.lock().dependencies.iter_mut().for_each(|from| *from = twins[from]);
        }
        Ok(())
    }
}

fn release_child(work: &Work) {
    work.children().iter().for_each(|child| child.destroy());
}

impl Node {
    fn release(&self) {
        let _ = Self::unregister(self.handle);
        release_child(&self.state.lock().work);
    }

    /// Replaces the work with other work of the same kind.
    pub fn set(&self, mut work: Work) -> Result {
        let mut state = self.state.lock();
        let same_kind = work.kind() == state.work.kind();
        if same_kind {
            work.inherit(&state.work);
            std::mem::swap(&mut state.work, &mut work);
        }
        release_child(&work);
        valid(same_kind)
    }
}
