//! Textures and surfaces. They are sampled in code from a [descriptor](crate::abi::texture), which any device can do
//! and which lets the filter's arithmetic be NVIDIA's.

mod cube;
mod image;
mod sampler;
mod surface;

use super::operands::Vals;
use super::prelude::*;
use crate::syntax::{Bracket, Operand};
use image::Image;
use sampler::{Footprint, Sample};

const SURFACE: &str = "b 1d 2d 3d a1d a2d v2 v4 trap clamp zero ca cg cs cv wb wt";
const RAW: &str = "b8 b16 b32 b64";

pub const OPCODES: &[Opcode] = &[
    op("tex", 2..=5, "u32 s32 f32 f16 f16x2", "base level grad 1d 2d 3d a1d a2d cube acube v2 v4", fetch),
    op("tld4", 2..=3, "u32 s32 f32", "r g b a 2d a2d cube acube v4", fetch),
    op("txq", 2..=3, "b32", "level width height depth array_size num_mipmap_levels normalized_coords", query),
    op("suq", 2..=2, "b32", "width height depth array_size", query),
    op("suld", 2..=2, RAW, SURFACE, surface::load),
    op("sust", 2..=2, RAW, SURFACE, surface::store),
    op("sust", 2..=2, "b32", "p 1d 2d 3d v2 v4 trap clamp zero", surface::store),
    op("sured", 2..=2, "b32 b64 u32 u64 s32 s64", "b p add min max and or 1d 2d 3d trap clamp zero", surface::reduce),
];

#[derive(Clone, Copy)]
struct Geometry {
    /// How many coordinates are given, apart from the layer.
    coordinates: usize,
    is_layered: bool,
    is_cube: bool,
}

/// The operand `[object, {layer, coordinates...}]`.
struct Lookup<'b> {
    image: Image<'b>,
    geometry: Geometry,
    layer: Option<Val<'b>>,
    coordinates: Vals<'b>,
}

fn bracketed<'b>(i: &Ins<'b>, index: usize) -> Result<(Image<'b>, &'b [Operand])> {
    match i.inside(i.operands[index], Bracket::Square) {
        Some([object, rest @ ..]) => Ok((Image(i.read(*object, Scalar::B64)?), rest)),
        _ => Err(invalid!("operand {} must be in square brackets", index + 1)),
    }
}

fn first_of<'b>(i: &Ins<'b>, vector: Operand, count: usize, ty: Scalar) -> Result<Vals<'b>> {
    i.read_all(i.elements(vector).get(..count).ok_or_else(|| invalid!("expected a vector of at least {count}"))?, ty)
}

fn lookup<'b>(i: &Ins<'b>, index: usize, ty: Scalar) -> Result<Lookup<'b>> {
    let shape = |coordinates, is_layered, is_cube| Geometry { coordinates, is_layered, is_cube };
    let geometry = i.require(&[
        ("1d", shape(1, false, false)),
        ("2d", shape(2, false, false)),
        ("3d", shape(3, false, false)),
        ("a1d", shape(1, true, false)),
        ("a2d", shape(2, true, false)),
        ("cube", shape(3, false, true)),
        ("acube", shape(3, true, true)),
    ])?;
    // A separate sampler would stand between the two.
    let (image, &[vector]) = bracketed(i, index)? else { return Err(i.refused()) };
    let mut coordinates = first_of(i, vector, geometry.coordinates + usize::from(geometry.is_layered), ty)?;
    let layer = geometry.is_layered.then(|| coordinates.remove(0));
    Ok(Lookup { image, geometry, layer, coordinates })
}

fn fetch(i: &Ins) -> Result<()> {
    let [result_type, coordinate_type] = i.types()?;
    let lookup = lookup(i, 1, coordinate_type)?;
    let (count, offsets_at) = (lookup.geometry.coordinates, 2 + i.pick(&[("level", 1), ("grad", 2)]).unwrap_or(0));
    let offsets = match i.operands[offsets_at.min(i.operands.len())..] {
        [] => None,
        [offsets @ Operand::List(..)] => Some(first_of(i, offsets, count, Scalar::S32)?),
        // A depth to compare with.
        _ => return Err(i.refused()),
    };
    let level = match () {
        _ if i.has("level") && coordinate_type.is_float() => Some(i.src_as(2, coordinate_type)?),
        _ if i.has("level") => Some(i.src_as(2, coordinate_type)?.signed_to_f32()),
        _ if i.has("grad") => {
            let gradient = |index| first_of(i, i.operand(index)?, count, Scalar::F32);
            Some(sampler::level_of_gradients(&lookup, [gradient(2)?, gradient(3)?]))
        }
        _ => None,
    };
    let footprint = match i.pick(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)]) {
        Some(channel) => Footprint::Gather(channel),
        None if coordinate_type.is_float() => Footprint::Filtered,
        None => Footprint::Texel,
    };
    let mut values = Sample { lookup, footprint, level, offsets, as_integers: !result_type.is_float() }.take();
    if result_type.element_bits == 16 {
        values = values.iter().map(|value| value.to_float(B16)).collect();
        values = values.chunks(1 + usize::from(result_type.paired)).map(Val::pack).collect();
    }
    let (destination, is_resident) = i.pair(0)?;
    i.elements(destination).iter().zip(values).try_for_each(|(&operand, value)| i.write(operand, value))?;
    i.write(is_resident, i.b.bool(true))
}

fn query(i: &Ins) -> Result<()> {
    let (image, _) = bracketed(i, 1)?;
    let level = if i.has("level") { i.src_u32(2)? } else { i.b.u32(0) };
    i.set(match i.pick(&[("width", 0), ("height", 1), ("depth", 2), ("array_size", 2)]) {
        // The height of a line is 1 as a texture, and 0 as a surface.
        Some(axis @ (0 | 1)) if axis == 0 || i.name() == "txq" => image.level(level).size(axis),
        Some(axis) => image.has_axis(axis).select(image.level(level).size(axis), 0),
        None if i.has("normalized_coords") => image.has(crate::abi::texture::flags::NORMALISED_COORDINATES).resize(B32),
        None => image.level_count(),
    })
}
