//! A snapshot of a graph that can be launched and updated.

use super::{Condition, Conditional, Graph, References};
use crate::handle::object;
use crate::prelude::*;
use crate::work::{Command, Marker, Stream, Work};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Executable {
    pub handle: CUgraphExec,
    pub flags: u64,
    /// The plan, and the end of its last launch, which the next has to wait for.
    state: Mutex<(Plan, Option<Arc<Marker>>)>,
}
object!(Executable, CUgraphExec, InvalidValue);

#[derive(Clone)]
struct Plan {
    /// In the order of the nodes' creation.
    steps: Vec<Step>,
    /// Indices of steps, each after those it depends on.
    order: Vec<usize>,
    by_node: FxHashMap<CUgraphNode, usize>,
    user_objects: Arc<References>,
    conditions: Arc<Vec<Arc<Condition>>>,
}

#[derive(Clone)]
struct Step {
    node: CUgraphNode,
    work: Work,
    /// A child graph, or the bodies of a conditional node. Launches that have yet to run them share them.
    children: Arc<[Plan]>,
    dependencies: Vec<usize>,
    enabled: bool,
}

/// Why an update was refused, and at which node of the new graph.
#[derive(Default)]
pub struct Mismatch(pub CUgraphExecUpdateResult, pub CUgraphNode);

impl Plan {
    fn new(graph: &Graph, depth: usize) -> Result<Self> {
        ensure(depth <= super::MAX_DEPTH, NotSupported)?;
        let nodes = graph.nodes.lock().clone();
        let by_node: FxHashMap<_, _> = nodes.iter().map(|node| node.handle).zip(0..).collect();
        let step = |node: &Arc<super::Node>| {
            let state = node.state.lock();
            let dependencies = state.dependencies.iter().map(|from| by_node[from]).collect();
            Ok(Step {
                node: node.handle,
                children: Self::within(&state.work, depth)?,
                work: state.work.clone(),
                dependencies,
                enabled: true,
            })
        };
        let steps = nodes.iter().map(step).collect::<Result<Vec<_>>>()?;
        let (user_objects, conditions) = (graph.user_objects.lock().clone().into(), graph.conditions.lock().clone());
        valid(conditions.iter().all(|condition| condition.has_node.load(Relaxed)))?;
        Ok(Self { order: sort(&steps)?, steps, by_node, user_objects, conditions: conditions.into() })
    }

    fn within(work: &Work, depth: usize) -> Result<Arc<[Self]>> {
        let children: Arc<[_]> = work.children().iter().map(|it| Self::new(it, depth + 1)).collect::<Result<_>>()?;
        valid(!matches!(work, Work::Conditional(_)) || children.iter().all(Self::can_be_a_body)).map(|()| children)
    }

    fn can_be_a_body(&self) -> bool {
        self.steps.iter().all(|step| match step.work {
            Work::Graph(_) => step.children.iter().all(Self::can_be_a_body),
            Work::Launch(_) | Work::Copy(..) | Work::Fill(_) | Work::Empty | Work::Conditional(_) => true,
            _ => false,
        })
    }

    /// Gives the conditions of this graph, and of those within it, their default values.
    fn reset_conditions(&self, stream: &Stream) -> Result {
        self.conditions.iter().filter_map(|condition| condition.reset()).try_for_each(|fill| stream.execute(fill))?;
        self.steps.iter().flat_map(|step| &*step.children).try_for_each(|child| child.reset_conditions(stream))
    }

    /// Only the thread of a host call `may_wait`.
    fn run(&self, stream: &Stream, may_wait: bool) -> Result {
        for step in self.order.iter().map(|&index| &self.steps[index]).filter(|step| step.enabled) {
            match &step.work {
                Work::Graph(_) => step.children[0].run(stream, may_wait),
                Work::Conditional(conditional) if may_wait => run_bodies(conditional, &step.children, stream),
                Work::Conditional(conditional) => {
                    let (conditional, bodies) = (conditional.clone(), step.children.clone());
                    let side = Stream::aside(&conditional.condition.context)?;
                    stream.call(move |status| {
                        let ran = status.and_then(|()| run_bodies(&conditional, &bodies, &side));
                        let _ = ran.and(side.synchronise()).map_err(|error| side.context.health.fail(error));
                    })
                }
                work => stream.execute(work.clone()),
            }?;
        }
        if !self.conditions.is_empty() {
            stream.submit(Command::Keep(self.conditions.clone()))?;
        }
        if self.user_objects.is_empty() { Ok(()) } else { stream.submit(Command::Keep(self.user_objects.clone())) }
    }

