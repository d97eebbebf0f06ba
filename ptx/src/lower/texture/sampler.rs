//! Addressing and filtering. As on NVIDIA's hardware, positions and weights are whole 256ths, and the weights of a
//! sample always add up to one.

use super::image::Level;
use super::{Lookup, cube};
use crate::abi::texture::{AddressMode, Descriptor, flags};
use crate::ir::{Math, Var};
use crate::lower::operands::Vals;
use crate::lower::prelude::*;
use crate::lower::rounding;
use std::mem::offset_of;

#[derive(Clone, Copy, PartialEq)]
pub enum Footprint {
    /// One texel, at integer coordinates.
    Texel,
    /// As the texture's filter mode says.
    Filtered,
    /// This channel of the four texels that a linear filter would blend.
    Gather(usize),
}

pub struct Sample<'b> {
    pub lookup: Lookup<'b>,
    pub footprint: Footprint,
    pub level: Option<Val<'b>>,
    pub offsets: Option<Vals<'b>>,
    /// Whether the instruction asks for integers.
    pub as_integers: bool,
}

const WHOLE: u64 = 256;
/// Far outside any texture, and still an integer when counted in 512ths.
const FARTHEST: f64 = 2_097_152.0;
/// The hardware cuts normalised coordinates to these. We do so wherever that still resolves a 256th of a texel.
const NORMALISED_STEPS: f64 = 2_097_152.0;

fn floor(value: Val) -> Val {
    value.float(Float::Round(Rounding::Down))
}

/// The share of `weight` that goes to the upper or the lower of two neighbours.
fn share<'b>(weight: Val<'b>, fraction: Val<'b>, is_upper: Val<'b>, rounds_ties_up: Val<'b>) -> Val<'b> {
    let upper = (weight * fraction + 127 + rounds_ties_up.resize(B32)) >> 8;
    is_upper.select(upper, weight - upper)
}

