//! Folds instructions and branches, and removes what is unused. Afterwards no alias is in use.

use crate::ir::*;
use cranelift_entity::EntityRef;

/// Each round can only expose more of the same, and what remains is still right.
const MOST_ROUNDS: usize = 8;

pub fn simplify(function: &mut Function) {
    let mut cfg = Cfg::new(function);
    for _ in 0..MOST_ROUNDS {
        forward_parameters(function, &cfg);
        Builder::edit(function, |b| {
            rewrite(b, &cfg.order, |_, inst| {
                if can_fold(inst.op) {
                    match inst.args[..] {
                        [x] => fold(b, inst.op, inst.ty, &[b.val(x)]),
                        [x, y] => fold(b, inst.op, inst.ty, &[b.val(x), b.val(y)]),
                        _ => fold(b, inst.op, inst.ty, &b.vals(&inst.args)),
                    }
                } else {
                    None
                }
            });
        });
        if !fold_branches(function, &cfg) {
            break;
        }
        cfg = Cfg::new(function);
    }
    remove_unused(function, &cfg);
    join_blocks(function, &cfg);
}

fn can_fold(op: Op) -> bool {
    matches!(
        op,
        Op::Binary(_)
            | Op::Row(Row::Any | Row::Lane(_))
            | Op::Compare(_)
            | Op::Unary(_)
            | Op::Select
            | Op::Float(Float::Neg | Float::Abs)
            | Op::FloatCompare(_)
    )
}

/// Replaces each parameter that is only ever passed one value.
fn forward_parameters(function: &mut Function, cfg: &Cfg) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for index in 0..function.blocks[block].parameters.len() {
                let parameter = function.blocks[block].parameters[index];
                if function[parameter].op != Op::Parameter {
                    continue;
                }
                let mut others = cfg
                    .incoming(function, block, index)
                    .map(|(_, arg)| function.resolve(arg))
                    .filter(|&arg| arg != parameter);
                let only = others.next().filter(|&first| others.all(|arg| arg == first));
                drop(others);
                if let Some(only) = only {
                    function.alias(parameter, only);
                    changed = true;
                }
            }
        }
    }
}

fn fold_branches(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        let Terminator::Branch(condition, [then, otherwise]) = &function.blocks[block].terminator else { continue };
        let inst = &function[*condition];
        function.blocks[block].terminator = match inst.op {
            Op::Const(truth) => {
                changed = true;
                Terminator::Jump(if truth != 0 { then } else { otherwise }.clone())
            }
            Op::Binary(Binary::Xor) if function.as_constant(inst.args[1]) == Some(1) => {
                Terminator::Branch(inst.args[0], [otherwise.clone(), then.clone()])
            }
            _ => continue,
        };
    }
    changed
}

pub fn remove_unused(function: &mut Function, cfg: &Cfg) {
    let mut used = vec![false; function.values.len()];
    let mut places = rustc_hash::FxHashMap::default();
    let mut work = Vec::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        places.extend(data.parameters.iter().enumerate().map(|(index, &parameter)| (parameter, (block, index))));
        work.extend(data.insts.iter().filter(|&&value| function[value].op.has_effect()));
        work.extend(data.terminator.condition());
    }
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut used[value.index()], true) {
            work.extend(function[value].args.iter().filter(|arg| !used[arg.index()]));
            if matches!(function[value].op, Op::Parameter) {
                let (block, index) = places[&value];
                work.extend(cfg.incoming(function, block, index).map(|(_, arg)| arg));
            }
        }
    }
    for &block in &cfg.order {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut parameters = function.blocks[edge.to].parameters.iter();
            edge.args.retain(|_| parameters.next().is_some_and(|parameter| used[parameter.index()]));
        }
        function.blocks[block].terminator = terminator;
    }
    for &block in &cfg.order {
        function.blocks[block].parameters.retain(|value| used[value.index()]);
        function.blocks[block].insts.retain(|value| used[value.index()]);
    }
}

/// Appends to each block the block that it alone jumps to.
fn join_blocks(function: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        while let Terminator::Jump(Edge { to, ref args }) = function.blocks[block].terminator
            && args.is_empty()
            && cfg.predecessors(to).len() == 1
        {
            let next = std::mem::take(&mut function.blocks[to]);
            function.blocks[block].insts.extend(next.insts);
            function.blocks[block].terminator = next.terminator;
        }
    }
}
