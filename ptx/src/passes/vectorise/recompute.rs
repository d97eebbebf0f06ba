//! Copies short computations on the thread's number and the arguments into each block that uses them, which is
//! cheaper than keeping their results for every row across a barrier.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

const MOST_INSTRUCTIONS: u32 = 14;

pub fn recompute_where_used(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    for (_, value, inst) in function.insts(&cfg.order) {
        let is_cheap = match inst.op {
            Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU) => {
                function.as_constant(inst.args[1]).is_some()
            }
            op => matches!(op, Op::Binary(_) | Op::Compare(_) | Op::Unary(_) | Op::Select),
        };
        let cost = |&arg: &Value| if function[arg].op.is_placeless() { Some(0) } else { costs[arg] };
        costs[value] = inst
            .args
            .iter()
            .map(cost)
            .sum::<Option<u32>>()
            .map(|sum| sum + 1)
            .filter(|&sum| is_cheap && sum <= MOST_INSTRUCTIONS);
    }
    let homes = cfg.homes(function);
    // Last first, so that what is copied still has its own arguments.
    for &block in cfg.order.iter().rev() {
        let mut data = std::mem::take(&mut function.blocks[block]);
        let mut copier = Copier {
            is_wanted: &|value| costs[value].is_some() && homes[value] != Some(block),
            copies: FxHashMap::default(),
            insts: Vec::new(),
        };
        for value in data.insts {
            copier.copy_args(function, value);
            copier.insts.push(value);
        }
        data.terminator.for_each_use(|value| *value = copier.copy(function, *value));
        function.blocks[block] = BlockData { insts: copier.insts, ..data };
    }
}

struct Copier<'a> {
    is_wanted: &'a dyn Fn(Value) -> bool,
    copies: FxHashMap<Value, Value>,
    insts: Vec<Value>,
}

impl Copier<'_> {
    fn copy_args(&mut self, function: &mut Function, user: Value) {
        for index in 0..function[user].args.len() {
            function.values[user].args[index] = self.copy(function, function[user].args[index]);
        }
    }

    fn copy(&mut self, function: &mut Function, value: Value) -> Value {
        if !(self.is_wanted)(value) {
            return value;
        }
        self.copies.get(&value).copied().unwrap_or_else(|| {
            let copy = function.values.push(function[value].clone());
            self.copy_args(function, copy);
            self.insts.push(copy);
            self.copies.insert(value, copy);
            copy
        })
    }
}
