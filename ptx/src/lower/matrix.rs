//! Matrix instructions, in portable form: lanes fetch the rows and columns they need by shuffles.
//!
//! Every fragment is a grid of tiles of eight rows. Lane `4 * r + t` holds part `t` of row `r` of each tile: one
//! register of an input, or two elements of an accumulator. B is held transposed.

use super::narrow::{narrow, widen};
use super::operands::Vals;
use super::prelude::*;
use super::rounding;
use super::sparse::Pattern;
use super::warp::exchange;
use crate::{Argument, WorkItems};
use std::ops::Range;

const MMA_TYPES: &str = "f16 bf16 tf32 f32 f64 e4m3 e5m2 s32 s8 u8 s4 u4 b1";
const MOVE: &str = "sync aligned m8n8 x1 x2 x4 trans shared shared::cta";

pub const OPCODES: &[Opcode] = &[
    op(
        "mma",
        4..=6,
        MMA_TYPES,
        "sp sp::ordered_metadata sync aligned row col satfinite xor and popc rn rz rm rp m8n8k4 m8n8k16 m8n8k32 m8n8k128 \
         m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 m16n8k256",
        multiply,
    ),
    op(
        "wmma",
        2..=4,
        MMA_TYPES,
        "load store mma a b c d sync aligned row col global shared shared::cta satfinite xor and popc rn rz rm rp \
         m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128",
        |i| if i.has("mma") { multiply(i) } else { transfer_fragment(i) },
    ),
    op("ldmatrix", 2..=2, "b16", MOVE, load_tiles),
    op("stmatrix", 2..=2, "b16", MOVE, store_tiles),
    op("movmatrix", 2..=2, "b16", "sync aligned m8n8 trans", |i| i.set(transpose(i.src_u32(1)?))),
];

/// M, N and K.
fn shape(i: &Ins) -> Result<[usize; 3]> {
    let sizes = |word: &&str| {
        word.strip_prefix('m')?
            .split(['n', 'k'])
            .map(|size| size.parse().ok())
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    };
    i.mnemonic.modifiers.iter().find_map(sizes).ok_or_else(|| invalid!("`{}` needs a shape", i.name()))
}

/// The lane's row in a tile, and its part of that row.
fn place(b: &Builder) -> (Val<'_>, Val<'_>) {
    let lane = b.input(Input::Lane);
    (lane >> 2, lane & 3)
}

fn from_lane<'b>(value: Val<'b>, lane: Val<'b>) -> Val<'b> {
    exchange(value.b.all_lanes(), value, lane)
}

fn register_type(element: Scalar) -> Scalar {
    if element.bits() == 64 { Scalar::B64 } else { Scalar::B32 }
}

fn per_register(element: Scalar) -> usize {
    (register_type(element).bits() / element.bits()) as usize
}

fn fragment<'b>(i: &Ins<'b>, index: usize, element: Scalar, least: usize) -> Result<Vals<'b>> {
    let registers = i.read_all(&i.elements(i.operand(index)?), register_type(element))?;
    if registers.len() < least { Err(invalid!("operand {} needs {least} registers", index + 1)) } else { Ok(registers) }
}

fn accumulators<'b>(i: &Ins<'b>, index: usize, ty: Scalar, count: usize) -> Result<Vec<Val<'b>>> {
    let per_register = per_register(ty);
    let registers = fragment(i, index, ty, count / per_register)?;
    Ok((0..count).map(|n| registers[n / per_register].part(ty.ir(), (n % per_register) as u32)).collect())
}

/// A fragment with more registers than values repeats them.
fn write_fragment<'b>(i: &Ins<'b>, values: &[Val<'b>]) -> Result<()> {
    let registers = values.chunks(4usize.div_ceil(values[0].ty.bytes() as usize)).map(Val::pack).collect::<Vec<_>>();
    i.elements(i.operands[0])
        .iter()
        .zip(registers.iter().cycle())
        .try_for_each(|(&operand, &value)| i.write(operand, value))
}

