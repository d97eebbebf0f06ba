//! Estimates whether vectors pay, and where code is best spent. They do not where most of the work is scattered
//! accesses, which go lane by lane anyway.

use super::schedule::Schedule;
use crate::Target;
use crate::analysis::{Loops, Shape, residue};
use crate::ir::*;
use crate::passes::interior;
use cranelift_entity::SecondaryMap;

/// How often a loop is taken to go round.
const TRIPS: f64 = 8.0;
/// How much longer a row stays in a loop than its average lane, when lanes leave at different times.
const STRAGGLING: f64 = 1.6;

/// What a thread on its own loses, on average, at a branch on data that it has just fetched from anywhere.
const MISPREDICTION: f64 = 4.0;

/// How much code of its own an access gets.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Heat {
    /// One masked access.
    #[default]
    Cold,
    /// Enough for the usual case.
    Warm,
    /// Enough for every likely case.
    Hot,
}

/// Counted in accesses to whole vectors. One that goes lane by lane counts as four.
const BUDGETS: [(Heat, u32); 2] = [(Heat::Hot, 48), (Heat::Warm, 144)];

/// Several registers' worth of lanes hide each other's latency, but multiply the code that is compiled and fetched.
pub fn widest_row(function: &Function, target: &Target) -> u32 {
    let registers = match function.insts(&Cfg::new(function).order).count() {
        ..1500 => 4,
        1500..6000 => 2,
        _ => 1,
    };
    (registers * target.register_lanes).clamp(16, 64)
}

/// Whether more accesses are consecutive from one `threadIdx.y` to the next than along x, as when x numbers the rows of
/// a matrix.
pub fn memory_runs_along_y(function: &Function) -> bool {
    let (cfg, mut votes) = (Cfg::new(function), [0; 2]);
    for (.., inst) in function.insts(&cfg.order).filter(|(.., inst)| inst.op.space() == Some(Space::Global)) {
        for (value, factor) in residue(function, inst.args[0], 32).map_or(Vec::new(), |sum| sum.terms) {
            if let (Op::Input(Input::Thread(axis @ ..2)), ..=16) = (function[value].op, factor) {
                votes[usize::from(axis)] += 1;
            }
        }
    }
    votes[1] > votes[0]
}

fn usual_blocks(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let mut rare = interior::edge_blocks(function, cfg);
    rare.sort_unstable();
    cfg.order.iter().copied().filter(|block| rare.binary_search(block).is_err()).collect()
}

pub fn vectors_pay(
    function: &Function,
    target: &Target,
    cfg: &Cfg,
    schedule: &Schedule,
    shapes: &SecondaryMap<Value, Shape>,
) -> bool {
    let (loops, scattered, mut balance) = (Loops::new(cfg), find_scattered(function, cfg, shapes), 0.0);
    for block in usual_blocks(function, cfg) {
        let is_masked = !schedule.waiting[schedule.position(block)].is_empty();

        let weight = TRIPS.powi(loops.around(block).count().min(4) as i32);
        let waste = if loops.around(block).any(|header| schedule.left_early[header]) { STRAGGLING } else { 1.0 };
        if is_steered_by_gather(function, block, &scattered) {
            balance += weight * MISPREDICTION;
        }
        for &value in &function.blocks[block].insts {
            let (scalar, vector) = cycles(function, target, value, shapes, &scattered, is_masked);
            balance += weight * (scalar - waste * vector);
        }
    }
    balance >= 0.0
}

fn is_steered_by_gather(function: &Function, block: Block, scattered: &SecondaryMap<Value, bool>) -> bool {
    let is_gathered = |&value: &Value| matches!(function[value].op, Op::Load(_)) && scattered[function[value].args[0]];
    function.blocks[block]
        .terminator
        .condition()
        .is_some_and(|condition| function[condition].args.iter().any(is_gathered))
}

/// For each thread, on its own and in a vector.
fn cycles(
    function: &Function,
    target: &Target,
    value: Value,
    shapes: &SecondaryMap<Value, Shape>,
    scattered: &SecondaryMap<Value, bool>,
    is_masked: bool,
) -> (f64, f64) {
    let inst = &function[value];
    let (scalar, vector) = match inst.op {
        Op::Escaped | Op::Extract(_) => (0.0, 0.0),
        Op::Atomic(_) => (1.0, 2.5),
        Op::Load(access) | Op::Store(access) => {
            let (address, count) = (inst.args[0], f64::from(access.count));
            let gathers = inst.ty != Type::Void && target.has_masked_access(inst.ty, false);
            let apart = count
                * if gathers {
                    1.1
                } else if is_masked {
                    2.2
                } else {
                    1.5
                };
            let size = i64::from(function.element_type(inst).bytes()) * i64::from(access.count);
            (
                0.5,
                match shapes[address] {
                    Shape::Strided { stride, .. } if (0..=4 * size).contains(&stride) => 0.15 * count,
                    Shape::Strided { .. } => 0.6 * apart,
                    _ if scattered[address] => apart,
                    // It may well turn out to be consecutive.
                    _ => 0.5 * apart,
                },
            )
        }
        Op::Float(Float::Div | Float::Sqrt) | Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU) => {
            (4.0, 0.8)
        }
        Op::Float(_) | Op::Convert(..) => (0.8, 0.08),
        _ => (0.3, if inst.ty == Type::B64 { 0.12 } else { 0.05 }),
    };
    (scalar, if shapes[value].is_uniform() { vector / 8.0 } else { vector })
}

/// The values that differ between lanes by something that they loaded, or by a stride that is not a constant.
fn find_scattered(function: &Function, cfg: &Cfg, shapes: &SecondaryMap<Value, Shape>) -> SecondaryMap<Value, bool> {
    let mut scattered = SecondaryMap::with_capacity(function.values.len());
    for &block in &cfg.order {
        for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
            scattered[parameter] = cfg.incoming(function, block, index).any(|(_, arg)| scattered[arg]);
        }
        for &value in function.blocks[block].insts.iter().filter(|&&value| shapes[value] == Shape::Varying) {
            let inst = &function[value];
            scattered[value] = inst.op.space().is_some()
                || inst.args.iter().any(|&arg| {
                    scattered[arg] || (inst.op == Op::Binary(Binary::Mul) && shapes[arg].stride().is_some())
                });
        }
    }
    scattered
}

/// Spends the budgets on the accesses in the deepest loops.
pub fn heat_of_accesses(
    function: &Function,
    cfg: &Cfg,
    shapes: &SecondaryMap<Value, Shape>,
) -> SecondaryMap<Value, Heat> {
    let (loops, mut heat, mut spent) = (Loops::new(cfg), SecondaryMap::new(), 0);
    let mut blocks = usual_blocks(function, cfg);
    blocks.sort_by_cached_key(|&block| std::cmp::Reverse(loops.around(block).count()));
    blocks
        .extend(interior::edge_blocks(function, cfg).into_iter().filter(|&block| loops.around(block).next().is_some()));
    for (_, value, inst) in function.insts(&blocks).filter(|(.., inst)| inst.op.space().is_some()) {
        let size = i64::from(function.element_type(inst).bytes());
        spent += match shapes[inst.args[0]] {
            Shape::Strided { stride: 0, .. } => continue,
            Shape::Strided { stride, .. } if (0..=4 * size).contains(&stride) => 1,
            _ => 4,
        };
        heat[value] = BUDGETS.iter().find(|&&(_, budget)| spent <= budget).map_or(Heat::Cold, |&(heat, _)| heat);
    }
    heat
}
