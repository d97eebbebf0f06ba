//! Puts accesses and divisions into the forms that vectorise best, while values still belong to one thread.

use crate::ir::*;
use smallvec::SmallVec;

/// `frames` rows of threads need their local memory at the same time.
pub fn reshape_accesses(function: &mut Function, width: u32, frames: u32) {
    let cfg = Cfg::new(function);
    let local = function.insts(&cfg.order).filter(|(.., inst)| inst.op.space() == Some(Space::Local));
    let unit =
        local.filter(|_| width > 1).map(|(.., inst)| u64::from(function.element_type(inst).bytes())).max().unwrap_or(1);
    let row_bytes = function.local_bytes.next_multiple_of(16) * u64::from(width);
    function.local_bytes = row_bytes * u64::from(frames);
    Builder::edit(function, |b| {
        // The lanes' copies of each unit lie side by side.
        let interleaved = |address| {
            let row = if frames > 1 { b.input(Input::LocalId(1)) } else { b.u32(0) };
            let address: Val = address;
            (address & !(unit - 1)) * u64::from(width)
                + (address & (unit - 1))
                + row * row_bytes
                + b.input(Input::LocalId(0)) * if width > 1 { unit } else { 0 }
        };
        rewrite_accesses(b, &cfg.order, |_, inst| {
            if inst.op == Op::GroupAny {
                return Some(
                    [b.op(Op::GroupSum, Type::B32, &[b.val(inst.args[0]).resize(Type::B32)]).ne(0)][..].into(),
                );
            }
            let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
            let (args, ty) = (b.vals(&inst.args), b.function().element_type(inst));
            let (count, is_load) = (u32::from(access.count), inst.ty != Type::Void);
            if access.space == Space::Local {
                let at = |index: u32| interleaved(args[0] + u64::from(index * ty.bytes()));
                args[2..].iter().zip(0..).for_each(|(&value, index)| b.store(Space::Local, at(index), value));
                return Some((0..count).filter(|_| is_load).map(|index| b.load(Space::Local, ty, at(index))).collect());
            }
            // Narrow elements travel as words.
            (width > 1 && count > 1 && ty < Type::B32).then(|| {
                let per_word = count.min(4 / ty.bytes());
                let words = Access { count: (count / per_word) as u8, ..access };
                if !is_load {
                    b.store_vector(
                        words,
                        args[0],
                        &args[2..].chunks(per_word as usize).map(Val::pack).collect::<Vec<_>>(),
                    );
                    return SmallVec::new();
                }
                let loaded = b.load_vector(words, Type::holding(per_word * ty.bits()), args[0]);
                loaded.iter().flat_map(|word| (0..per_word).map(|index| word.part(ty, index))).collect()
            })
        });
    });
}

/// SIMD units have no integer division, but an f64 quotient of 32-bit integers truncates to the right one.
pub fn divide<'b>(op: Binary, dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    let signed = matches!(op, Binary::DivS | Binary::RemS);
    let (to_float, back) = if signed {
        (Conversion::SignedToFloat, Conversion::FloatToSigned)
    } else {
        (Conversion::UnsignedToFloat, Conversion::FloatToUnsigned)
    };
    let [a, b] = [dividend, divisor].map(|value| value.convert(to_float, Rounding::Nearest, Type::B64));
    let exact = a.fdiv(b);
    let fits = exact.fabs().flt(if signed { 2f64.powi(31) } else { 2f64.powi(32) });
    let quotient = fits.select(exact.convert(back, Rounding::Zero, Type::B32), if signed { 1 << 31 } else { u64::MAX });
    if matches!(op, Binary::DivS | Binary::DivU) { quotient } else { dividend - quotient * divisor }
}
