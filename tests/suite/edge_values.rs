//! Single instructions on the values where translations go wrong.

use tests::context;

const BLOCK: u32 = 32;

/// Runs `code` once for each row. The row's first values arrive in `%a`, `%b` and `%c`, and its last is the expected
/// `%d`. `bits` gives the width of `%d`, then of each input.
#[track_caller]
fn check<const N: usize>(code: &str, bits: [u32; N], rows: &[[u64; N]]) {
    let inputs = ["a", "b", "c"].iter().zip(&bits[1..]).enumerate();
    let loads: String = inputs
        .map(|(index, (name, bits))| {
            format!(".reg .b{bits} %{name}; ld.global.b{bits} %{name}, [%row+{}];\n", 8 * index)
        })
        .collect();
    let ptx = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry probe(.param .u64 rows) {{
            .reg .b64 %row; .reg .b32 %t, %block; .reg .pred %beyond; .reg .b{width} %d;
            ld.param.u64 %row, [rows]; mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x; mad.lo.u32 %t, %block, {BLOCK}, %t;
            setp.ge.u32 %beyond, %t, {count}; @%beyond ret; mad.wide.u32 %row, %t, {stride}, %row;
            {loads}{code};
            st.global.b{width} [%row+{result}], %d;
            ret;
        }}",
        count = rows.len(),
        width = bits[0],
        stride = 8 * N,
        result = 8 * (N - 1),
    );
    let context = context();
    let blanked: Vec<u64> = rows.iter().flat_map(|row| row[..N - 1].iter().copied().chain([0])).collect();
    let (module, table) = (context.load(&ptx).unwrap(), context.upload(&blanked).unwrap());
    // SAFETY: each thread stays in its row.
    unsafe {
        module
            .kernel("probe")
            .unwrap()
            .launch([(rows.len() as u32).div_ceil(BLOCK), 1, 1], [BLOCK, 1, 1], &[&table])
            .unwrap()
    };
    for (got, want) in table.read().unwrap().chunks(N).zip(rows) {
        assert!(got == want, "{code} on {:x?} gives {:#x}, not {:#x}", &want[..N - 1], got[N - 1], want[N - 1]);
    }
}

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

/// Two's complement in `bits` bits.
fn signed(value: i64, bits: u32) -> u64 {
    value as u64 & u64::MAX >> (64 - bits)
}

#[test]
fn integer_neg_wraps_at_the_minimum() {
    for bits in [16, 32, 64] {
        let (minimum, minus_one) = (1 << (bits - 1), signed(-1, bits));
        let rows = [[0, 0], [1, minus_one], [minus_one, 1], [minimum, minimum], [minimum - 1, minimum + 1]];
        check(&format!("neg.s{bits} %d, %a"), [bits; 2], &rows);
    }
}

#[test]
fn a_test_for_zero_outlives_a_division_by_it() {
    for (ty, bits) in [("s32", 32), ("u32", 32), ("s64", 64), ("u16", 16)] {
        let code = format!(
            ".reg .pred %p; div.{ty} %d, %a, %b; setp.eq.{ty} %p, %b, 0; selp.{ty} %a, 7, 9, %p;
             setp.gt.{ty} %p, %b, 1; selp.{ty} %d, %d, %a, %p"
        );
        check(&code, [bits; 3], &[[12, 0, 7], [12, 1, 9], [12, 4, 3]]);
    }
}

#[test]
fn float_neg_flips_the_sign_bit() {
    for (bits, one, infinity) in [(16, 0x3c00, 0x7c00), (32, 0x3f80_0000, 0x7f80_0000), (64, 0x3ff << 52, 0x7ff << 52)]
    {
        let sign = 1 << (bits - 1);
        let rows = [0, sign, 1, sign | 1, one, infinity].map(|value| [value, value ^ sign]);
        check(&format!("neg.f{bits} %d, %a"), [bits; 2], &rows);
    }
    check("neg.f16x2 %d, %a", [32; 2], &[[0, 0x8000_8000], [0x8000_0000, 0x8000], [0x0001_bc00, 0x8001_3c00]]);
}

