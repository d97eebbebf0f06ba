//! Surfaces: unformatted reads and writes, with x counted in bytes.

use super::{Lookup, lookup};
use crate::abi::services::Fault;
use crate::ir::Access;
use crate::lower::operands::Vals;
use crate::lower::prelude::*;
use crate::lower::services;

/// The access, its address, and whether it lies outside the surface and is to be skipped.
fn place<'b>(i: &Ins<'b>, index: usize) -> Result<(Access, Val<'b>, Val<'b>)> {
    let (b, Lookup { image, layer, coordinates, .. }) = (i.b, lookup(i, index, Scalar::S32)?);
    let (level, count) = (image.level(b.u32(0)), i.vector_length());
    let bytes = u64::from(i.ty().bytes()) * count as u64;
    let given = |axis: usize| coordinates.get(axis).copied().unwrap_or(b.u32(0));
    let wanted = [given(0) & !(bytes - 1), given(1), layer.map_or(given(2), |layer| layer & 0xffff)];
    let last = [level.size(0) * image.texel_bytes() - bytes, level.size(1) - 1, level.size(2) - 1];
    let [x, y, z] = [0, 1, 2].map(|axis| wanted[axis].min_s(last[axis]).max_s(0));
    let is_outside = x.ne(wanted[0]) | y.ne(wanted[1]) | z.ne(wanted[2]);
    if !i.has("clamp") && !i.has("zero") {
        b.when(is_outside, || services::fail(b, Fault::Trap));
    }
    Ok((
        Access { space: Space::Global, count: count as u8, volatile: false },
        level.address(x, y, z),
        is_outside & u64::from(i.has("zero")),
    ))
}

pub fn load(i: &Ins) -> Result<()> {
    let ((access, address, is_skipped), ty) = (place(i, 1)?, i.ty());
    let values: Vals =
        i.b.load_vector(access, ty.ir(), address).iter().map(|value| value.unless(is_skipped, 0)).collect();
    i.elements(i.operands[0])
        .iter()
        .zip(values)
        .try_for_each(|(&operand, value)| i.write_extended(operand, value, false))
}

pub fn store(i: &Ins) -> Result<()> {
    let (access, address, is_skipped) = place(i, 0)?;
    let values = super::first_of(i, i.operands[1], access.count.into(), i.ty())?;
    i.b.when(!is_skipped, || i.b.store_vector(access, address, &values));
    Ok(())
}
