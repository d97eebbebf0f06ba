//! Gathers and scatters as functions. Written out at every access, they would take most of a back end's time.

use super::row::{Rows, Vals};
use super::transfer::{Addresses, Transfer};
use crate::ir::*;
use crate::passes::simplify::simplify;
use std::cell::RefCell;

#[derive(Clone, Copy, PartialEq)]
struct Kind {
    space: Space,
    ty: Type,
    is_load: bool,
    index: Type,
    signed: bool,
    scale: u64,
}

/// What each of the function's helpers does.
#[derive(Default)]
pub struct Helpers(RefCell<Vec<Kind>>);

impl Helpers {
    /// Works for any mask and any addresses.
    pub fn call<'b>(&self, transfer: &Transfer<'b>, addresses: Addresses<'b>) -> Vals<'b> {
        let (b, space, ty, is_load) = (transfer.rows.b, transfer.access.space, transfer.ty, transfer.is_load());
        let kind =
            Kind { space, ty, is_load, index: addresses.index.ty, signed: addresses.signed, scale: addresses.scale };
        let mut known = self.0.borrow_mut();
        let number = known.iter().position(|&other| other == kind).unwrap_or_else(|| {
            known.push(kind);
            b.function_mut().helpers.push(define(kind, transfer.rows.width.min(Function::WIDEST_PART)));
            known.len() - 1
        }) as u32;
        let (op, result) =
            if is_load { (Row::Gather(number, space), ty) } else { (Row::Scatter(number, space), Type::Void) };
        let mask = transfer.mask.extend(Type::B32, true);
        let element = |index: u8| {
            let value = transfer.values.get(usize::from(index)).copied().unwrap_or(mask);
            b.results(
                Op::Row(op),
                result,
                &[
                    addresses.base + u64::from(index) * u64::from(ty.bytes()),
                    addresses.index + addresses.shift,
                    value,
                    mask,
                ],
            )
        };
        (0..transfer.access.count).flat_map(element).collect()
    }
}

fn define(kind: Kind, width: u32) -> Function {
    let mut function = Function::new();
    function.width = width;
    let types = [kind.space.address_type(), kind.index, kind.ty, Type::B32];
    let operands: Vec<_> =
        types.into_iter().zip(0..).map(|(ty, position)| function.input(Input::Operand(position), ty)).collect();
    Builder::edit(&mut function, |b| {
        let (rows, [base, index, value, mask]) =
            (Rows { b, width }, [0, 1, 2, 3].map(|position| b.val(operands[position])));
        let (addresses, mask) =
            (Addresses { signed: kind.signed, ..Addresses::new(base, index, kind.scale) }, mask.is_negative());
        let access = Access { space: kind.space, count: 1, volatile: false };
        let masked = Transfer {
            rows,
            mask,
            access,
            ty: kind.ty,
            values: (!kind.is_load).then_some(value).into_iter().collect(),
        };
        let full = Transfer { mask: b.bool(true), ..masked.clone() };
        let all_lanes = || match addresses.step(full.size()) {
            Some(step) => {
                let first = rows.lane(index, 0);
                b.choose_all(
                    full.is_consecutive(addresses, step, first, rows.lane_numbers()),
                    || full.whole(addresses.of(first)),
                    || full.every_lane(addresses),
                )
            }
            None => full.every_lane(addresses),
        };
        let some_lanes = || match kind.is_load {
            true => masked.every_lane(addresses),
            false => {
                let busy = rows.bits(mask);
                (0..width)
                    .flat_map(|lane| {
                        b.when(busy.has(1 << lane), || masked.one_lane(addresses.of(rows.lane(index, lane)), lane))
                    })
                    .collect()
            }
        };
        let no_lanes = || kind.is_load.then(|| b.constant(kind.ty, 0)).into_iter().collect();
        for result in b.choose_all(rows.all(mask), all_lanes, || b.choose_all(rows.any(mask), some_lanes, no_lanes)) {
            b.op(Op::Row(Row::Give), Type::Void, &[result]);
        }
    });
    simplify(&mut function);
    function
}
