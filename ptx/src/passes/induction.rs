//! Splits a counter that starts differently in each lane, but takes the same steps in all, into its start plus a
//! uniform counter. What concerns the lanes is then worked out once, outside the loop.

use crate::analysis::{Among, Lanes};
use crate::ir::*;

/// Unrolling leaves a step as several additions.
const LONGEST_CHAIN: usize = 16;

pub fn split_counters(function: &mut Function, row: u32) {
    let cfg = Cfg::new(function);
    if !cfg.order.iter().any(|&block| cfg.is_loop_header(block)) {
        return;
    }
    let shapes = Lanes::analyse(function, &cfg, Among::Row(row));
    for &header in &cfg.order {
        let &[entry, latch] = cfg.predecessors(header) else { continue };
        if cfg.leads_back(entry, header) || !cfg.leads_back(latch, header) {
            continue;
        }
        for (index, counter) in function.blocks[header].parameters.clone().into_iter().enumerate() {
            let mut incoming = cfg.incoming(function, header, index).map(|(_, arg)| arg);
            let (Some(start), Some(mut next)) = (incoming.next(), incoming.next()) else { continue };
            drop(incoming);
            let mut steps = Vec::new();
            while function[next].op == Op::Binary(Binary::Add) && next != counter && steps.len() < LONGEST_CHAIN {
                let Some(side) = function[next].args.iter().rposition(|&arg| shapes[arg].is_uniform()) else { break };
                steps.push(function[next].args[side]);
                next = function[next].args[1 - side];
            }
            if next != counter || shapes[counter].is_uniform() {
                continue;
            }
            let ty = function[counter].ty;
            let (distance, zero) = (function.add_value(Op::Parameter, ty, &[]), function.constant(ty, 0));
            let moved = Builder::edit(function, |b| {
                b.switch_to(latch);
                steps.iter().fold(b.val(distance), |sum, &step| sum + b.val(step)).id
            });
            for (from, arg) in [(entry, zero), (latch, moved)] {
                function.blocks[from]
                    .terminator
                    .edges_mut()
                    .iter_mut()
                    .filter(|edge| edge.to == header)
                    .for_each(|edge| edge.args[index] = arg);
            }
            function.values[counter] = Inst { op: Op::Binary(Binary::Add), ty, args: [start, distance][..].into() };
            function.blocks[header].parameters[index] = distance;
            function.blocks[header].insts.insert(0, counter);
        }
    }
}
