//! Operations across the threads of a warp.

use super::bits::trailing_zeros;
use super::integer::by_sign;
use super::operands::Vals;
use super::prelude::*;
use crate::ir::Warp;

pub const OPCODES: &[Opcode] = &[
    op("shfl", 4..=5, "b32", "sync up down bfly idx", shuffle),
    op("vote", 2..=3, "pred b32", "sync all any uni ballot", vote),
    op("match", 3..=3, "b32 b64", "sync any all", match_values),
    op("redux", 3..=3, "b32 u32 s32", "sync add min max and or xor", reduce),
    op("activemask", 1..=1, "b32", "", |i| i.set(i.b.op(Op::ActiveLanes, B32, &[]))),
    op("elect", 2..=2, "", "sync", elect),
];

/// The last operand. The forms from before `.sync` act on whichever lanes are there.
fn member_mask<'b>(i: &Ins<'b>) -> Result<Val<'b>> {
    if i.has("sync") { i.src_u32(i.operands.len() - 1) } else { Ok(i.b.op(Op::ActiveLanes, B32, &[])) }
}

fn members_with<'b>(mask: Val<'b>, predicate: Val<'b>) -> Val<'b> {
    mask.b.ballot(mask, predicate) & mask
}

/// The members that have not exited.
fn present(mask: Val) -> Val {
    members_with(mask, mask.b.bool(true))
}

/// The value that another lane has, of any width.
pub fn exchange<'b>(mask: Val<'b>, value: Val<'b>, lane: Val<'b>) -> Val<'b> {
    let words: Vals =
        (0..value.ty.bits().div_ceil(32)).map(|word| mask.b.shuffle(mask, value.part(B32, word), lane)).collect();
    Val::pack(&words).resize(value.ty)
}

fn shuffle(i: &Ins) -> Result<()> {
    let ([value, amount, control], lane) = (i.sources()?, i.b.input(Input::Lane));
    let (amount, segment) = (amount & 31, (control >> 8) & 31);
    let (first, within) = (lane & segment, segment ^ 31);
    let limit = first | (control & within);
    let source = i.require(&[
        ("up", lane - amount),
        ("down", lane + amount),
        ("bfly", lane ^ amount),
        ("idx", first | (amount & within)),
    ])?;
    let in_range = if i.has("up") { limit.le_s(source) } else { source.le_u(limit) };
    let (destination, predicate) = i.pair(0)?;
    i.write(destination, i.b.shuffle(member_mask(i)?, value, in_range.select(source, lane)))?;
    i.write(predicate, in_range)
}

fn vote(i: &Ins) -> Result<()> {
    let (predicate, mask) = (i.src_as(1, Scalar::PRED)?, member_mask(i)?);
    let nobody = |predicate| members_with(mask, predicate).eq(0);
    i.set(match () {
        _ if i.has("all") => nobody(!predicate),
        _ if i.has("any") => !nobody(predicate),
        _ if i.has("uni") => nobody(predicate) | nobody(!predicate),
        _ => members_with(mask, predicate),
    })
}

/// Folds the values of all members, one lane at a time. Members may be any lanes, and two sets may do this at once.
fn fold_members<'b>(
    mask: Val<'b>,
    value: Val<'b>,
    initial: Val<'b>,
    step: impl Fn(Val<'b>, Val<'b>, Val<'b>) -> Val<'b>,
) -> Val<'b> {
    let (b, members) = (mask.b, present(mask));
    let total = b.var(initial);
    b.count(b.u32(32), |lane| {
        let (theirs, so_far) = (exchange(mask, value, lane), b.get(total));
        b.set(total, (members >> lane).has(1).select(step(so_far, theirs, lane), so_far));
    });
    b.get(total)
}

fn match_values(i: &Ins) -> Result<()> {
    let (value, mask) = (i.src(1)?, member_mask(i)?);
    if i.has("any") {
        return i.set(fold_members(mask, value, mask.like(0), |found, theirs, lane| {
            found | theirs.eq(value).resize(B32) << lane
        }));
    }
    let members = present(mask);
    let all_equal = members_with(mask, exchange(mask, value, trailing_zeros(members)).ne(value)).eq(0);
    let (destination, predicate) = i.pair(0)?;
    i.write(destination, all_equal.select(members, 0))?;
    i.write(predicate, all_equal)
}

fn reduce(i: &Ins) -> Result<()> {
    let (b, value, mask) = (i.b, i.src(1)?, member_mask(i)?);
    let (min, max) = by_sign(i, (Binary::MinS, Binary::MaxS), (Binary::MinU, Binary::MaxU));
    let op = i.require(&[
        ("add", Binary::Add),
        ("min", min),
        ("max", max),
        ("and", Binary::And),
        ("or", Binary::Or),
        ("xor", Binary::Xor),
    ])?;
    let neutral = if matches!(op, Binary::Add | Binary::Xor) { value.like(0) } else { value };
    i.set(b.choose(
        mask.eq(u64::MAX),
        || b.op(Op::Warp(Warp::Reduce(op)), B32, &[mask, value]),
        || fold_members(mask, value, neutral, |total, theirs, _| total.binary(op, theirs)),
    ))
}

fn elect(i: &Ins) -> Result<()> {
    let (leader, (destination, predicate)) = (trailing_zeros(present(member_mask(i)?)), i.pair(0)?);
    i.write(destination, leader)?;
    i.write(predicate, leader.eq(i.b.input(Input::Lane)))
}
