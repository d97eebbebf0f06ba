//! Surfaces. `.b` accesses are unformatted and count x in bytes; `.p` ones count it in texels.

use super::{Image, Lookup, lookup};
use crate::abi::services::Fault;
use crate::abi::texture::ChannelKind;
use crate::ir::{Access, AtomicOp};
use crate::lower::operands::Vals;
use crate::lower::prelude::*;
use crate::lower::services;

struct Place<'b> {
    image: Image<'b>,
    access: Access,
    address: Val<'b>,
    /// Whether it lies outside the surface, and the mode says to leave it out.
    is_skipped: Val<'b>,
}

fn place<'b>(i: &Ins<'b>, index: usize) -> Result<Place<'b>> {
    let (b, Lookup { image, layer, coordinates, .. }) = (i.b, lookup(i, index, Scalar::S32)?);
    let (level, count) = (image.level(b.u32(0)), i.vector_length());
    let bytes = if i.has("p") { image.texel_bytes() } else { b.u32(i.ty().bytes() * count as u32) };
    let given = |axis: usize| coordinates.get(axis).copied().unwrap_or(b.u32(0));
    let x = if i.has("p") { given(0).clamp_s(-1, 1 << 26) * bytes } else { given(0) & -bytes };
    let wanted = [x, given(1), layer.map_or(given(2), |layer| layer & 0xffff)];
    let last = [level.size(0) * image.texel_bytes() - bytes, level.size(1) - 1, level.size(2) - 1];
    let [x, y, z] = [0, 1, 2].map(|axis| wanted[axis].min_s(last[axis]).max_s(0));
    let is_outside = x.ne(wanted[0]) | y.ne(wanted[1]) | z.ne(wanted[2]);
    if !i.has("clamp") && !i.has("zero") {
        b.when(is_outside, || services::fail(b, Fault::Trap));
    }
    Ok(Place {
        image,
        access: Access { space: Space::Global, count: count as u8, volatile: false },
        address: level.address(x, y, z),
        is_skipped: is_outside & u64::from(i.has("zero")),
    })
}

pub fn load(i: &Ins) -> Result<()> {
    let (Place { access, address, is_skipped, .. }, ty) = (place(i, 1)?, i.ty());
    let values: Vals =
        i.b.load_vector(access, ty.ir(), address).iter().map(|value| value.unless(is_skipped, 0)).collect();
    i.elements(i.operands[0])
        .iter()
        .zip(values)
        .try_for_each(|(&operand, value)| i.write_extended(operand, value, false))
}

pub fn store(i: &Ins) -> Result<()> {
    let Place { image, access, address, is_skipped } = place(i, 0)?;
    let values = super::first_of(i, i.operands[1], access.count.into(), i.ty())?;
    i.b.when(!is_skipped, || match i.has("p") {
        true => image.store_texel(address, &values),
        false => i.b.store_vector(access, address, &values),
    });
    Ok(())
}

pub fn reduce(i: &Ins) -> Result<()> {
    let (Place { image, address, is_skipped, .. }, value) = (place(i, 0)?, i.src_as(1, i.ty())?);
    let is_signed = if i.has("p") { image.is(ChannelKind::Signed) } else { i.b.bool(i.ty().class == Class::Signed) };
    let [unsigned, signed] = i.require(&[
        ("add", [Binary::Add; 2]),
        ("and", [Binary::And; 2]),
        ("or", [Binary::Or; 2]),
        ("min", [Binary::MinU, Binary::MinS]),
        ("max", [Binary::MaxU, Binary::MaxS]),
    ])?;
    let update = |op| i.b.update(AtomicOp::Integer(op), Space::Global, address, &[value]);
    i.b.when(!is_skipped, || i.b.choose(is_signed, || update(signed), || update(unsigned)));
    Ok(())
}
