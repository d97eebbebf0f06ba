//! Atomics, fences, and the loads and stores that other threads must see.

use super::memory::lies_in;
use super::narrow::{narrow, widen};
use super::operands::Vals;
use super::prelude::*;
use super::rounding;
use crate::ir::{Access, Atomic, AtomicOp, Scope};

const TYPES: &str = "b16 b32 b64 u32 u64 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";
const MODIFIERS: &str = "global shared shared::cta relaxed acquire release acq_rel cta cluster gpu sys \
    add inc dec min max and or xor exch cas noftz v2 v4 v8 L2::*";

pub const OPCODES: &[Opcode] = &[
    op("atom", 3..=5, TYPES, MODIFIERS, |i| i.write_vector(0, i.ty(), &modify(i, 1)?)),
    op("atom", 3..=5, "b128", MODIFIERS, exchange_wide),
    op("red", 2..=3, TYPES, MODIFIERS, |i| modify(i, 0).map(drop)),
    op("membar", 0..=0, "", "cta gl sys", fence),
    op(
        "fence",
        0..=0,
        "",
        "sc acq_rel acquire release cta cluster gpu sys proxy alias async global shared::cta mbarrier_init",
        fence,
    ),
];

fn scope(i: &Ins) -> Scope {
    i.pick(&[("cta", Scope::Block), ("sys", Scope::System)]).unwrap_or(Scope::Device)
}

fn fence(i: &Ins) -> Result<()> {
    i.b.effect(Op::Fence(scope(i)));
    Ok(())
}

/// Where an atomic access goes, and how it is ordered.
#[derive(Clone, Copy)]
pub struct Order(Atomic);

impl Order {
    pub fn new(space: Space, scope: Scope, acquire: bool, release: bool) -> Self {
        Self(Atomic { op: AtomicOp::Load, space, scope, acquire, release })
    }

    fn of(i: &Ins, space: Space) -> Self {
        Self::new(space, scope(i), i.has("acquire") || i.has("acq_rel"), i.has("release") || i.has("acq_rel"))
    }

    /// For an `ld` or `st` that is more than weak. A GPU may serve a merely volatile load from a stale cache.
    pub fn of_access(i: &Ins, space: Space) -> Option<Self> {
        let is_strong = ["volatile", "relaxed", "acquire", "release", "cv"].iter().any(|word| i.has(word));
        (is_strong && !matches!(space, Space::Local | Space::Parameter)).then(|| Self::of(i, space))
    }

    fn apply<'b>(self, op: AtomicOp, ty: Type, address: Val<'b>, operands: &[Val<'b>]) -> Val<'b> {
        address.b.atomic(Atomic { op, ..self.0 }, ty, address, operands)
    }

    pub fn read<'b>(self, ty: Type, address: Val<'b>) -> Val<'b> {
        let whole = |ty, address| Self(Atomic { release: false, ..self.0 }).apply(AtomicOp::Load, ty, address, &[]);
        if ty >= B32 { whole(ty, address) } else { (whole(B32, address & !3) >> bit_position(address)).resize(ty) }
    }

    /// Replaces a value with `change` of it, and gives the old one. A narrow value is changed within its word.
    pub fn update<'b>(self, ty: Type, address: Val<'b>, change: impl FnOnce(Val<'b>) -> Val<'b>) -> Val<'b> {
        let b = address.b;
        let (word_type, word_address, position) =
            if ty >= B32 { (ty, address, b.u32(0)) } else { (B32, address & !3, bit_position(address)) };
        let expected = b.var(self.read(word_type, word_address));
        b.repeat(|done| {
            let word = b.get(expected);
            let old = (word >> position).resize(ty);
            let replacement = word ^ (old ^ change(old)).resize(word_type) << position;
            let seen = self.apply(AtomicOp::CompareExchange, word_type, word_address, &[word, replacement]);
            b.set(expected, seen);
            b.jump_if(seen.eq(word), done);
        });
        (b.get(expected) >> position).resize(ty)
    }
}

fn bit_position(address: Val) -> Val {
    (address.resize(B32) & 3) << 3
}

/// No atomic is wider than 64 bits, but devices move an aligned 128 in one piece, which CUB's scans rely on. Fences
/// take such an access past the caches.
const WIDE: Access = Access { space: Space::Global, count: 2, volatile: true };

impl Order {
    fn fence_if(self, b: &Builder, is_needed: bool) {
        if is_needed {
            b.effect(Op::Fence(if self.0.space == Space::Shared { Scope::Block } else { self.0.scope }));
        }
    }
}

pub fn load(order: Order, ty: Type, count: usize, address: Val) -> Vals {
    let (b, bytes, space) = (address.b, u64::from(ty.bytes()) * count as u64, order.0.space);
    let words: Vals = if bytes <= 8 {
        [order.read(Type::holding(8 * bytes as u32), address)][..].into()
    } else {
        order.fence_if(b, true);
        let words =
            (0..bytes / 16).flat_map(|index| b.load_vector(Access { space, ..WIDE }, B64, address + 16 * index));
        let words = words.collect();
        order.fence_if(b, order.0.acquire);
        words
    };
    words.iter().flat_map(|word| (0..word.ty.bytes() / ty.bytes()).map(|index| word.part(ty, index))).collect()
}

