//! Gives equal arithmetic within a block one value, so that later passes can compare values to compare their results.

use crate::ir::*;
use rustc_hash::FxHashMap;

pub fn merge_equal_values(function: &mut Function) {
    let (cfg, mut known) = (Cfg::new(function), FxHashMap::default());
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            let (op, second) = match inst.op {
                Op::Binary(op) => (Ok(op), Some(b.val(inst.args[1]).id)),
                Op::Unary(op) => (Err(op), None),
                _ => return None,
            };
            let first = *known.entry((b.current(), op, inst.ty, b.val(inst.args[0]).id, second)).or_insert(value);
            (first != value).then(|| b.val(first))
        });
    });
}
