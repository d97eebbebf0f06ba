//! Moves between SSA values and variables.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// Replaces every variable with SSA values, as Cytron and others do in "Efficiently Computing Static Single
/// Assignment Form". Leaves unused parameters and aliases for `simplify`.
pub fn promote(function: &mut Function) {
    if function.vars.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let merged = place_parameters(function, &cfg, dominators);

    let mut undefined = [None; 6];
    let mut current = SecondaryMap::<Var, Option<Value>>::with_capacity(function.vars.len());
    let mut read = |function: &mut Function, current: &SecondaryMap<Var, Option<Value>>, var: Var| {
        let ty = function.vars[var];
        current[var].unwrap_or_else(|| {
            *undefined[ty as usize].get_or_insert_with(|| function.add_value(Op::Undefined, ty, &[]))
        })
    };
    let (mut undo, mut ancestors) = (Vec::new(), Vec::<(Block, usize)>::new());
    for block in dominators.preorder() {
        while let Some((_, mark)) = ancestors.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
            undo.drain(mark..).rev().for_each(|(var, earlier)| current[var] = earlier);
        }
        ancestors.push((block, undo.len()));
        for &(var, parameter) in &merged[block] {
            undo.push((var, current[var].replace(parameter)));
        }
        let mut data = std::mem::take(&mut function.blocks[block]);
        data.insts.retain(|&value| {
            match function[value].op {
                Op::Set(var) => undo.push((var, current[var].replace(function.resolve(function[value].args[0])))),
                Op::Get(var) => {
                    let held = read(function, &current, var);
                    function.alias(value, held);
                }
                _ => return true,
            }
            false
        });
        for edge in data.terminator.edges_mut() {
            edge.args.extend(merged[edge.to].iter().map(|&(var, _)| read(function, &current, var)));
        }
        function.blocks[block] = data;
    }
    function.vars.clear();
}

/// Adds a parameter wherever different assignments of a variable may meet.
fn place_parameters(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
) -> SecondaryMap<Block, Vec<(Var, Value)>> {
    let mut writers = SecondaryMap::<Var, SmallVec<[Block; 4]>>::with_capacity(function.vars.len());
    for (block, _, inst) in function.insts(&cfg.order) {
        if let Op::Set(var) = inst.op
            && writers[var].last() != Some(&block)
        {
            writers[var].push(block);
        }
    }
    // Compilers assign most registers once, ahead of all their uses.
    let mut needs_merging = SecondaryMap::<Var, bool>::with_capacity(function.vars.len());
    let mut last_read = SecondaryMap::<Var, u32>::with_capacity(function.vars.len());
    for (block, _, inst) in function.insts(&cfg.order) {
        if let Op::Get(var) = inst.op {
            last_read[var] = cfg.position(block);
            needs_merging[var] |=
                !matches!(writers[var][..], [only] if only != block && dominators.dominates(only, block));
        }
    }

    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 4]>>::new();
    for &block in cfg.order.iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        for &from in cfg.predecessors(block) {
            let mut runner = Some(from);
            while let Some(above) =
                runner.filter(|&above| runner != dominators.parent(block) && frontiers[above].last() != Some(&block))
            {
                frontiers[above].push(block);
                runner = dominators.parent(above);
            }
        }
    }

    let earliest = earliest_reachable(function, cfg);
    let mut merged = SecondaryMap::<Block, Vec<(Var, Value)>>::new();
    for (var, _) in needs_merging.iter().filter(|&(_, &needed)| needed) {
        let mut work = std::mem::take(&mut writers[var]);
        while let Some(block) = work.pop() {
            for &join in &frontiers[block] {
                if earliest[join] <= last_read[var] && merged[join].last().is_none_or(|&(last, _)| last != var) {
                    merged[join].push((var, function.add_parameter(join, function.vars[var])));
                    work.push(join);
                }
            }
        }
    }
    merged
}

/// The least position in the order that each block can lead to. A variable that is only read before it is dead there.
fn earliest_reachable(function: &Function, cfg: &Cfg) -> SecondaryMap<Block, u32> {
    let mut earliest = SecondaryMap::with_capacity(function.blocks.len());
    let mut seen = vec![false; function.blocks.len()];
    for &block in &cfg.order {
        for from in flood(&mut seen, [block], |to| cfg.predecessors(to).iter().copied()) {
            earliest[from] = cfg.position(block);
        }
    }
    earliest
}

