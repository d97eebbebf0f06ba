//! Memory accesses that the compiler joins, masks or readdresses.

use fastrand::Rng;
use tests::context;

/// A kernel in which `%i` is the thread's number in the grid, and `%a`, `%b`, `%n` and `%far` are its parameters.
fn kernel(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64
        .visible .entry test(.param .u64 a, .param .u64 b, .param .u32 n, .param .u64 far) {{
            .reg .b64 %a, %b, %far, %from, %to, %v<16>; .reg .b32 %i, %n, %r<4>; .reg .pred %p;
            ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n]; ld.param.u64 %far, [far];
            mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %i, %tid.x; mad.lo.u32 %i, %r0, %r1, %i;
            {body}
        }}"
    )
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Of a field of the input, or else of the output.
    Load { field: usize, from_input: bool },
    /// Of the sum of all that has been loaded, and the step's number.
    Store { field: usize },
}

/// Mostly all the loads and then all the stores, as in a copy of a structure.
fn random_steps(rng: &mut Rng, fields: usize) -> Vec<Step> {
    let mut some = || (0..fields).filter(|_| rng.u32(..4) != 0).collect::<Vec<_>>();
    let (mut loads, mut stores) = (some(), some());
    [&mut loads, &mut stores].into_iter().for_each(|fields| rng.shuffle(fields));
    let loads = loads.into_iter().map(|field| Step::Load { field, from_input: true });
    let mut steps: Vec<_> = loads.chain(stores.into_iter().map(|field| Step::Store { field })).collect();
    for _ in 0..rng.usize(..3) {
        let field = rng.usize(..fields);
        let step = if rng.bool() { Step::Store { field } } else { Step::Load { field, from_input: false } };
        steps.insert(rng.usize(..=steps.len()), step);
    }
    steps
}

#[test]
fn fields_of_structures_move_for_exactly_the_threads_that_ask() {
    let context = context();
    for seed in 0..36 {
        let mut rng = Rng::with_seed(seed);
        let (bytes, fields, skips) = (1 << (seed % 4), 1 + seed as usize / 4, rng.bool());
        let (steps, size, n) = (random_steps(&mut rng, fields), bytes * fields, rng.u32(100..200));
        let mut body = format!(
            "setp.ge.u32 %p, %i, %n; @%p ret; mad.wide.u32 %from, %i, {size}, %a; mad.wide.u32 %to, %i, {size}, %b;
            rem.u32 %r0, %i, {}; setp.eq.u32 %p, %r0, 3; @%p ret; mov.b64 %v0, 0;",
            if skips { 5 } else { 1 }
        );
        body.extend(steps.iter().enumerate().map(|(number, step)| match *step {
            Step::Load { field, from_input } => {
                let place = if from_input { "%from" } else { "%to" };
                format!("ld.global.u{} %v1, [{place}+{}]; add.u64 %v0, %v0, %v1;", 8 * bytes, field * bytes)
            }
            Step::Store { field } => {
                format!("add.u64 %v1, %v0, {number}; st.global.u{} [%to+{}], %v1;", 8 * bytes, field * bytes)
            }
        }));

        let [input, mut want] = [(); 2].map(|()| (0..256 * size).map(|_| rng.u8(..)).collect::<Vec<_>>());
        let (a, b) = (context.upload(&input).unwrap(), context.upload(&want).unwrap());
        for thread in (0..n as usize).filter(|thread| !skips || thread % 5 != 3) {
            let (mut sum, place) =
                (0u64, |field: usize| thread * size + field * bytes..thread * size + (field + 1) * bytes);
            for (number, &step) in (0..).zip(&steps) {
                match step {
                    Step::Load { field, from_input } => {
                        let loaded = if from_input { &input } else { &want }[place(field)].iter().rev();
                        sum = sum.wrapping_add(loaded.fold(0, |value, &byte| value << 8 | u64::from(byte)));
                    }
                    Step::Store { field } => {
                        want[place(field)].copy_from_slice(&sum.wrapping_add(number).to_le_bytes()[..bytes])
                    }
                }
            }
        }
        let (module, block) = (context.load(&kernel(&body)).unwrap(), [16, 64, 100][rng.usize(..3)]);
        // SAFETY: the buffers hold a structure for each of the `n` threads.
        unsafe {
            module.kernel("test").unwrap().launch([n.div_ceil(block), 1, 1], [block, 1, 1], &[&a, &b, &n, &0u64])
        }
        .unwrap();
        assert!(b.read().unwrap() == want, "{fields} fields of {bytes} bytes, blocks of {block}: {steps:?}");
    }
}

/// Launches 64 threads for each of `arguments`, which gives `a`, `n` and `far` for the addresses of two tables. Gives
/// what the threads leave in `%r0`. Word `w` of the first table holds `w`, and of the second `w + 1,000,000`.
fn read_tables(body: &str, arguments: &[&dyn Fn(u64, u64) -> (u64, u32, u64)]) -> Vec<Vec<u32>> {
    let context = context();
    let [first, second] =
        [0, 1_000_000].map(|start| context.upload(&Vec::from_iter(start..start + (1u32 << 16))).unwrap());
    let module =
        context.load(&kernel(&format!("{body} mad.wide.u32 %to, %i, 4, %b; st.global.u32 [%to], %r0;"))).unwrap();
    let launch = |(a, n, far): (u64, u32, u64)| {
        let out = context.zeroed::<u32>(64).unwrap();
        // SAFETY: each test keeps its threads within the tables.
        unsafe { module.kernel("test").unwrap().launch([1; 3], [64, 1, 1], &[&a, &out, &n, &far]) }.unwrap();
        out.read().unwrap()
    };
    arguments.iter().map(|arguments| launch(arguments(first.address, second.address))).collect()
}