pub fn level_of_gradients<'b>(lookup: &Lookup<'b>, gradients: [Vals<'b>; 2]) -> Val<'b> {
    let (zero, is_cube) = (lookup.image.0.b.u32(0), lookup.geometry.is_cube);
    let size = |axis| lookup.image.level(zero).size(if is_cube { 0 } else { axis }).signed_to_f32();
    // A face is two units wide, at a distance of the largest coordinate.
    let unit = if is_cube {
        lookup.coordinates.iter().fold(zero, |most, along| most.fmax(along.fabs())).fmul(2.0)
    } else {
        zero.like(1.0)
    };
    let [x, y] = gradients.map(|gradient| {
        gradient
            .iter()
            .enumerate()
            .map(|(axis, step)| step.fmul(size(axis)).fdiv(unit))
            .fold(zero, |sum, step| step.fma(step, sum))
    });
    x.fmax(y).float(Float::Native(Math::Log2)).fmul(0.5)
}

impl<'b> Sample<'b> {
    pub fn take(mut self) -> Vals<'b> {
        let (image, b) = (self.lookup.image, self.lookup.image.0.b);
        let face = self.lookup.geometry.is_cube.then(|| {
            let (face, place) = cube::project([0, 1, 2].map(|axis| self.lookup.coordinates[axis]));
            self.lookup.coordinates = Vals::from_slice(&place);
            face
        });
        // A line is sampled as the edge of a plane, so a border in y shows in it.
        if self.footprint == Footprint::Filtered && self.lookup.coordinates.len() == 1 && self.lookup.layer.is_none() {
            self.lookup.coordinates.push(b.u32(0));
            self.offsets.iter_mut().for_each(|offsets| offsets.push(b.u32(0)));
        }
        let has = |flag| image.has(flag) & u64::from(self.footprint == Footprint::Filtered);
        let (blends_texels, blends_levels) =
            (has(flags::LINEAR_FILTER), has(flags::LINEAR_MIPMAP_FILTER) & image.level_count().gt_u(1));
        let blends = blends_texels | blends_levels;
        let level = self.level_in_256ths() + blends_levels.select(b.u32(0), WHOLE / 2);
        let results = [(); 4].map(|()| b.var(b.u32(0)));
        b.count(blends_levels.select(b.u32(2), 1), |upper| {
            let weight =
                blends_levels.select(share(b.u32(WHOLE as u32), level % WHOLE, upper.ne(0), b.bool(true)), WHOLE);
            self.add_level(image.level(level / WHOLE + upper), face, weight, [blends_texels, blends], &results);
        });
        let sums = || results.iter().map(|&result| image.clamp_normalised(b.get(result)));
        let finish = |sum| b.choose(self.has_integers(), || image.to_integer(sum), || image.to_filter_precision(sum));
        b.choose_all(blends, || sums().map(finish).collect::<Vals>(), || sums().collect())
    }

    /// The filter blends integers too, as floats.
    fn has_integers(&self) -> Val<'b> {
        self.lookup.image.reads_integers() & u64::from(self.as_integers)
    }

    fn level_in_256ths(&self) -> Val<'b> {
        let image = self.lookup.image;
        let wanted = image.word(offset_of!(Descriptor, level_bias)).fadd(self.level.unwrap_or(image.0.b.u32(0)));
        let allowed = wanted
            .fmin(image.word(offset_of!(Descriptor, max_level)))
            .fmax(image.word(offset_of!(Descriptor, min_level)));
        allowed.fmax(0.0).fmin(64.0).fmul(WHOLE as f64).float_to_s32()
    }

    /// The lower texel along an axis, and the 256ths that the next one gets.
    fn position(&self, axis: usize, size: Val<'b>, is_linear: Val<'b>) -> (Val<'b>, Val<'b>) {
        let (image, given) = (self.lookup.image, self.lookup.coordinates[axis]);
        let offset = self.offsets.as_ref().map_or(given.like(0), |offsets| (offsets[axis] << 28).sar(28));
        if self.footprint == Footprint::Texel {
            return (given + offset, given.like(0));
        }
        let is_normalised = image.has(flags::NORMALISED_COORDINATES) | u64::from(self.lookup.geometry.is_cube);
        let in_texels = given.b.choose(
            is_normalised,
            || {
                let mode = image.address_mode(axis);
                let repeats = mode.eq(AddressMode::Wrap as u64) | mode.eq(AddressMode::Mirror as u64);
                let near = given.unless(repeats, given.fmul(0.5).float(Float::Round(Rounding::Zero)).fma(-2.0, given));
                let fixed = floor(near.fmul(NORMALISED_STEPS)).fmul(1.0 / NORMALISED_STEPS);
                let near = near.unless(size.le_u(NORMALISED_STEPS as u64 / WHOLE) & near.fabs().flt(4.0), fixed);
                rounding::product(near, size.signed_to_f32()).round(Rounding::Down)
            },
            || given,
        );
        let bounded = in_texels.unless(in_texels.is_nan(), 0).fmax(-FARTHEST).fmin(FARTHEST);
        let in_512ths = floor(bounded.fmul(2.0 * WHOLE as f64)).float_to_s32();
        let in_256ths = is_linear.select(in_512ths + 1 - WHOLE, in_512ths).sar(1);
        let lower = in_256ths.sar(8) + offset;
        // Splitting a weight between two copies of one texel would change how the other axes round.
        let clamps = image.address_mode(axis).eq(AddressMode::Clamp as u64) & u64::from(!self.lookup.geometry.is_cube);
        (lower, (is_linear & !(clamps & (size - 1).le_u(lower))).select(in_256ths % WHOLE, 0))
    }

    /// The texel that an index stands for, and whether it is the border instead.
    fn address(&self, axis: usize, index: Val<'b>, size: Val<'b>) -> (Val<'b>, Val<'b>) {
        let (image, mode) = (self.lookup.image, self.lookup.image.address_mode(axis));
        let is = |wanted: AddressMode| {
            mode.eq(wanted as u64) & u64::from(self.footprint != Footprint::Texel || wanted == AddressMode::Border)
        };
        let repeated = || {
            let rest = index.binary(Binary::RemS, size << 1);
            let rest = rest.unless(rest.is_negative(), rest + (size << 1));
            rest.unless(size.le_u(rest), is(AddressMode::Wrap).select(rest - size, (size << 1) - 1 - rest))
        };
        let inside = index
            .b
            .choose(is(AddressMode::Wrap) | is(AddressMode::Mirror), repeated, || index.max_s(0).min_s(size - 1));
        (inside, size.le_u(index) & (is(AddressMode::Border) | image.has(flags::LINEAR_MEMORY)))
    }

    fn add_level(
        &self,
        level: Level<'b>,
        face: Option<Val<'b>>,
        weight: Val<'b>,
        [blends_texels, blends]: [Val<'b>; 2],
        results: &[Var; 4],
    ) {
        let (image, b, axes) = (self.lookup.image, weight.b, self.lookup.coordinates.len());
        let is_linear = blends_texels | u64::from(matches!(self.footprint, Footprint::Gather(_)));
        let sizes: Vals = (0..axes).map(|axis| level.size(axis)).collect();
        let positions: Vec<_> = (0..axes).map(|axis| self.position(axis, sizes[axis], is_linear)).collect();
        let faces = if face.is_some() { 6 } else { 1 };
        let layer =
            self.lookup.layer.map_or(b.u32(0), |layer| (layer & 0xffff).min_u(level.size(2) / faces - 1) * faces);
        let tap = |corner: Val<'b>| {
            let is_upper = |axis: usize| corner.has(1 << axis);
            let indices: Vals = (0..axes).map(|axis| positions[axis].0 + is_upper(axis).resize(B32)).collect();
            // The hardware splits the weight along z, then x, then y.
            let split = |weight, axis: usize| {
                share(weight, positions[axis].1, is_upper(axis), is_upper(0) | u64::from(axis != 1))
            };
            (indices, [2, 0, 1].into_iter().filter(|&axis| axis < axes).fold(weight, split))
        };
        let is_seamless = image.has(flags::SEAMLESS) & u64::from(face.is_some());
        let is_off_cube =
            |indices: &[Val<'b>]| indices.iter().fold(is_seamless, |all, &index| all & sizes[0].le_u(index));
        // Only three texels meet at a corner of a cube, and they share the weight of the fourth.
        let spare = face.map_or(b.u32(0), |_| {
            (0..4)
                .map(|corner| tap(b.u32(corner)))
                .fold(b.u32(0), |spare, (indices, weight)| spare.unless(is_off_cube(&indices), weight))
        });

        b.count(is_linear.select(b.u32(1 << axes), 1), |corner| {
            let ((indices, weight), mut place, mut is_border) =
                (tap(corner), [b.u32(0), b.u32(0), layer], b.bool(false));
            for axis in 0..axes {
                let (index, is_outside) = self.address(axis, indices[axis], sizes[axis]);
                (place[axis], is_border) = (index, is_border | is_outside);
            }
            let mut weight = weight.signed_to_f32();
            if let Some(face) = face {
                let crosses = is_seamless & (sizes[0].le_u(indices[0]) | sizes[0].le_u(indices[1]));
                let (next_face, [x, y]) = cube::continue_past_edge(face, [indices[0], indices[1]], sizes[0]);
                place =
                    [place[0].unless(crosses, x), place[1].unless(crosses, y), layer + face.unless(crosses, next_face)];
                weight = spare.signed_to_f32().fma(1.0 / 3.0, weight).unless(is_off_cube(&indices), 0);
                is_border = is_border & !is_seamless;
            }
            let texel = b.choose_all(
                is_border,
                || image.border(),
                || image.texel(level.address(place[0] * image.texel_bytes(), place[1], place[2])),
            );
            for (index, &result) in results.iter().enumerate() {
                let so_far = b.get(result);
                let value = texel[index].unless(self.has_integers(), image.to_float(texel[index]));
                b.set(
                    result,
                    match self.footprint {
                        Footprint::Gather(channel) => so_far.unless(corner.eq([2, 3, 1, 0][index]), texel[channel]),
                        // A texel with no weight counts for nothing, even if it is infinite.
                        _ => blends.select(
                            value.fma(weight.fmul(1.0 / WHOLE as f64), so_far).unless(weight.eq(0), so_far),
                            texel[index],
                        ),
                    },
                );
            }
        });
    }
}
