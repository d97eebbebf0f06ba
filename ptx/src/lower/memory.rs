//! Moves, loads, stores and address conversions.

use super::atomic::{self, Order};
use super::operands::Vals;
use super::prelude::*;
use crate::Buffer;
use crate::ir::Access;
use crate::syntax::{self, Name, Operand};

const TYPES: &str = "b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 f32 f64";
const LOAD: &str = "global shared shared::cta local const param param::entry param::func v2 v4 v8 \
    weak volatile relaxed acquire cta cluster gpu sys nc ca cg cs lu cv L1::* L2::*";
const STORE: &str = "global shared shared::cta local param param::func v2 v4 v8 \
    weak volatile relaxed release cta cluster gpu sys wb cg cs wt L1::* L2::*";
const SPACES: &str = "global shared shared::cta local const param param::entry";

pub const OPCODES: &[Opcode] = &[
    op("mov", 2..=2, "pred b16 b32 b64 b128 u16 u32 u64 s16 s32 s64 f16 f16x2 f32 f64", "v2 v4", move_value),
    op("ld", 2..=3, TYPES, LOAD, load),
    op("ldu", 2..=2, TYPES, "global v2 v4", load),
    op("st", 2..=3, TYPES, STORE, store),
    op("cvta", 2..=2, "u32 u64", "to global shared shared::cta local const param param::entry", convert_address),
    op("isspacep", 2..=2, "", SPACES, is_in_space),
    // Hints about caches. Nothing observable depends on them.
    op("prefetch", 1..=1, "", "global local L1 L2 L2::*", |_| Ok(())),
    op("prefetchu", 1..=1, "", "L1", |_| Ok(())),
    op("applypriority", 2..=2, "", "global L2::*", |_| Ok(())),
    op("discard", 2..=2, "", "global L2", |_| Ok(())),
    op("createpolicy", 1..=4, "b64", "fractional range cvt global L2 L2::*", |i| i.set(i.b.u64(0))),
];

fn move_value(i: &Ins) -> Result<()> {
    let (ty, length) = (i.ty(), i.vector_length());
    match (ty.bits(), length) {
        (128, _) => {
            let quarters = |index: usize| Some(i.elements(i.operands[index])).filter(|elements| elements.len() == 4);
            let halves = match quarters(1) {
                Some(words) => i.read_all(&words, Scalar::B32)?.chunks(2).map(Val::pack).collect(),
                None => i.read_vector(1, ty, 1)?,
            };
            match quarters(0) {
                Some(words) => words
                    .iter()
                    .zip(0..)
                    .try_for_each(|(&word, n)| i.write(word, halves[n / 2].part(B32, n as u32 % 2))),
                None => i.write_vector(0, ty, &halves),
            }
        }
        (_, 1) => i.set(i.src(1)?),
        _ => i.write_vector(0, ty, &i.read_vector(1, ty, length)?),
    }
}

fn load(i: &Ins) -> Result<()> {
    let (ty, (space, address)) = (i.ty(), i.address(1)?);
    let count = i.vector_length() * ty.bits().div_ceil(64) as usize;
    let values: Vals = match Order::of_access(i, space) {
        Some(order) => atomic::load(order, ty.ir(), count, address),
        None => i.b.load_vector(Access { space, count: count as u8, volatile: false }, ty.ir(), address),
    };
    i.write_vector(0, ty, &values)
}

fn store(i: &Ins) -> Result<()> {
    let ((space, address), values) = (i.address(0)?, i.read_vector(1, i.ty(), i.vector_length())?);
    match Order::of_access(i, space) {
        _ if space == Space::Parameter => return Err(invalid!("a kernel's parameters cannot be written")),
        Some(order) => atomic::store(order, address, &values),
        None => i.b.store_vector(Access { space, count: values.len() as u8, volatile: false }, address, &values),
    }
    Ok(())
}

/// The generic address at which a space that lies in global memory starts.
fn origin(b: &Builder, space: syntax::Space) -> Val<'_> {
    match space {
        syntax::Space::Const => b.buffer(Buffer::Variables),
        syntax::Space::Parameter => b.buffer(Buffer::Parameters),
        _ => b.u64(0),
    }
}

fn window(space: syntax::Space) -> Option<Space> {
    match space {
        syntax::Space::Shared => Some(Space::Shared),
        syntax::Space::Local => Some(Space::Local),
        _ => None,
    }
}

fn required_space(i: &Ins) -> Result<syntax::Space> {
    i.named_space().ok_or_else(|| invalid!("`{}` needs a state space", i.name()))
}

fn convert_address(i: &Ins) -> Result<()> {
    let (b, address) = (i.b, i.src(1)?);
    let space = match i.operands[1] {
        Operand::Name(name @ Name::Variable(_), _) => i.named(name)?.0.map_or_else(|| required_space(i), Ok)?,
        _ => required_space(i)?,
    };
    let converted = match (window(space), i.has("to")) {
        (Some(_), true) => address.resize(B32),
        (Some(space), false) => b.op(Op::Window(space), B64, &[address.resize(B32)]),
        (None, true) => address.resize(B64) - origin(b, space),
        (None, false) => address.resize(B64) + origin(b, space),
    };
    i.set(converted.resize(address.ty))
}

pub fn lies_in(address: Val, space: Space) -> Val {
    address.part(B32, 1).eq(space.window())
}

fn is_in_space(i: &Ins) -> Result<()> {
    let (address, space, request) = (i.src_as(1, Scalar::B64)?, required_space(i)?, i.frame.lowering.request);
    let within = |space, size: u64| if size == 0 { i.b.bool(false) } else { (address - origin(i.b, space)).lt_u(size) };
    let is_const = || within(syntax::Space::Const, request.data.const_bytes);
    i.set(match space {
        syntax::Space::Shared => lies_in(address, Space::Shared),
        syntax::Space::Local => lies_in(address, Space::Local),
        syntax::Space::Const => is_const(),
        syntax::Space::Parameter => within(space, request.signature.parameter_bytes.into()),
        _ => !(lies_in(address, Space::Shared) | lies_in(address, Space::Local) | is_const()),
    })
}
