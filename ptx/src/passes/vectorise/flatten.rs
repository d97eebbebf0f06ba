//! Turns branches around a little arithmetic into selects. To ask whether any lane wants such an arm costs more than
//! to run it, and it parts the code that a back end could interleave.

use crate::ir::*;

const MOST_INSTRUCTIONS: usize = 8;
/// Each round flattens one more level of nesting.
const ROUNDS: usize = 3;

pub fn flatten_short_arms(function: &mut Function) {
    for _ in 0..ROUNDS {
        let cfg = Cfg::new(function);
        if cfg.order.iter().filter(|&&block| flatten(function, &cfg, block).is_some()).count() == 0 {
            break;
        }
        crate::passes::simplify::simplify(function);
    }
}

fn is_cheap(op: Op) -> bool {
    use Binary::{DivS, DivU, RemS, RemU};
    match op {
        Op::Binary(DivS | DivU | RemS | RemU)
        | Op::Float(Float::Div | Float::Sqrt | Float::Tanh | Float::Native(_)) => false,
        _ => matches!(
            op,
            Op::Binary(_)
                | Op::Compare(_)
                | Op::Select
                | Op::Unary(_)
                | Op::Float(_)
                | Op::FloatCompare(_)
                | Op::Convert(..)
        ),
    }
}

fn flatten(function: &mut Function, cfg: &Cfg, block: Block) -> Option<()> {
    let Terminator::Branch(condition, edges) = function.blocks[block].terminator.clone() else { return None };
    // Each arm's instructions, and the edge that follows them.
    let [then, otherwise] = edges.map(|edge| match &function.blocks[edge.to] {
        BlockData { parameters, insts, terminator: Terminator::Jump(next) }
            if parameters.is_empty()
                && cfg.predecessors(edge.to).len() == 1
                && insts.len() <= MOST_INSTRUCTIONS
                && insts.iter().all(|&value| is_cheap(function[value].op)) =>
        {
            (insts.clone(), next.clone())
        }
        _ => (Vec::new(), edge),
    });
    (then.1.to == otherwise.1.to).then(|| {
        function.blocks[block].insts.extend(then.0.into_iter().chain(otherwise.0));
        Builder::edit(function, |b| {
            b.switch_to(block);
            let pairs = then.1.args.iter().zip(&otherwise.1.args);
            let args =
                pairs.map(|(&then, &otherwise)| b.val(condition).select(b.val(then), b.val(otherwise)).id).collect();
            b.terminate(Terminator::Jump(Edge { to: then.1.to, args }));
        });
    })
}