    fn check_same_shape(&self, new: &Self) -> std::result::Result<(), Mismatch> {
        if self.steps.len() != new.steps.len() {
            return Err(Mismatch(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, CUgraphNode::default()));
        }
        for (old, new) in self.steps.iter().zip(&new.steps) {
            if old.work.kind() != new.work.kind() {
                return Err(Mismatch(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, new.node));
            } else if old.dependencies != new.dependencies || old.children.len() != new.children.len() {
                return Err(Mismatch(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new.node));
            }
            old.children.iter().zip(&*new.children).try_for_each(|(old, new)| old.check_same_shape(new))?;
        }
        Ok(())
    }

    /// Takes the work of a plan of the same shape. The old nodes go on naming the steps.
    fn adopt(&mut self, new: &Self) {
        (self.user_objects, self.conditions) = (new.user_objects.clone(), new.conditions.clone());
        for (old, new) in self.steps.iter_mut().zip(&new.steps) {
            old.work = new.work.clone();
            Arc::make_mut(&mut old.children).iter_mut().zip(&*new.children).for_each(|(old, new)| old.adopt(new));
        }
    }

    fn step(&mut self, node: CUgraphNode) -> Option<&mut Step> {
        match self.by_node.get(&node) {
            Some(&index) => self.steps.get_mut(index),
            None => {
                self.steps.iter_mut().flat_map(|step| Arc::make_mut(&mut step.children)).find_map(|it| it.step(node))
            }
        }
    }
}

fn run_bodies(conditional: &Conditional, bodies: &[Plan], stream: &Stream) -> Result {
    while let Some(body) = bodies.get(stream.synchronise().and_then(|()| conditional.choice())?) {
        body.run(stream, true)?;
        if conditional.kind != CU_GRAPH_COND_TYPE_WHILE {
            break;
        }
    }
    Ok(())
}

/// Of the orders that satisfy the dependencies, the one nearest to that of creation. Fails if there is a cycle.
fn sort(steps: &[Step]) -> Result<Vec<usize>> {
    let mut unmet: Vec<usize> = steps.iter().map(|step| step.dependencies.len()).collect();
    let mut dependents = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.dependencies.iter().for_each(|&from| dependents[from].push(index));
    }
    let mut ready: BinaryHeap<_> = (0..steps.len()).filter(|&index| unmet[index] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(steps.len());
    while let Some(Reverse(index)) = ready.pop() {
        order.push(index);
        for &dependent in &dependents[index] {
            unmet[dependent] -= 1;
            ready.extend((unmet[dependent] == 0).then_some(Reverse(dependent)));
        }
    }
    valid(order.len() == steps.len()).map(|()| order)
}

impl Executable {
    pub fn instantiate(graph: &Graph, flags: u64) -> Result<Arc<Self>> {
        Ok(Self { handle: unique(), flags, state: Mutex::new((Plan::new(graph, 0)?, None)) }.register())
    }

    pub fn launch(&self, stream: &Stream) -> Result {
        let (plan, last_launch) = &mut *self.state.lock();
        let frees_for_itself = self.flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
        let is_taken = |step: &Step| matches!(&step.work, Work::Allocate(allocation) if allocation.is_live());
        valid(frees_for_itself || !plan.steps.iter().any(is_taken))?;
        last_launch.take().map_or(Ok(()), |marker| stream.submit(Command::Wait(marker)))?;
        plan.reset_conditions(stream).and_then(|()| plan.run(stream, false))?;
        stream.mark(false).map(|marker| *last_launch = Some(marker))
    }

    pub fn update(&self, graph: &Graph) -> std::result::Result<(), Mismatch> {
        let new = Plan::new(graph, 0).map_err(|_| Mismatch(CU_GRAPH_EXEC_UPDATE_ERROR, CUgraphNode::default()))?;
        let plan = &mut self.state.lock().0;
        plan.check_same_shape(&new).map(|()| plan.adopt(&new))
    }

    /// Replaces one node's work with other work of the same kind.
    pub fn set(&self, node: CUgraphNode, mut work: Work) -> Result {
        let (plan, children) = (&mut self.state.lock().0, Plan::within(&work, 0)?);
        let step = plan.step(node).filter(|step| step.work.kind() == work.kind()).ok_or(InvalidValue)?;
        for (old, new) in Arc::make_mut(&mut step.children).iter_mut().zip(&*children) {
            old.check_same_shape(new).map(|()| old.adopt(new)).map_err(|_| InvalidValue)?;
        }
        work.inherit(&step.work);
        step.work = work;
        Ok(())
    }

    /// Lets `visit` see and change whether a node runs.
    pub fn enabled(&self, node: CUgraphNode, visit: impl FnOnce(&mut bool)) -> Result {
        let plan = &mut self.state.lock().0;
        let step = plan.step(node).filter(|step| matches!(step.work, Work::Launch(_) | Work::Copy(..) | Work::Fill(_)));
        step.map(|step| visit(&mut step.enabled)).ok_or(InvalidValue)
    }
}