#[test]
fn float_neg_with_ftz_flushes_to_a_signed_zero() {
    check(
        "neg.ftz.f32 %d, %a",
        [32; 2],
        &[[0, 0x8000_0000], [1, 0x8000_0000], [0x807f_ffff, 0], [0x80_0000, 0x8080_0000]],
    );
    check("neg.ftz.f16 %d, %a", [16; 2], &[[0, 0x8000], [0x3ff, 0x8000], [0x8001, 0], [0x400, 0x8400]]);
    check("neg.ftz.f16x2 %d, %a", [32; 2], &[[0, 0x8000_8000], [0x0001_83ff, 0x8000_0000], [0x0400_0001, 0x8400_8000]]);
}

#[test]
fn shl_clamps_its_amount() {
    for bits in [16, 32, 64] {
        let (ones, width) = (signed(-1, bits), u64::from(bits));
        let mut rows = vec![[ones, 0, ones], [ones, 1, ones - 1], [ones, width - 1, 1 << (bits - 1)]];
        rows.extend([width, width + 1, 0x100, 0x1_0000, 0x8000_0001, 0xffff_ffff].map(|amount| [ones, amount, 0]));
        check(&format!("shl.b{bits} %d, %a, %b"), [bits, bits, 32], &rows);
        check(&format!("shl.b{bits} %d, %a, {bits}"), [bits; 2], &[[ones, 0]]);
    }
}

#[test]
fn fma_rounds_once_and_separate_roundings_stay_apart() {
    let (a, c) = (single(1.0 + 2f32.powi(-12)), single(-1.0 - 2f32.powi(-11)));
    check("fma.rn.f32 %d, %a, %b, %c", [32; 4], &[[a, a, c, single(2f32.powi(-24))]]);
    check("mul.rn.f32 %d, %a, %b; add.rn.f32 %d, %d, %c", [32; 4], &[[a, a, c, 0]]);
    let [a, c, d] = [1.0 + 2f64.powi(-27), -1.0 - 2f64.powi(-26), 2f64.powi(-54)].map(f64::to_bits);
    check("fma.rn.f64 %d, %a, %b, %c", [64; 4], &[[a, a, c, d]]);
    check("fma.rn.f16 %d, %a, %b, %c", [16; 4], &[[0x3c10, 0x3c10, 0xbc20, 0x0c00]]);
}

#[test]
fn fma_flushes_and_saturates() {
    let (smallest_normal, half, huge) = (0x80_0000, single(0.5), single(2f32.powi(100)));
    check("fma.rn.f32 %d, %a, %b, %c", [32; 4], &[[smallest_normal, half, 0, 0x40_0000]]);
    let negative_zero = single(-0.0);
    let rows = [[smallest_normal, half, 0, 0], [1, huge, 0, 0], [0x8080_0000, half, negative_zero, negative_zero]];
    check("fma.rn.ftz.f32 %d, %a, %b, %c", [32; 4], &rows);
    let rows = [[2.0, 3.0, 1.0, 1.0], [-2.0, 3.0, 1.0, 0.0], [0.5, 0.5, 0.25, 0.5], [f32::INFINITY, 0.0, 1.0, 0.0]];
    check("fma.rn.sat.f32 %d, %a, %b, %c", [32; 4], &rows.map(|row| row.map(single)));
}

#[test]
fn signed_rem_follows_the_dividend() {
    for bits in [16, 32, 64] {
        let minimum = i64::MIN >> (64 - bits);
        let rows = [[7, 3, 1], [-7, 3, -1], [7, -3, 1], [-7, -3, -1], [minimum, -1, 0], [minimum, 3, -2]];
        check(&format!("rem.s{bits} %d, %a, %b"), [bits; 3], &rows.map(|row| row.map(|value| signed(value, bits))));
    }
}