/// The elements of a register, in the type that they are multiplied in. Single bits stay together.
fn unpack(register: Val, ty: Scalar) -> Vec<Val> {
    let bits = u64::from(ty.bits());
    let element = |index: u64| match ty.class {
        Class::Signed => (register << (32 - bits * (index + 1))).sar(32 - bits),
        Class::Unsigned => (register >> (bits * index)) & ((1 << bits) - 1),
        Class::Tf32 => register & !0x1fff,
        _ => widen(register.part(ty.ir(), index as u32), ty),
    };
    if bits == 1 { vec![register] } else { (0..per_register(ty) as u64).map(element).collect() }
}

fn multiply<'b>(i: &Ins<'b>) -> Result<()> {
    let [m, n, k] = shape(i)?;
    let [d_type, a_type, b_type, c_type] = match i.mnemonic.types[..] {
        [d, c] => [d, Scalar::F16, Scalar::F16, c],
        _ => i.types()?,
    };
    let is_accumulator = |ty: Scalar| [Scalar::F16, Scalar::F32, Scalar::F64, Scalar::S32].contains(&ty);
    let computed_in = |ty: Scalar| (ty.is_float(), ty.bits() == 64);
    if a_type.bits() != b_type.bits()
        || !is_accumulator(d_type)
        || !is_accumulator(c_type)
        || a_type == Scalar::S32
        || [b_type, c_type, d_type].iter().any(|&ty| computed_in(ty) != computed_in(a_type))
    {
        return Err(i.refused());
    }
    let widen_sum = |sum| if c_type.is_float() { widen(sum, c_type) } else { sum };
    let sums = match k / (4 * per_register(a_type)) {
        0 if a_type == Scalar::F16 && (m, n, k) == (8, 8, 4) => multiply_quad_pairs(i, c_type, d_type)?,
        0 => return Err(i.refused()),
        depth => {
            let (rows, columns, (row, part)) = (m / 8, n / 8, place(i.b));
            let is_sparse = i.has("sp") || i.has("sp::ordered_metadata");
            let a_depth = if is_sparse { depth / 2 } else { depth };
            let (a, b) = (fragment(i, 1, a_type, rows * a_depth)?, fragment(i, 2, b_type, columns * depth)?);
            let patterns = is_sparse.then(|| Pattern::of_rows(i, a_type, [m, a_depth])).transpose()?;
            // Adds the products of these steps and parts along K.
            let advance = |sums: Vec<Val<'b>>, steps: [Range<usize>; 2], parts: &[Val<'b>]| -> Vec<Val<'b>> {
                let gather = |registers: Vec<Val<'b>>, row: Val<'b>, ty| -> Vec<Val<'b>> {
                    let of_register = |register| {
                        parts.iter().flat_map(move |&part| unpack(from_lane(register, (row << 2) + part), ty))
                    };
                    registers.into_iter().flat_map(of_register).collect()
                };
                let a_row = |tile| gather(steps[0].clone().map(|step| a[tile + rows * step]).collect(), row, a_type);
                let b_column = |column: usize| {
                    gather(b[column / 2 * depth..][steps[1].clone()].to_vec(), (part << 1) + column as u64 % 2, b_type)
                };
                let (a_rows, b_columns) =
                    (Vec::from_iter((0..rows).map(a_row)), Vec::from_iter((0..2 * columns).map(b_column)));
                let add = |(index, sum): (usize, Val<'b>)| {
                    let (tile, column) = (index / 2 % rows, &b_columns[index / 2 / rows * 2 + index % 2]);
                    let kept = patterns.as_ref().map(|patterns| patterns[tile].select(column));
                    dot(i, sum, &a_rows[tile], kept.as_ref().unwrap_or(column), a_type)
                };
                sums.into_iter().enumerate().map(add).collect()
            };
            let sums = accumulators(i, 3, c_type, 2 * rows * columns)?.into_iter().map(widen_sum);
            // All of K at once is more than a GPU's registers hold.
            if is_sparse || i.has("satfinite") || i.target().work_items == WorkItems::Looped {
                advance(sums.collect(), [0..a_depth, 0..depth], &[0, 1, 2, 3].map(|part| i.b.u32(part)))
            } else {
                let totals = Vec::from_iter(sums.map(|sum| i.b.var(sum)));
                let so_far = || totals.iter().map(|&total| i.b.get(total)).collect();
                for step in 0..depth {
                    // The count is hidden, or the back end would unroll the loop.
                    i.b.count(i.b.argument(Argument::Zero) + 4, |part| {
                        let sums = advance(so_far(), [step..step + 1, step..step + 1], &[part]);
                        totals.iter().zip(sums).for_each(|(&total, sum)| i.b.set(total, sum));
                    });
                }
                so_far()
            }
        }
    };
    let narrow_sum = |sum| if d_type.is_float() { narrow(sum, d_type, Rounding::Nearest) } else { sum };
    write_fragment(i, &sums.into_iter().map(narrow_sum).collect::<Vec<_>>())
}

