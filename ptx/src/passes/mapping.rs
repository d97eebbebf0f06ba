//! Maps a block onto a work-group.
//!
//! A sub-group never spans the rows of a work-group, and addresses are consecutive only along them. So the group is
//! laid out as rows that hold the block's threads in CUDA's order, and the length of a row is ours to choose.

use super::simplify::simplify;
use crate::ir::*;
use crate::{Argument, Launch, Target};
use rustc_hash::FxHashSet;

pub const WARP: u32 = 32;
const LARGEST_BLOCK: u32 = 1024;
/// What cooperative groups expect to find at `%reserved_smem_offset_1`.
const RESERVED_SHARED: Layout = Layout { size: 512, alignment: 16 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum GroupShape {
    /// For one block shape, as this many rows of this length.
    Rows { block: [u32; 3], length: u32, count: u32 },
    /// The block's own shape, whatever it is.
    Native,
    /// One row, whatever the block's shape.
    Flat,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Mapping {
    pub shape: GroupShape,
    /// Whether each warp is a sub-group.
    pub has_warps: bool,
    pub sub_group_size: Option<u32>,
    /// More than 1 where the device's groups are smaller than the block.
    pub threads_per_item: u32,
    pub max_group_size: u32,
    /// The most blocks along x. If at all possible, so few that a thread's number in the grid is a positive `int`.
    pub max_grid_width: u32,
    /// Whether the rows are vectors in a single work-item.
    pub is_vectorised: bool,
    /// Whether rows run along the block's y. The shape then has x and y exchanged.
    pub is_transposed: bool,
}

/// Code from before `__syncwarp` also exchanges through volatile memory.
fn observes_warps(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let insts = || function.insts(&cfg.order).map(|(.., inst)| inst);
    let global = |op| insts().filter(move |inst| inst.op.exchange() == Some((op, Space::Global)));
    let exchanges_globally = || {
        let is_ours = |address: Value| matches!(function[address].op, Op::Input(Input::Argument(Argument::Buffer(_))));
        let swapped: FxHashSet<_> = global(AtomicOp::CompareExchange).map(|inst| inst.args[0]).collect();
        let is_ordered = |inst: &Inst| matches!(inst.op, Op::Atomic(Atomic { acquire: true, .. }));
        global(AtomicOp::Store).any(|store| !is_ours(store.args[0]))
            && global(AtomicOp::Load).any(|load| !is_ordered(load) && !swapped.contains(&load.args[0]))
    };
    let exchanges = |op: Op| op.exchange() == Some((AtomicOp::Load, Space::Shared));
    insts().any(|inst| matches!(inst.op, Op::Warp(_) | Op::ActiveLanes) || exchanges(inst.op)) || exchanges_globally()
}

impl Mapping {
    pub fn choose(function: &Function, target: &Target, launch: &Launch, tuned: bool) -> Self {
        let block = launch.block;
        let threads = block.iter().product::<u32>();
        let with_warps = Self::with_warps(target, launch, tuned);
        if threads > target.max_group_size || observes_warps(function) {
            return with_warps;
        }
        let length = block[first_long_axis(block)];
        let shape =
            if tuned { GroupShape::Rows { block, length, count: threads / length } } else { GroupShape::Native };
        Self { shape, has_warps: false, sub_group_size: None, ..with_warps }
    }

    pub fn with_warps(target: &Target, launch: &Launch, tuned: bool) -> Self {
        let block = launch.block;
        let threads = block.iter().product::<u32>();
        let threads_per_item = threads.div_ceil(target.max_group_size);
        let shape = match () {
            _ if threads_per_item > 1 || (tuned && threads % WARP == 0) => {
                GroupShape::Rows { block, length: WARP, count: threads.div_ceil(WARP * threads_per_item) }
            }
            _ if tuned => GroupShape::Rows { block, length: threads, count: 1 },
            _ => GroupShape::Flat,
        };
        Self {
            shape,
            has_warps: true,
            sub_group_size: Some(WARP),
            threads_per_item,
            max_group_size: target.max_group_size,
            max_grid_width: Some(i32::MAX as u32 / threads - 1)
                .filter(|&most| tuned && launch.grid[0] <= most)
                .unwrap_or(u32::MAX),
            is_vectorised: false,
            is_transposed: false,
        }
    }

    /// The same kernel as vectors. Warps fix their width. Otherwise each line of threads
    /// along the first long axis is padded to whole vectors.
    pub fn vectorised(self, widest: u32) -> Option<Self> {
        let GroupShape::Rows { block, .. } = self.shape else { return None };
        let (threads, line) = (block.iter().product::<u32>(), block[first_long_axis(block)]);
        let (length, count) = if self.has_warps {
            (WARP, threads.div_ceil(WARP))
        } else {
            let dividing = 1 << line.trailing_zeros();
            let length = if dividing >= 8 { dividing } else { (line / 2).next_power_of_two().clamp(4, 16) }.min(widest);
            (length, threads / line * line.div_ceil(length))
        };
        let shape = GroupShape::Rows { block, length, count };
        ((threads > 1 || widest == 1 || self.has_warps) && length <= widest).then_some(Self {
            shape,
            sub_group_size: None,
            is_vectorised: true,
            ..self
        })
    }

    /// Only for a kernel that cannot observe warps.
    pub fn transposed(self) -> Option<Self> {
        let GroupShape::Rows { block: [x, y, z], .. } = self.shape else { return None };
        let shape = GroupShape::Rows { block: [y, x, z], length: y, count: x * z };
        (y >= 8 && !self.has_warps).then_some(Self { shape, is_transposed: true, ..self })
    }

    /// From CUDA's order of axes to the shape's, or back.
    fn reorder<T>(&self, [x, y, z]: [T; 3]) -> [T; 3] {
        if self.is_transposed { [y, x, z] } else { [x, y, z] }
    }

    /// Whether a lane of a vectorised row holds a thread.
    pub fn lane_exists<'b>(&self, b: &'b Builder) -> Val<'b> {
        let GroupShape::Rows { block, length, .. } = self.shape else { return b.bool(true) };
        let line = if self.has_warps { block.iter().product() } else { block[first_long_axis(block)] };
        let place = b.input(Input::LocalId(1)) % u64::from(line.div_ceil(length)) * u64::from(length)
            + b.input(Input::LocalId(0));
        place.lt_u(u64::from(line)) | u64::from(line.is_multiple_of(length))
    }

    pub fn accepts(&self, launch: &Launch) -> bool {
        match self.shape {
            GroupShape::Rows { block, .. } => {
                self.reorder(launch.block) == block && launch.grid[0] <= self.max_grid_width
            }
            _ => launch.block.iter().product::<u32>() <= self.max_group_size,
        }
    }

    pub fn group_size(&self, block: [u32; 3]) -> [u32; 3] {
        match self.shape {
            _ if self.is_vectorised => [1; 3],
            GroupShape::Rows { length, count, .. } => [length, count, 1],
            GroupShape::Native => block,
            GroupShape::Flat => [block.iter().product(), 1, 1],
        }
    }

    pub fn longest_row(&self) -> u32 {
        if let GroupShape::Rows { length, .. } = self.shape { length } else { LARGEST_BLOCK }
    }

    /// The number of threads in a block, if it is known.
    pub fn threads(&self) -> Option<u32> {
        if let GroupShape::Rows { block, .. } = self.shape { Some(block.iter().product()) } else { None }
    }

    /// The work-item's number within its group.
    pub fn item_index<'b>(&self, b: &'b Builder) -> Val<'b> {
        let (id, size) = (|axis| b.input(Input::LocalId(axis)), |axis| b.argument(Argument::BlockSize(axis)));
        match self.shape {
            GroupShape::Rows { count: 1, .. } | GroupShape::Flat => id(0),
            GroupShape::Rows { length, .. } => id(1) * u64::from(length) + id(0),
            GroupShape::Native => (id(2) * size(1) + id(1)) * size(0) + id(0),
        }
    }

    /// Replaces CUDA's thread and block numbers with the device's. Where an item runs several threads, `LocalId(1)`
    /// stands for the thread's row until the scheduler has made them.
    pub fn apply(&self, function: &mut Function) {
        let rows =
            if let GroupShape::Rows { count, .. } = self.shape { count * self.threads_per_item } else { LARGEST_BLOCK };
        function.input_bounds = vec![
            (Input::LocalId(0), self.longest_row() - 1),
            (Input::LocalId(1), rows - 1),
            (Input::GroupId(0), self.max_grid_width - 1),
        ];
        function.replace_inputs(|b| {
            let id = |axis| b.input(Input::LocalId(axis));
            let sizes = match self.shape {
                GroupShape::Rows { block, .. } => block.map(|size| b.u32(size)),
                _ => [0, 1, 2].map(|axis| b.argument(Argument::BlockSize(axis))),
            };
            let threads = match self.shape {
                GroupShape::Native => [0, 1, 2].map(id),
                GroupShape::Rows { mut block, length, count } => {
                    if self.is_vectorised && !self.has_warps {
                        let line = &mut block[first_long_axis(block)];
                        *line = line.next_multiple_of(length);
                    }
                    let row = if count * self.threads_per_item == 1 { b.u32(0) } else { id(1) };
                    let column = if length == 1 { b.u32(0) } else { id(0) };
                    coordinates_in_rows(block, length, row, column)
                }
                GroupShape::Flat => coordinates(id(0), sizes),
            };
            let (threads, sizes) = (self.reorder(threads), self.reorder(sizes));
            let index = (threads[2] * sizes[1] + threads[1]) * sizes[0] + threads[0];
            let lane = match self.shape {
                GroupShape::Rows { length: WARP, .. } if self.has_warps => id(0),
                _ => (if self.has_warps { id(0) } else { index }) & u64::from(WARP - 1),
            };
            let per_axis = (0..3).flat_map(|axis| {
                let n = usize::from(axis);
                [
                    (Input::Thread(axis), threads[n]),
                    (Input::BlockSize(axis), sizes[n]),
                    (Input::Block(axis), b.input(Input::GroupId(axis))),
                ]
            });
            per_axis.chain([(Input::Lane, lane)]).collect()
        });
        simplify(function);
    }

    /// Lays out shared memory, now that no pass will ask for more.
    pub fn finish(&self, function: &mut Function, target: &Target) {
        let [is_reserved, is_dynamic] = [Input::ReservedShared, Input::DynamicShared]
            .map(|wanted| function.inputs().iter().any(|&(_, input)| input == wanted));
        let reserved = if is_reserved { function.add_shared(RESERVED_SHARED) } else { 0 };
        let dynamic = function.dynamic_shared_offset();
        let needs_fence = !target.is_native && (self.has_warps || picks_one_item(function));
        if !(is_reserved || is_dynamic || needs_fence) {
            return;
        }
        function.replace_inputs(|b| {
            if needs_fence {
                // Without this the CPU back end moves a guard on the thread's number into its loop over threads, which
                // shifts the lanes, and can crash it when the guard is an equality.
                b.effect(Op::Fence(Scope::Warp));
            }
            vec![(Input::ReservedShared, b.u32(reserved as u32)), (Input::DynamicShared, b.u32(dynamic as u32))]
        });
        simplify(function);
    }
}