#[test]
fn narrow_signed_values_widen_with_their_sign() {
    for bits in [8, 16, 32] {
        let rows = [[signed(-1, bits), u64::MAX], [1, 1]];
        check(&format!("ld.global.s{bits} %d, [%row]"), [64; 2], &rows);
        check(&format!("cvt.s64.s{bits} %d, %a"), [64, 32], &rows);
    }
}

#[test]
fn conversions_and_additions_saturate() {
    check("cvt.rni.u16.f32 %d, %a", [16, 32], &[[single(65535.5), 65535], [single(-1.0), 0], [single(2.5), 2]]);
    check("add.sat.s32 %d, %a, %b", [32; 3], &[[0x8000_0000, 0xffff_ffff, 0x8000_0000], [0x7fff_ffff, 1, 0x7fff_ffff]]);
    check("cvt.sat.f32.f32 %d, %a", [32; 2], &[[1.5, 1.0], [f32::NAN, 0.0], [0.25, 0.25]].map(|row| row.map(single)));
}

#[test]
fn one_kernel_divides_with_and_without_ftz() {
    let code = ".reg .b32 %kept, %flushed; div.rn.f32 %kept, %a, %b; div.rn.ftz.f32 %flushed, %a, %b;
                mov.b64 %d, {%kept, %flushed}";
    check(code, [64, 32, 32], &[[0x80_0000, single(2.0), 0x40_0000]]);
}

#[test]
fn counts_of_64_bit_values_are_32_bit() {
    check("popc.b64 %d, %a; add.u32 %d, %d, 1", [32, 64], &[[u64::MAX, 65]]);
    check("clz.b64 %d, %a; add.u32 %d, %d, 1", [32, 64], &[[1, 64], [0, 65]]);
}

#[test]
fn max_ignores_nan_unless_told_not_to() {
    for (bits, nan) in [(16, 0x7fff), (32, 0x7fff_ffff)] {
        check(&format!("max.f{bits} %d, %a, %b"), [bits; 3], &[[0, nan, 0], [nan, 0, 0]]);
        let code =
            format!(".reg .pred %p; max.NaN.f{bits} %a, %a, %b; setp.nan.f{bits} %p, %a, %a; selp.b32 %d, 1, 0, %p");
        check(&code, [32, bits, bits], &[[0, nan, 1], [nan, 0, 1], [0, 0, 0]]);
    }
}

#[test]
fn predicates_negate_and_pointers_compare() {
    let code = ".reg .pred %p; setp.eq.u64 %p, %a, 0; not.pred %p, %p; selp.b32 %d, 1, 0, %p";
    check(code, [32, 64], &[[0, 0], [1 << 40, 1]]);
}

#[test]
fn ldu_loads_and_warp_sz_is_32() {
    check("ldu.global.u32 %d, [%row]; add.u32 %d, %d, WARP_SZ", [32; 2], &[[10, 42]]);
}

#[test]
fn an_integer_times_a_double_is_rounded_three_times() {
    let mut rng = fastrand::Rng::with_seed(1);
    // These lie on or beside the ties of each rounding.
    let ties = [0, 1, 1 << 9, 3 << 9, (1 << 9) + 1, 1 << 38, (1 << 38) + (1 << 9), (3 << 38) - (1 << 9), (1 << 62) - 1];
    let mut integers = Vec::from_iter(ties.map(|low| (1i64 << 62) + low));
    integers.extend([0, 1, -1, i64::MIN]);
    integers.extend((0..500).map(|_| rng.i64(..) >> rng.u32(..64)));
    for factor in [std::f64::consts::FRAC_PI_2 * 2f64.powi(-64), 1.0, 1.0 + f64::EPSILON, 2f64.powi(-74), -3.0, 1e30] {
        let rows: Vec<_> = integers.iter().map(|&x| [x as u64, single((x as f64 * factor) as f32)]).collect();
        let product =
            format!("cvt.rn.f64.s64 %a, %a; mul.f64 %a, %a, 0d{:016X}; cvt.rn.f32.f64 %d, %a", factor.to_bits());
        check(&product, [32, 64], &rows);
    }
}

