//! Fuses a multiplication into the addition that is its only use, where PTX allows it, as NVIDIA's compiler does. Then
//! drops the flushes of values that cannot be subnormal, and spells out those of results.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

pub fn finish(function: &mut Function) {
    if !function.mentions(|inst| inst.op == Op::Float(Float::LooseMul) || is_flush(inst.op)) {
        function.flushes_subnormals = false;
        return;
    }
    let cfg = Cfg::new(function);
    let has =
        |function: &Function, wanted: fn(Op) -> bool| function.insts(&cfg.order).any(|(.., inst)| wanted(inst.op));
    if has(function, |op| op == Op::Float(Float::LooseMul)) {
        let uses = function.use_counts(&cfg.order);
        Builder::edit(function, |b| rewrite(b, &cfg.order, |_, inst| fuse(b, inst, &uses)));
    }
    function.flushes_subnormals &= has(function, is_flush);
    if function.flushes_subnormals {
        leave_flushes_to_device(function, &cfg);
    }
    if has(function, is_flush) {
        let may_be_subnormal = find_subnormals(function, &cfg);
        Builder::edit(function, |b| {
            rewrite(b, &cfg.order, |_, inst| match inst.op {
                Op::Unary(Unary::Flush) if !may_be_subnormal[inst.args[0]] => Some(b.val(inst.args[0])),
                Op::Unary(Unary::FlushResult) => Some(flush_result(b.val(inst.args[0]))),
                _ => None,
            });
        });
    }
}

/// Arithmetic that flushes by itself.
fn heeds_flush_mode(function: &Function, inst: &Inst) -> bool {
    use Float::*;
    // A back end drops an operation with such a constant, and its flush with it.
    let is_neutral = |&arg: &Value| {
        function.as_constant(arg).is_some_and(|bits| [0.0, 1.0].contains(&f32::from_bits(bits as u32).abs()))
    };
    matches!(inst.op, Op::Float(Add | Sub | Mul | LooseAdd | LooseSub | LooseMul | Fma | Div | Sqrt))
        && !inst.args.iter().any(is_neutral)
}

fn leave_flushes_to_device(function: &mut Function, cfg: &Cfg) {
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            let heeds = |inst: &Inst| heeds_flush_mode(&b.function(), inst);
            match inst.op {
                _ if is_flush(inst.op) => Some(b.val(inst.args[0])).filter(|result| heeds(&b.function()[result.id])),
                _ if heeds(inst) => {
                    let unflushed =
                        |arg: Val<'_>| if arg.op() == Op::Unary(Unary::Flush) { arg.arg(0).id } else { arg.id };
                    Some(b.op(
                        inst.op,
                        inst.ty,
                        &b.vals(&inst.args).into_iter().map(|arg| b.val(unflushed(arg))).collect::<Vec<_>>(),
                    ))
                }
                _ => None,
            }
        });
    });
}

fn is_flush(op: Op) -> bool {
    matches!(op, Op::Unary(Unary::Flush | Unary::FlushResult))
}

fn fuse<'b>(b: &'b Builder, inst: &Inst, uses: &SecondaryMap<Value, u32>) -> Option<Val<'b>> {
    let Op::Float(op @ (Float::LooseAdd | Float::LooseSub)) = inst.op else { return None };
    let terms = b.vals(&inst.args);
    // A flush between the two goes, if the addition flushes as well.
    let both_flush = terms.iter().all(|&term| is_flush(term.op()) || term.as_constant().is_some());
    let product = |side: usize| {
        let term = terms[side];
        let inner = if both_flush && is_flush(term.op()) { term.arg(0) } else { term };
        (inner.op() == Op::Float(Float::LooseMul) && uses[term.id] == 1 && uses[inner.id] == 1).then_some(inner)
    };
    let signed = |term| if op == Float::LooseSub { Val::fneg(term) } else { term };
    match (product(0), product(1)) {
        (Some(product), _) => Some(product.arg(0).fma(product.arg(1), signed(terms[1]))),
        (_, Some(product)) => Some(signed(product.arg(0)).fma(product.arg(1), terms[0])),
        _ => None,
    }
}