pub fn store<'b>(order: Order, address: Val<'b>, values: &[Val<'b>]) {
    let (b, space) = (address.b, order.0.space);
    let words: Vals = values.chunks(8 / values[0].ty.bytes() as usize).map(Val::pack).collect();
    if let [word] = words[..]
        && word.ty >= B32
    {
        Order(Atomic { acquire: false, ..order.0 }).apply(AtomicOp::Store, word.ty, address, &[word]);
        return;
    }
    order.fence_if(b, order.0.release);
    for (piece, index) in words.chunks(WIDE.count.into()).zip(0..) {
        b.store_vector(Access { space, count: piece.len() as u8, volatile: true }, address + 16 * index, piece);
    }
    order.fence_if(b, words.len() > 1);
}

/// `atom` and `red`, whose address is operand number `first`. Gives the old values.
fn modify<'b>(i: &Ins<'b>, first: usize) -> Result<Vals<'b>> {
    let (ty, (space, address)) = (i.ty(), i.address(first)?);
    let order = Order::of(i, space);
    let operands = i.read_vector(first + 1, ty, i.vector_length())?;
    let at = |index: u64| address + index * u64::from(ty.bytes());
    if i.has("cas") {
        let (expected, replacement) = (operands[0], i.src(first + 2)?);
        let old = match ty.ir() {
            B16 => order.update(B16, address, |old| old.unless(old.eq(expected), replacement)),
            ty => order.apply(AtomicOp::CompareExchange, ty, address, &[expected, replacement]),
        };
        return Ok([old][..].into());
    }
    let one = if ty.is_float() { modify_float } else { modify_integer };
    operands.iter().zip(0..).map(|(&operand, index)| one(i, order, at(index), operand)).collect()
}

/// No device has 128-bit atomics, so they all take one lock.
fn exchange_wide(i: &Ins) -> Result<()> {
    let (b, (space, address), compares) = (i.b, i.address(1)?, i.require(&[("cas", true), ("exch", false)])?);
    let (expected, replacement) = (i.read_vector(2, i.ty(), 1)?, i.read_vector(2 + usize::from(compares), i.ty(), 1)?);
    let (order, locking) = (Order::of(i, space), Order::new(Space::Global, Scope::Device, true, true));
    let lock = b.buffer(crate::Buffer::Services) + std::mem::offset_of!(crate::abi::services::Header, lock) as u64;
    b.repeat(|held| b.jump_if(locking.apply(AtomicOp::Exchange, B32, lock, &[b.u32(1)]).eq(0), held));
    let old = load(order, B64, 2, address);
    b.when((old[0].eq(expected[0]) & old[1].eq(expected[1])) | u64::from(!compares), || {
        store(order, address, &replacement)
    });
    locking.apply(AtomicOp::Exchange, B32, lock, &[b.u32(0)]);
    i.write_vector(0, i.ty(), &old)
}

fn modify_integer<'b>(i: &Ins<'b>, order: Order, address: Val<'b>, operand: Val<'b>) -> Result<Val<'b>> {
    use {AtomicOp::Integer, Binary::*};
    let (min, max) = super::integer::by_sign(i, (MinS, MaxS), (MinU, MaxU));
    Ok(match () {
        _ if operand.ty == B16 => return Err(i.refused()),
        _ if i.has("inc") => order.update(operand.ty, address, |old| old.lt_u(operand).select(old + 1, 0)),
        _ if i.has("dec") => {
            order.update(operand.ty, address, |old| (old - 1).min_u(operand).unless(old.gt_u(operand), operand))
        }
        _ => {
            let op = i.require(&[
                ("add", Integer(Add)),
                ("and", Integer(And)),
                ("or", Integer(Or)),
                ("xor", Integer(Xor)),
                ("min", Integer(min)),
                ("max", Integer(max)),
                ("exch", AtomicOp::Exchange),
            ])?;
            order.apply(op, operand.ty, address, &[operand])
        }
    })
}

fn modify_float<'b>(i: &Ins<'b>, order: Order, address: Val<'b>, operand: Val<'b>) -> Result<Val<'b>> {
    let (ty, element) = (i.ty(), i.ty().element());
    let op = i.require(&[("add", Float::Add), ("min", Float::Min), ("max", Float::Max)])?;
    if ty == Scalar::F32 && op == Float::Add {
        return Ok(add_f32(i, order, address, operand));
    }
    let combine = |a: Val<'b>, b: Val<'b>| match op {
        Float::Add if element.class == Class::Float => a.fadd(b),
        Float::Add => narrow(rounding::sum(widen(a, element), widen(b, element)).value, element, Rounding::Nearest),
        _ => narrow(widen(a, element).float_binary(op, widen(b, element)), element, Rounding::Nearest),
    };
    Ok(order.update(ty.ir(), address, |old| match ty.paired {
        true => Val::pack(&[0, 1].map(|half| combine(old.part(B16, half), operand.part(B16, half)))),
        false => combine(old, operand),
    }))
}

/// In global memory this flushes subnormals, which the device's own atomic does not.
fn add_f32<'b>(i: &Ins<'b>, order: Order, address: Val<'b>, operand: Val<'b>) -> Val<'b> {
    let b = i.b;
    let keeps_subnormals = match order.0.space {
        Space::Generic => lies_in(address, Space::Shared),
        space => b.bool(space == Space::Shared),
    };
    let flush = |value: Val<'b>| value.flush().unless(keeps_subnormals, value);
    // An operand this large absorbs any subnormal, and cannot cancel down to one.
    let is_safe = (keeps_subnormals | operand.fabs().fgt(2f64.powi(-100))) & u64::from(i.target().atomic_float_add);
    b.choose(
        is_safe,
        || order.apply(AtomicOp::FloatAdd, B32, address, &[operand]),
        || order.update(B32, address, |old| flush(flush(old).fadd(flush(operand)))),
    )
}