fn each(value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..64).map(value).collect()
}

#[test]
fn one_kernel_takes_whole_interior_and_shifted_pointers_in_turn() {
    let body = "add.u32 %r1, %i, %n; mad.wide.u32 %from, %r1, 4, %a; ld.global.u32 %r0, [%from];
        add.u32 %r1, %r1, 7; mad.wide.u32 %from, %r1, 4, %a; ld.global.u32 %r2, [%from+-4]; add.u32 %r0, %r0, %r2;";
    let shifted = |by: u32| move |table: u64, _| (table.wrapping_sub(4 * u64::from(by)), by + 5, 0);
    let (whole, interior) = (shifted(0), |table, _| (table + 12, 2, 0));
    let got = read_tables(body, &[&whole, &interior, &shifted(1 << 16), &shifted(3 << 30), &whole]);
    assert_eq!(got, vec![each(|i| 2 * (i + 5) + 6); 5]);
}

#[test]
fn indices_may_wrap_on_their_way_into_a_buffer() {
    let body = "add.u32 %r1, %i, %n; add.u32 %r2, %r1, %n; mad.wide.s32 %from, %r2, 4, %a; ld.global.u32 %r0, [%from];
        sub.u32 %r2, %r1, %n; mad.wide.u32 %from, %r2, 4, %a; ld.global.u32 %r2, [%from]; add.u32 %r0, %r0, %r2;
        mad.wide.u32 %from, %r1, 8, %a; mul.wide.u32 %v0, %n, 8; sub.u64 %from, %from, %v0;
        AGAIN: ld.global.u32 %r2, [%from]; add.u32 %r0, %r0, %r2; add.u64 %from, %from, 4096;
        setp.lt.u32 %p, %r2, 1024; @%p bra AGAIN;";
    let got = read_tables(body, &[&|table, _| (table, (1 << 31) + 9, 0)]);
    assert_eq!(got, [each(|i| (i + 18) + i + 2 * i + (2 * i + 1024))]);
}

#[test]
fn a_wide_offset_may_lead_to_another_allocation() {
    let body = "mad.wide.u32 %from, %i, 4, %a; ld.global.u32 %r0, [%from];
        mul.wide.u32 %v0, %n, 4; mad.lo.s64 %from, %far, %v0, %from; ld.global.u32 %r1, [%from]; add.u32 %r0, %r0, %r1;";
    let got = read_tables(body, &[&|first, second| (first, 1, (second.wrapping_sub(first) as i64 / 4) as u64)]);
    assert_eq!(got, [each(|i| 2 * i + 1_000_000)]);
}

#[test]
fn relaxed_accesses_of_128_bits_are_never_torn() {
    // Every block both writes equal halves and compares what it reads, so some do each at the same moment.
    let body = "mov.u32 %r2, 0; mov.u32 %r3, 0;
        AGAIN: mad.wide.u32 %v0, %i, %n, 1; mad.wide.u32 %v0, %r2, 1, %v0;
        st.relaxed.gpu.global.v2.u64 [%a], {%v0, %v0}; ld.relaxed.gpu.global.v2.u64 {%v1, %v2}, [%a];
        setp.ne.u64 %p, %v1, %v2; selp.u32 %r3, 1, %r3, %p;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p, %r2, %n; @%p bra AGAIN;
        red.global.or.b32 [%b], %r3;";
    let context = context();
    let (module, pair, torn) =
        (context.load(&kernel(body)).unwrap(), context.zeroed::<u64>(2).unwrap(), context.zeroed::<u32>(1).unwrap());
    // SAFETY: the kernel touches the start of each buffer.
    unsafe { module.kernel("test").unwrap().launch([256, 1, 1], [32, 1, 1], &[&pair, &torn, &500u32, &0u64]) }.unwrap();
    assert_eq!(torn.read().unwrap(), [0]);
    assert_ne!(pair.read().unwrap(), [0, 0]);
}

#[test]
fn a_store_through_a_loaded_pointer_is_seen_through_a_parameter() {
    let body = "mad.wide.u32 %from, %i, 16, %a; ld.global.u32 %r0, [%from+8];
        ld.global.u64 %to, [%from]; st.global.u32 [%to], %n;
        ld.global.u32 %r1, [%from+8]; add.u32 %r0, %r0, %r1; st.global.u32 [%from+8], %r0;";
    let context = context();
    let (module, pairs) = (context.load(&kernel(body)).unwrap(), context.zeroed::<[u64; 2]>(64).unwrap());
    let pointing_at_second = |second| Vec::from_iter((0..64).map(|i| [pairs.address + 16 * i + 8, second]));
    pairs.write(&pointing_at_second(1)).unwrap();
    // SAFETY: each thread stays in its pair.
    unsafe { module.kernel("test").unwrap().launch([1; 3], [64, 1, 1], &[&pairs, &pairs, &20u32, &0u64]) }.unwrap();
    assert_eq!(pairs.read().unwrap(), pointing_at_second(21));
}