#[test]
fn extrema_with_a_constant_order_zeros_and_pass_over_nan() {
    let values = [0.0, -0.0, f32::NAN, -2.5, 2.5].map(single);
    let rows = |results: [f32; 5]| Vec::from_iter(values.iter().zip(results).map(|(&a, d)| [a, single(d)]));
    check("max.f32 %d, %a, 0f00000000", [32; 2], &rows([0.0, 0.0, 0.0, 0.0, 2.5]));
    check("min.f32 %d, 0f00000000, %a", [32; 2], &rows([0.0, -0.0, 0.0, -2.5, 0.0]));
    check("max.f32 %d, %a, 0f80000000", [32; 2], &rows([0.0, -0.0, -0.0, -0.0, 2.5]));
    check("min.f32 %d, 0f3F800000, %a", [32; 2], &rows([0.0, -0.0, 1.0, -2.5, 1.0]));
}

#[test]
fn a_clamped_float_still_saturates_beyond_its_integer() {
    let values = [f32::NAN, -1e30, -0.7, 254.6, 1e30].map(single);
    let convert = |low: f32, high: f32, results: [u64; 5]| {
        let (low, high) = (low.to_bits(), high.to_bits());
        let code = format!("max.f32 %a, %a, 0f{low:08X}; min.f32 %a, %a, 0f{high:08X}; cvt.rni.u8.f32 %d, %a");
        check(&code, [32; 2], &Vec::from_iter(values.into_iter().zip(results).map(<[u64; 2]>::from)));
    };
    convert(0.0, 255.0, [0, 0, 0, 255, 255]);
    convert(2.0, 100.0, [2, 2, 2, 100, 100]);
    convert(-0.9, 255.9, [0, 0, 0, 255, 255]);
}

/// Floats of every exponent, with few bits set or many. Those with few make subnormal quotients tie.
fn awkward_floats() -> impl Iterator<Item = f32> {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(move || {
        let exponent =
            if random.bool() { random.u32(..256) } else { [0, 0, 1, 127, 128, 129, 254, 255][random.usize(..8)] };
        let fraction = if random.u8(..8) == 0 { u32::MAX } else { random.u32(..) } << random.u32(9..32) >> 9;
        f32::from_bits(
            random.u32(..2) << 31 | exponent << 23 | fraction >> if random.bool() { 0 } else { random.u32(..24) },
        )
    })
}

#[test]
fn division_and_roots_are_exact_over_the_whole_range() {
    let (mut floats, all_ones) = (awkward_floats(), f32::from_bits(0x3fff_ffff));
    let mut pairs =
        vec![[1.0, all_ones], [f32::MAX, 1.0], [f32::MAX, all_ones / 2.0], [f32::MIN_POSITIVE * all_ones, 2.0]];
    // Quotients that all but tie: the dividend is the nearest float to the divisor times a midpoint.
    for divisor in (1u64 << 23 | 1..1 << 24).step_by(1022) {
        let inverse =
            (0..5).fold(divisor, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(divisor.wrapping_mul(inverse))));
        for midpoint in [inverse, inverse.wrapping_neg()].map(|bits| bits % (1 << 24) + (1 << 24)) {
            pairs.push([((divisor * midpoint + 1) >> 24) as f32, divisor as f32]);
        }
    }
    pairs.extend((0..100_000).map(|_| [(); 2].map(|()| floats.next().unwrap())));
    let quotients = pairs.iter().map(|&[a, b]| [a, b, a / b]).filter(|row| !row[2].is_nan());
    check("div.rn.f32 %d, %a, %b", [32; 3], &Vec::from_iter(quotients.map(|row| row.map(single))));
    for (code, exact) in [("sqrt.rn.f32 %d, %a", f32::sqrt as fn(_) -> _), ("rcp.rn.f32 %d, %a", f32::recip)] {
        let rows = pairs.iter().map(|&[_, a]| [a, exact(a)]).filter(|row| !row[1].is_nan());
        check(code, [32; 2], &Vec::from_iter(rows.map(|row| row.map(single))));
    }
}