fn picks_one_item(function: &Function) -> bool {
    let is_id = |&value: &Value| matches!(function[value].op, Op::Input(Input::LocalId(_)));
    let comes_from_id = |value: &Value| is_id(value) || function[*value].args.iter().any(is_id);
    function.insts(&Cfg::new(function).order).any(|(.., inst)| {
        matches!(inst.op, Op::Compare(Compare::Eq | Compare::Ne)) && inst.args.iter().any(comes_from_id)
    })
}

fn first_long_axis(block: [u32; 3]) -> usize {
    block.iter().position(|&size| size > 1).unwrap_or(0)
}

/// Splits a number into x, y and z.
pub fn coordinates<'b>(index: Val<'b>, sizes: [Val<'b>; 3]) -> [Val<'b>; 3] {
    let (mut rest, mut coordinates) = (index, sizes);
    for axis in 0..3 {
        let is_last = sizes[axis + 1..].iter().all(|size| size.as_constant() == Some(1));
        (coordinates[axis], rest) =
            if is_last { (rest, rest.like(0)) } else { (rest % sizes[axis], rest / sizes[axis]) };
    }
    coordinates
}

/// Where rows divide the first axis that is longer than 1, they leave the others the same along a row.
fn coordinates_in_rows<'b>(mut block: [u32; 3], length: u32, row: Val<'b>, column: Val<'b>) -> [Val<'b>; 3] {
    let (b, axis) = (row.b, first_long_axis(block));
    if !block[axis].is_multiple_of(length) {
        return coordinates(row * u64::from(length) + column, block.map(|size| b.u32(size)));
    }
    block[axis] /= length;
    let mut threads = coordinates(row, block.map(|size| b.u32(size)));
    threads[axis] = threads[axis] * u64::from(length) + column;
    threads
}