fn dot<'b>(i: &Ins, sum: Val<'b>, row: &[Val<'b>], column: &[Val<'b>], ty: Scalar) -> Val<'b> {
    let pairs = row.iter().copied().zip(column.iter().copied());
    if ty.is_float() {
        let directed = i.pick(&[("rz", Rounding::Zero), ("rm", Rounding::Down), ("rp", Rounding::Up)]);
        let step = |sum, (a, b): (Val<'b>, Val<'b>)| match directed {
            Some(direction) => rounding::fused(a, b, sum).round(direction),
            None => a.fma(b, sum),
        };
        return pairs.fold(sum, step);
    }
    let product = |(a, b): (Val<'b>, Val<'b>)| match ty.bits() {
        1 => if i.has("xor") { a ^ b } else { a & b }.unary(Unary::CountOnes),
        _ => a * b,
    };
    let products = pairs.map(product).fold(sum.like(0), |total, product| total + product);
    if i.has("satfinite") { super::integer::saturated(Binary::Add, sum, products) } else { sum + products }
}

/// `m8n8k4` on f16 is four products, each on two quads of lanes that lie sixteen apart.
fn multiply_quad_pairs<'b>(i: &Ins<'b>, c_type: Scalar, d_type: Scalar) -> Result<Vec<Val<'b>>> {
    let lane = i.b.input(Input::Lane);
    let layouts: Vec<_> = i.mnemonic.modifiers.iter().filter(|word| matches!(**word, "row" | "col")).collect();
    let (a, b) = (Val::pack(&fragment(i, 1, Scalar::F16, 2)?[..2]), Val::pack(&fragment(i, 2, Scalar::F16, 2)?[..2]));
    let holder = |upper: Val<'b>, within: Val<'b>| (lane & 12) | (upper & 4) << 2 | (within & 3);
    let pick = |values: Val<'b>, index: Val<'b>| (values >> ((index & 3) << 4)).resize(B16).to_float(B32);
    let element = |values, outer: Val<'b>, k: Val<'b>, k_is_in_registers: bool| match k_is_in_registers {
        true => pick(from_lane(values, holder(outer, outer)), k),
        false => pick(from_lane(values, holder(outer, k)), outer),
    };
    let position = |ty: Scalar, index: u64| match ty.bits() {
        16 => ((lane & 3) | (lane & 16) >> 2, lane.like(index)),
        _ => ((lane & 1) | (lane & 16) >> 2 | (index & 2), (lane & 2) | (index & 5)),
    };
    let c = accumulators(i, 3, c_type, 8)?;
    let result = |index: u64| {
        let (row, column) = position(d_type, index);
        let own = if c_type == d_type {
            widen(c[index as usize], c_type)
        } else {
            // An f16 accumulator holds a whole row in each lane.
            let halves = [&c[..4], &c[4..]].map(|half| from_lane(Val::pack(half), holder(row, row)));
            pick(column.has(4).select(halves[1], halves[0]), column)
        };
        (0..4).fold(own, |sum, k| {
            let k = lane.like(k);
            element(a, row, k, *layouts[0] == "row").fma(element(b, column, k, *layouts[1] == "col"), sum)
        })
    };
    if layouts.len() != 2 || c_type.bits() > d_type.bits() {
        Err(i.refused())
    } else {
        Ok((0..8).map(result).collect())
    }
}

