//! The faces of a cube map: +x, -x, +y, -y, +z, -z.

use crate::lower::prelude::*;

/// The face that a direction meets, and where on it, from 0 to 1.
pub fn project<'b>([x, y, z]: [Val<'b>; 3]) -> (Val<'b>, [Val<'b>; 2]) {
    let is_z = x.fabs().fle(z.fabs()) & y.fabs().fle(z.fabs());
    let is_y = !is_z & x.fabs().fle(y.fabs());
    let by_axis = |for_x: Val<'b>, for_y, for_z| for_x.unless(is_y, for_y).unless(is_z, for_z);
    let major = by_axis(x, y, z);
    let across = [by_axis(z.fneg() ^ x.sign(), x, x ^ z.sign()), by_axis(y.fneg(), z ^ y.sign(), y.fneg())];
    (
        by_axis(x.like(0), x.like(2), x.like(4)) + (major >> 31),
        across.map(|along| along.fdiv(major.fabs()).fma(0.5, 0.5)),
    )
}

/// The face and texel that continue a face past its edge.
pub fn continue_past_edge<'b>(face: Val<'b>, texel: [Val<'b>; 2], size: Val<'b>) -> (Val<'b>, [Val<'b>; 2]) {
    let [s, t] = texel.map(|index| (index * 2 + 1 - size).signed_to_f32());
    let (extent, sign) = (size.signed_to_f32(), face << 31);
    let by_axis = |for_x: Val<'b>, for_y, for_z| for_x.unless(face.gt_u(1), for_y).unless(face.gt_u(3), for_z);
    let major = extent ^ sign;
    let direction =
        [by_axis(major, s, s ^ sign), by_axis(t.fneg(), major, t.fneg()), by_axis(s.fneg() ^ sign, t ^ sign, major)];
    let (face, place) = project(direction);
    (face, place.map(|along| along.fmul(extent).float_to_s32().min_u(size - 1)))
}
