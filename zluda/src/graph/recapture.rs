//! Capturing into a graph again: each piece of work replaces that of the next node, and has to fit its place.

use super::{Graph, GraphAllocation, Node};
use crate::prelude::*;
use crate::work::Work;
use std::collections::VecDeque;

/// Is told of a node with its old and its new work, and whether the new can take the place. It says whether to go on.
pub type Judge = Box<dyn Fn(CUgraphNode, [Work; 2], bool) -> bool + Send + Sync>;

pub struct Recapture {
    remaining: Mutex<VecDeque<Arc<Node>>>,
    judge: Judge,
}

impl Recapture {
    pub fn new(graph: &Graph, judge: Judge) -> Self {
        Self { remaining: Mutex::new(graph.nodes.lock().clone().into()), judge }
    }

    pub fn is_complete(&self) -> bool {
        self.remaining.lock().is_empty()
    }

    /// The memory of the next node, if that allocates this much.
    pub fn allocation(&self, size: usize) -> Option<Arc<GraphAllocation>> {
        match &self.remaining.lock().front()?.state.lock().work {
            Work::Allocate(allocation) if allocation.block().size() == size => Some(allocation.clone()),
            _ => None,
        }
    }

    pub fn replace(&self, work: Work, dependencies: &[CUgraphNode]) -> Result<CUgraphNode> {
        let node = self.remaining.lock().pop_front().ok_or(RecaptureFailed)?;
        let old = node.state.lock().clone();
        let in_place = old.dependencies.len() == dependencies.len()
            && dependencies.iter().all(|from| old.dependencies.contains(from));
        ensure(in_place && old.work.kind() == work.kind(), RecaptureFailed)?;
        if !work.is_same(&old.work) {
            let fits = !matches!(work, Work::Allocate(_) | Work::Free(_));
            ensure((self.judge)(node.handle, [old.work, work.clone()], fits) && fits, RecaptureFailed)?;
            node.state.lock().work = work;
        }
        Ok(node.handle)
    }
}