/// `wmma.load` and `wmma.store`.
fn transfer_fragment<'b>(i: &Ins<'b>) -> Result<()> {
    let (b, ty, [m, n, k], (row, part)) = (i.b, i.ty(), shape(i)?, place(i.b));
    let (space, base) = i.address(usize::from(i.has("load")))?;
    let is_input = i.has("a") || i.has("b");
    // As the fragment holds it: B transposed.
    let (height, width) = i.require(&[("a", (m, k)), ("b", (n, k)), ("c", (m, n)), ("d", (m, n))])?;
    let along_rows = i.require(&[("row", true), ("col", false)])? != i.has("b");
    let stride =
        if i.operands.len() > 2 { i.src_u32(2)? } else { b.u32(if along_rows { width } else { height } as u32) };
    let run = if is_input { per_register(ty) } else { 2 };
    let (tile_rows, tile_columns) = (height / 8, width / (4 * run));
    // Narrow elements that lie along the rows, as those under a byte always do, move a register at a time.
    let (unit, step) = if is_input && along_rows && ty.bits() < 32 { (B32, run) } else { (ty.ir(), 1) };
    if tile_columns == 0 || (ty.bits() < 8 && !along_rows) {
        return Err(i.refused());
    }
    let bytes_to = |y: Val<'b>, x: Val<'b>| {
        let index = if along_rows { y * stride + x } else { x * stride + y }.resize(base.ty);
        if ty.bits() < 8 { index / u64::from(8 / ty.bits()) } else { index * u64::from(ty.bytes()) }
    };
    let first = base + bytes_to(row, part * run as u64);
    let addresses = (0..tile_rows * tile_columns).flat_map(|tile| {
        let (down, across) =
            if i.has("b") { (tile / tile_columns, tile % tile_columns) } else { (tile % tile_rows, tile / tile_rows) };
        (0..run)
            .step_by(step)
            .map(move |offset| first + bytes_to(b.u32(8 * down as u32), b.u32((4 * run * across + offset) as u32)))
    });
    warp_sync(b);
    if i.has("load") {
        return write_fragment(i, &addresses.map(|address| b.load(space, unit, address)).collect::<Vec<_>>());
    }
    addresses.zip(accumulators(i, 1, ty, m * n / 32)?).for_each(|(address, value)| b.store(space, address, value));
    warp_sync(b);
    Ok(())
}

fn warp_sync(b: &Builder) {
    b.op(Op::Warp(crate::ir::Warp::Sync), Type::Void, &[b.all_lanes()]);
}

fn transpose(tile: Val) -> Val {
    let (row, part) = place(tile.b);
    Val::pack(
        &[0, 4].map(|next_row| (from_lane(tile, (part << 3) + next_row + (row >> 1)) >> ((row & 1) << 4)).resize(B16)),
    )
}

/// For each tile, the address of this lane's word. Each row's address is given by one lane.
fn tile_addresses<'b>(i: &Ins<'b>, index: usize) -> Result<Vals<'b>> {
    let ((_, given), (row, part)) = (i.address(index)?, place(i.b));
    let count = i.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    // A generic address here is always a shared one.
    let given = given.resize(B32);
    warp_sync(i.b);
    Ok((0..count).map(|tile| from_lane(given, row + 8 * tile) + (part << 2)).collect())
}

fn oriented<'b>(i: &Ins, tile: Val<'b>) -> Val<'b> {
    if i.has("trans") { transpose(tile) } else { tile }
}

fn load_tiles(i: &Ins) -> Result<()> {
    let addresses = tile_addresses(i, 1)?;
    i.write_vector(
        0,
        Scalar::B32,
        &addresses.iter().map(|&address| oriented(i, i.b.load(Space::Shared, B32, address))).collect::<Vals>(),
    )
}

fn store_tiles(i: &Ins) -> Result<()> {
    let addresses = tile_addresses(i, 0)?;
    for (&address, &tile) in addresses.iter().zip(&i.read_vector(1, Scalar::B32, addresses.len())?) {
        i.b.store(Space::Shared, address, oriented(i, tile));
    }
    warp_sync(i.b);
    Ok(())
}