/// Passes every value that crosses between blocks through a variable, so that edges can be changed freely. The
/// function need not be valid SSA.
pub fn demote(function: &mut Function) {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    let mut carriers = SecondaryMap::<Value, Option<Var>>::new();
    // Each parameter is passed in a variable of its own, because an edge may be one of two.
    let mut inboxes = SecondaryMap::<Block, Vec<Var>>::new();
    for &block in &cfg.order {
        let types: Vec<_> = function.blocks[block].parameters.iter().map(|&parameter| function[parameter].ty).collect();
        inboxes[block] = types.into_iter().map(|ty| function.vars.push(ty)).collect();
    }
    for &block in &cfg.order {
        let BlockData { parameters, insts: old, mut terminator } = std::mem::take(&mut function.blocks[block]);
        for (&parameter, &inbox) in parameters.iter().zip(&inboxes[block]) {
            function.values[parameter].op = Op::Get(inbox);
        }
        let mut insts = parameters;
        let mut fetch = |function: &mut Function, insts: &mut Vec<Value>, value: Value| {
            let value = function.resolve(value);
            if homes[value].is_none_or(|home| home == block) {
                return value;
            }
            let ty = function[value].ty;
            let var = *carriers[value].get_or_insert_with(|| function.vars.push(ty));
            insts.push(function.add_value(Op::Get(var), ty, &[]));
            insts[insts.len() - 1]
        };
        for value in old {
            for index in 0..function[value].args.len() {
                function.values[value].args[index] = fetch(function, &mut insts, function[value].args[index]);
            }
            insts.push(value);
        }
        terminator.for_each_use(|value| *value = fetch(function, &mut insts, *value));
        if let Terminator::Branch(condition, [first, second]) = &mut terminator
            && first.to == second.to
        {
            for (a, b) in first.args.iter_mut().zip(&mut second.args) {
                insts.push(function.add_value(Op::Select, function[*a].ty, &[*condition, *a, *b]));
                (*a, *b) = (insts[insts.len() - 1], insts[insts.len() - 1]);
            }
        }
        for edge in terminator.edges_mut() {
            insts.extend(
                edge.args
                    .drain(..)
                    .zip(&inboxes[edge.to])
                    .map(|(arg, &inbox)| function.add_value(Op::Set(inbox), Type::Void, &[arg])),
            );
        }
        function.blocks[block] = BlockData { parameters: Vec::new(), insts, terminator };
    }
    for (value, carrier) in carriers.iter() {
        if let Some((var, home)) = carrier.zip(homes[value]) {
            let set = function.add_value(Op::Set(var), Type::Void, &[value]);
            function.blocks[home].insts.push(set);
        }
    }
}

/// Copies demoted blocks, and gives the copy of each. Edges between them lead to the copies.
pub fn copy_blocks(
    function: &mut Function,
    blocks: &[Block],
    mut map_var: impl FnMut(&mut Function, Var) -> Var,
) -> rustc_hash::FxHashMap<Block, Block> {
    let copies: rustc_hash::FxHashMap<_, _> = blocks.iter().map(|&block| (block, function.add_block())).collect();
    let mut values = rustc_hash::FxHashMap::default();
    for block in blocks {
        let mut data = function.blocks[*block].clone();
        for value in &mut data.insts {
            let mut inst = function[*value].clone();
            inst.args.iter_mut().for_each(|arg| *arg = values.get(arg).copied().unwrap_or(*arg));
            if let Op::Get(var) | Op::Set(var) = &mut inst.op {
                *var = map_var(function, *var);
            }
            let copy = function.values.push(inst);
            values.insert(std::mem::replace(value, copy), copy);
        }
        data.terminator.for_each_use(|value| *value = values.get(value).copied().unwrap_or(*value));
        data.terminator
            .edges_mut()
            .iter_mut()
            .for_each(|edge| edge.to = copies.get(&edge.to).copied().unwrap_or(edge.to));
        function.blocks[copies[block]] = data;
    }
    copies
}
