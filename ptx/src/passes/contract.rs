//! Fuses a multiplication into the addition that is its only use, where PTX allows it, as NVIDIA's compiler does.

use crate::ir::*;

pub fn contract(function: &mut Function) {
    let cfg = Cfg::new(function);
    if !function.insts(&cfg.order).any(|(.., inst)| inst.op == Op::Float(Float::LooseMul)) {
        return;
    }
    let uses = function.use_counts(&cfg.order);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            let Op::Float(op @ (Float::LooseAdd | Float::LooseSub)) = inst.op else { return None };
            let terms = b.vals(&inst.args);
            let is_flush = |term: Val| term.op() == Op::Unary(Unary::Flush);
            // A flush between the two goes, if the addition flushes as well.
            let both_flush = terms.iter().all(|&term| is_flush(term) || term.as_constant().is_some());
            let product = |side: usize| {
                let term = terms[side];
                let inner = if both_flush && is_flush(term) { term.arg(0) } else { term };
                (inner.op() == Op::Float(Float::LooseMul) && uses[term.id] == 1 && uses[inner.id] == 1).then_some(inner)
            };
            let signed = |term| if op == Float::LooseSub { Val::fneg(term) } else { term };
            match (product(0), product(1)) {
                (Some(product), _) => Some(product.arg(0).fma(product.arg(1), signed(terms[1]))),
                (_, Some(product)) => Some(signed(product.arg(0)).fma(product.arg(1), terms[0])),
                _ => None,
            }
        });
    });
}