fn find_subnormals(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let is_sizeable =
        |&arg: &Value| function.as_constant(arg).is_some_and(|bits| f32::from_bits(bits as u32).abs() > 1e-30);
    let initially = |inst: &Inst| match inst.op {
        Op::Float(Float::Add | Float::LooseAdd) if inst.ty == Type::B32 && inst.args.iter().any(is_sizeable) => false,
        Op::Const(bits) => inst.ty >= Type::B16 && bits & inst.ty.infinity() == 0 && bits & !inst.ty.sign_bit() != 0,
        _ if function.flushes_subnormals && heeds_flush_mode(function, inst) => false,
        op => !is_flush(op) && !matches!(op, Op::Parameter | Op::Undefined),
    };
    propagate(function, cfg, initially, |inst, found| {
        use Float::*;
        matches!(inst.op, Op::Float(Neg | Abs | Min | Max | Minimum | Maximum | Saturate))
            .then(|| inst.args.iter().any(|&arg| found[arg]))
    })
}

/// The values that may have a property. It passes through whatever only moves a value, and as `derive` says.
pub fn propagate(
    function: &Function,
    cfg: &Cfg,
    initially: impl Fn(&Inst) -> bool,
    derive: impl Fn(&Inst, &SecondaryMap<Value, bool>) -> Option<bool>,
) -> SecondaryMap<Value, bool> {
    let mut found = SecondaryMap::with_capacity(function.values.len());
    // What is derived starts without, so that a loop does not give it to itself.
    let none = SecondaryMap::new();
    for (value, inst) in function.values.iter() {
        found[value] = !matches!(inst.op, Op::Select | Op::Warp(Warp::Shuffle))
            && derive(inst, &none).unwrap_or_else(|| initially(inst));
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
                let is_passed = cfg.incoming(function, block, index).any(|(_, arg)| found[arg]);
                changed |= is_passed && !std::mem::replace(&mut found[parameter], true);
            }
            for &value in &function.blocks[block].insts {
                let inst = &function[value];
                found[value] = match inst.op {
                    Op::Select => found[inst.args[1]] || found[inst.args[2]],
                    Op::Warp(Warp::Shuffle) => found[inst.args[1]],
                    _ => derive(inst, &found).unwrap_or(found[value]),
                };
            }
        }
    }
    found
}

fn flush_result(result: Val) -> Val {
    let twice = |index: usize| result.arg(index).fmul(2.0);
    let at_least = |index: usize, bound: f32| {
        result.arg(index).magnitude().as_constant().is_some_and(|bits| bits >= bound.to_bits().into())
    };
    match result.op() {
        // The operands are zero or normal, so with such a constant the result is too.
        Op::Float(Float::Mul | Float::LooseMul) if at_least(0, 1.0) || at_least(1, 1.0) => result,
        Op::Float(Float::Fma) if at_least(2, 2f32.powi(-70)) => result,
        Op::Float(Float::Add | Float::LooseAdd | Float::Sub | Float::LooseSub)
            if at_least(0, 2f32.powi(-100)) || at_least(1, 2f32.powi(-100)) =>
        {
            result
        }
        Op::Float(Float::Sqrt) => result,
        Op::Float(Float::Mul | Float::LooseMul) => result.flush_by(twice(0).fmul(result.arg(1))),
        Op::Float(Float::Div) => result.flush_by(twice(0).fdiv(result.arg(1))),
        // Where twice a factor overflows, the product is zero or above 1, and the sum is zero or normal.
        Op::Float(Float::Fma) => result.flush_by(twice(0).fma(result.arg(1), twice(2))),
        _ => result.flush(),
    }
}
