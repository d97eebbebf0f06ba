//! Small whole kernels, each for a fault that other CUDA translators or Intel's compilers have had.

mod waiting;

use anyhow::Result;
use tests::{Isolated, context, on_nvidia};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// A kernel `name(out)` in which `%out` is that pointer, `%t` is `%tid.x` and `%own` is the address of word `%t`.
fn kernel(name: &str, body: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 .ptr .align 1 out) {{
            .reg .b64 %out, %own, %d<4>; .reg .b32 %t, %r<16>; .reg .b16 %h; .reg .pred %p<2>;
            ld.param.u64 %out, [out]; cvta.to.global.u64 %out, %out;
            mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %out;
            {body}
            ret;
        }}\n"
    )
}

fn run_module(items: &str, name: &str, grid: [u32; 3], block: [u32; 3], words: usize) -> Result<Vec<u32>> {
    let context = context();
    let (module, out) = (context.load(&format!("{HEADER}{items}"))?, context.zeroed(words)?);
    let mut function = module.kernel(name)?;
    function.dynamic_shared_bytes = 64;
    // SAFETY: each test sizes the buffer for its kernel.
    unsafe { function.launch(grid, block, &[&out])? };
    out.read()
}

/// One word for each thread of a single block.
fn run(declarations: &str, body: &str, threads: u32) -> Vec<u32> {
    let items = format!("{declarations}\n{}", kernel("test", body));
    run_module(&items, "test", [1; 3], [threads, 1, 1], threads as usize).unwrap()
}

fn each(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}

#[test]
fn every_id_and_size_component_is_right() {
    let names =
        ["tid", "ctaid", "ntid", "nctaid"].map(|register| ["x", "y", "z"].map(|axis| format!("%{register}.{axis}")));
    let mut body: String = (0..).zip(names.as_flattened()).map(|(i, name)| format!("mov.u32 %r{i}, {name};")).collect();
    body += "mov.u32 %t, 0;";
    body.extend((0..6).rev().map(|i| format!("mad.lo.u32 %t, %t, %r{}, %r{i};", i + 6)));
    body += "mad.wide.u32 %own, %t, 48, %out;";
    body.extend((0..12).map(|i| format!("st.global.u32 [%own+{}], %r{i};", 4 * i)));

    let sizes = [5, 3, 2, 4, 7, 6];
    let threads: u32 = sizes.iter().product();
    let got = run_module(&kernel("ids", &body), "ids", [4, 7, 6], [5, 3, 2], 12 * threads as usize).unwrap();
    for (thread, row) in (0..).zip(got.chunks(12)) {
        let ids = (0..6).map(|axis| thread / sizes[..axis].iter().product::<u32>() % sizes[axis]);
        assert_eq!(row, ids.chain(sizes).collect::<Vec<_>>());
    }
}

#[test]
fn variables_without_an_initialiser_are_zero() {
    drop(context().upload(&[u32::MAX; 1 << 16]).unwrap());
    let body = "mov.u64 %d0, bare; mad.wide.u32 %d0, %t, 4, %d0; ld.global.u32 %r0, [%d0];
                mov.u64 %d1, partial; mad.wide.u32 %d1, %t, 4, %d1; ld.global.u32 %r1, [%d1];
                or.b32 %r0, %r0, %r1; st.global.u32 [%own], %r0;";
    let got = run(".global .u32 bare[256]; .global .u32 partial[256] = {7, 8};", body, 256);
    assert_eq!(got, each(256, |t| if t < 2 { 7 + t } else { 0 }));
}

#[test]
fn dynamic_shared_memory_takes_any_declared_type() {
    let body = "mov.u64 %d0, tile; mad.wide.u32 %d0, %t, 8, %d0; mov.b64 %d1, {%t, %t}; st.shared.u64 [%d0], %d1;
                bar.sync 0; ld.shared.u64 %d2, [tile+24]; mov.b64 {%r0, %r1}, %d2;
                add.u32 %r0, %r0, %r1; st.global.u32 [%own], %r0;";
    for element in ["b8", "b32"] {
        assert_eq!(run(&format!(".extern .shared .align 8 .{element} tile[];"), body, 8), [6; 8]);
    }
}

#[test]
fn a_barrier_orders_global_memory() {
    let body = "add.u32 %r0, %t, 100; st.global.u32 [%own], %r0; bar.sync 0;
                xor.b32 %r1, %t, 96; mad.wide.u32 %d0, %r1, 4, %out; ld.global.u32 %r0, [%d0]; bar.sync 0;
                st.global.u32 [%own], %r0;";
    assert_eq!(run("", body, 128), each(128, |t| (t ^ 96) + 100));
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_returned() {
    Isolated::default().run(|| {
        let body = "setp.ge.u32 %p0, %t, 40; @%p0 ret;
                    mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0; add.u32 %r2, %t, 1; st.shared.u32 [%r1], %r2;
                    bar.sync 0;
                    mad.lo.s32 %r1, %t, -4, %r0; ld.shared.u32 %r2, [%r1+156]; st.global.u32 [%own], %r2;";
        assert_eq!(run(".shared .u32 tile[40];", body, 128), each(128, |t| 40u32.saturating_sub(t)));
    });
}

#[test]
fn trap_ends_its_block_and_fails_the_launch() {
    Isolated::default().run(|| {
        let error = run_module(&kernel("test", "trap;"), "test", [1; 3], [1; 3], 1).unwrap_err();
        assert!(error.to_string().contains("CUDA_ERROR_LAUNCH_FAILED"), "{error}");
    });
}

#[test]
fn shuffles_keep_their_lanes_near_branches() {
    let body = "mov.u32 %r0, %ctaid.x; setp.ne.u32 %p0, %r0, 0; @%p0 ret;
                add.u32 %r1, %t, 50; shfl.sync.idx.b32 %r1, %r1, 1, 31, -1; st.global.u32 [%own], %r1;";
    assert_eq!(run_module(&kernel("test", body), "test", [2, 1, 1], [32, 1, 1], 32).unwrap(), [51; 32]);

    let body = "cvt.u16.u32 %h, %t; sub.u16 %h, %h, 9; cvt.u32.u16 %r0, %h; shfl.sync.bfly.b32 %r0, %r0, 3, 31, -1;
                cvt.u16.u32 %h, %r0; setp.lt.u32 %p0, %t, 20; @%p0 st.global.u16 [%own], %h;";
    assert_eq!(run("", body, 32), each(32, |t| if t < 20 { (t ^ 3).wrapping_sub(9) & 0xffff } else { 0 }));

    // Intel's CPU vectoriser starts its lanes at a lower bound that guards the whole kernel.
    let body = "setp.lt.u32 %p0, %t, 5; @%p0 ret; vote.sync.ballot.b32 %r0, !%p0, -1; st.global.u32 [%own], %r0;";
    assert_eq!(
        run("", body, 64),
        each(64, |t| if t < 5 {
            0
        } else if t < 32 {
            !31
        } else {
            !0
        })
    );
}

#[test]
fn one_thread_of_a_solid_block_can_be_picked() {
    let body = "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.y; mov.u32 %r2, %tid.z;
                setp.ne.s32 %p0, %r0, 2; setp.ne.s32 %p1, %t, 3; or.pred %p0, %p0, %p1;
                setp.ne.s32 %p1, %r1, 2; or.pred %p0, %p1, %p0; setp.ne.s32 %p1, %r2, 1; or.pred %p0, %p1, %p0;
                @%p0 ret; st.global.u32 [%out], 7;";
    assert_eq!(run_module(&kernel("test", body), "test", [3, 1, 1], [7, 5, 2], 1).unwrap(), [7]);
}

#[test]
fn a_wide_atomic_after_a_loop_of_shuffles_counts_once() {
    let body = "mov.u32 %r0, 0; mov.f64 %d0, 0d0000000000000000; cvt.rn.f64.u32 %d1, %t;
        AGAIN:  mov.b64 {%r1, %r2}, %d1; shfl.sync.idx.b32 %r1, %r1, %r0, 31, -1; shfl.sync.idx.b32 %r2, %r2, %r0, 31, -1;
                mov.b64 %d2, {%r1, %r2}; setp.eq.u32 %p0, %r0, %t; @%p0 bra NEXT;
                add.f64 %d2, %d2, 0d4000000000000000; rsqrt.approx.f64 %d2, %d2; setp.lt.f64 %p1, %d2, 0d3FF0000000000000;
                @%p1 add.f64 %d0, %d0, 0d3FF0000000000000;
        NEXT:   add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 32; @%p0 bra AGAIN;
                cvt.rzi.u64.f64 %d0, %d0; red.global.add.u64 [%out], %d0;";
    assert_eq!(run("", body, 32)[..2], [32 * 31, 0]);
}

#[test]
fn file_and_noreturn_directives_load() {
    let declarations = ".file 1 \"a b; {c}.cu\", 1700000000, 42\n.func stop() .noreturn { trap; }";
    let body = ".loc 1 3 5\nsetp.gt.u32 %p0, %t, 100; @%p0 call stop, (); st.global.u32 [%own], %t;";
    assert_eq!(run(declarations, body, 4), [0, 1, 2, 3]);
}

#[test]
fn a_scalar_load_into_a_pair_is_an_error_or_works() {
    let items = kernel(
        "test",
        "st.global.u64 [%out], 0x500000004; ld.global.b64 {%r0, %r1}, [%out]; st.global.u32 [%out], %r1;",
    );
    match run_module(&items, "test", [1; 3], [1; 3], 2) {
        Ok(words) => assert_eq!(words, [5, 5]),
        Err(error) => assert!(format!("{error:#}").contains("CUDA_ERROR_INVALID_PTX"), "{error:#}"),
    }
}

#[test]
fn an_unsupported_instruction_fails_only_its_kernel() {
    let outcome = Isolated::default().run(|| {
        let text = format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n{}{}",
            kernel("clustered", "mapa.shared::cluster.u32 %r0, %t, 0;"),
            kernel("plain", "st.global.u32 [%own], 9;")
        );
        let context = context();
        let (module, out) = (context.load(&text).unwrap(), context.zeroed::<u32>(1).unwrap());
        // SAFETY: one thread writes one word.
        let launch = |name| unsafe { module.kernel(name)?.launch([1; 3], [1; 3], &[&out]) };
        assert_eq!([launch("clustered").is_ok(), out.read().is_ok()], [on_nvidia(); 2]);
        launch("plain").unwrap();
        assert_eq!(out.read().unwrap(), [9]);
    });
    let names_all = ["clustered", "line 8", "mapa"].iter().all(|part| outcome.stderr.contains(part));
    assert!(names_all || on_nvidia(), "{outcome}");
}

/// These need a newer chip than any that the recordings come from, so the values follow the manual.
#[test]
fn a_masked_bulk_copy_follows_a_refused_request_for_another_block() {
    let body = "mov.u32 %r0, 0x44332211; st.shared.v4.u32 [cells], {%r0, %r0, %r0, %r0}; mbarrier.init.shared.b64 [cells+32], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [cells+32], 16;
        mbarrier.test_wait.parity.shared.b64 %p0, [cells+32], 0; @%p0 ret;
        clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [cells+16], [cells+32];
        again: mbarrier.try_wait.parity.shared.b64 %p0, [cells+32], 0; @!%p0 bra again;
        .reg .b128 %response; ld.shared.b128 %response, [cells+16];
        clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, %response; @%p0 ret;
        mov.u16 %h, 0x80f2; cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%out], [cells], 16, %h;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    if !on_nvidia() {
        let items = format!(".shared .align 16 .b8 cells[40];\n{}", kernel("test", body));
        assert_eq!(run_module(&items, "test", [1; 3], [1; 3], 4).unwrap(), [0x2200, 0x44332211, 0, 0x44000000]);
    }
}

#[test]
fn f64_in_one_kernel_leaves_the_others_alone() {
    let wide = "mov.s32 %r0, -7; add.s32 %r0, %r0, %t; cvt.rn.f64.s32 %d0, %r0; st.global.f64 [%out], %d0;";
    let items = kernel("wide", wide) + &kernel("narrow", "cvt.rn.f32.u32 %r0, %t; st.global.f32 [%own], %r0;");
    assert_eq!(run_module(&items, "narrow", [1; 3], [2, 1, 1], 2).unwrap(), [0, 1f32.to_bits()]);
    assert_eq!(run_module(&items, "wide", [1; 3], [1; 3], 2).unwrap(), [0, ((-7f64).to_bits() >> 32) as u32]);
}

#[test]
fn ptx_as_people_write_it_means_the_same() {
    let body =
        "/* a\n comment */ mov.u32\t%r0,0x10 ; // another }\n add.u32 %r0, %r0, 010U; st.u32.global [ %own + 0 ], %r0;";
    let items = kernel("test", body).replace('\n', "\r\n");
    assert_eq!(run_module(&items, "test", [1; 3], [1; 3], 1).unwrap(), [24]);
}

#[test]
fn the_oldest_supported_isa_runs() {
    let text = ".version 3.2\n.target sm_30\n.address_size 64
        .entry old(.param .u64 out) {
            .reg .u64 %d; .reg .f32 %f;
            ld.param.u64 %d, [out]; mov.f32 %f, 0f40000000; mad.rn.f32 %f, %f, %f, 1.5; st.global.f32 [%d], %f;
            exit;
        }";
    let context = context();
    let (module, out) = (context.load(text).unwrap(), context.zeroed::<f32>(1).unwrap());
    // SAFETY: one thread writes one word.
    unsafe { module.kernel("old").unwrap().launch([1; 3], [1; 3], &[&out]).unwrap() };
    assert_eq!(out.read().unwrap(), [5.5]);
}

#[test]
fn an_exit_behind_an_uneven_inner_loop_may_come_in_any_round_of_the_outer() {
    let body = "mov.u32 %r0, 0; mov.u32 %r1, 0; and.b32 %r3, %t, 3;
        OUTER: mov.u32 %r2, 0;
        INNER: add.u32 %r2, %r2, 1; add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r2, %r3; @%p0 bra INNER;
        setp.ge.u32 %p0, %t, 60; @%p0 ret;
        add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r1, 12; @%p0 bra OUTER;
        mov.u32 %r2, 0;
        AGAIN: bar.red.popc.u32 %r4, 0, !%p0; add.u32 %r0, %r0, %r4; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 2; @%p1 bra AGAIN;
        st.global.u32 [%own], %r0;";
    assert_eq!(run("", body, 64), each(64, |t| if t < 60 { 12 / (t % 4 + 1) + 120 } else { 0 }));
}

/// More shapes than get variants of their own.
#[test]
fn a_negated_float_stays_with_its_thread_across_a_barrier() {
    let negations = [
        "neg.f32 %r1, %r0;",
        "mul.f32 %r1, %r0, -1.0;",
        "xor.b32 %r1, %r0, 0x80000000;",
        "setp.eq.u32 %p0, %r3, 0; selp.f32 %r1, -1.0, 1.0, %p0; mul.f32 %r1, %r1, %r0;",
    ];
    let context = context();
    for negation in negations {
        let body = format!(
            "cvt.rn.f32.u32 %r0, %t; mov.u32 %r3, %ctaid.x; {negation}
            mov.u32 %r2, 0; mov.u32 %r4, %nctaid.x; cvt.rn.f32.u32 %r4, %r4; 
            AGAIN: bar.sync 0; fma.rn.f32 %r2, %r1, %r4, %r2;
            add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 3; @%p0 bra AGAIN;
            cvt.rzi.s32.f32 %r2, %r2; st.global.u32 [%own], %r2;"
        );
        let module = context.load(&format!("{HEADER}{}", kernel("test", &body))).unwrap();
        for threads in 40..50 {
            let out = context.zeroed::<u32>(threads as usize).unwrap();
            // SAFETY: each thread writes its own word.
            unsafe { module.kernel("test").unwrap().launch([1; 3], [threads, 1, 1], &[&out]).unwrap() };
            assert_eq!(out.read().unwrap(), each(threads, |t| (3 * t).wrapping_neg()), "{negation}");
        }
    }
}

#[test]
fn a_shuffle_from_a_computed_lane_can_steer_the_whole_warp() {
    let body = "shr.u32 %r0, %t, 5; shfl.sync.idx.b32 %r1, %t, %r0, 31, -1; mov.u32 %r2, 0;
        AGAIN: add.u32 %r2, %r2, 7; setp.lt.u32 %p0, %r2, %r1; @%p0 bra AGAIN; st.global.u32 [%own], %r2;";
    assert_eq!(run("", body, 96), each(96, |t| [7, 35, 70][t as usize / 32]));
}

#[test]
fn a_reduction_by_downward_shuffles_is_right_in_whichever_lane_keeps_it() {
    let steps = [16, 8, 4, 2, 1];
    let code =
        steps.map(|by| format!("shfl.sync.down.b32 %r1, %r0, {by}, 31, -1; mad.lo.u32 %r0, %r0, 3, %r1;")).concat();
    let sums = steps.into_iter().fold(each(64, |t| t), |sums, by| {
        each(64, |t| 3 * sums[t as usize] + sums[if t % 32 + by < 32 { t + by } else { t } as usize])
    });
    for (mask, keeper) in [(31, 0), (31, 1), (7, 0), (63, 32)] {
        let keep = format!("and.b32 %r2, %t, {mask}; setp.eq.u32 %p0, %r2, {keeper}; @%p0 st.global.u32 [%own], %r0;");
        let expected = each(64, |t| if t & mask == keeper { sums[t as usize] } else { 0 });
        assert_eq!(run("", &format!("mov.u32 %r0, %t; {code} {keep}"), 64), expected);
    }
}

#[test]
fn a_loop_adds_floats_in_the_order_written() {
    let expected = (0..1000).fold(0.0, |sum, _| sum + 0.1f32).to_bits();
    for step in [
        "add.f32 %r0, %r0, 0.1;",
        "sub.rn.f32 %r0, %r0, -0.1;",
        "ld.global.f32 %r0, [%own]; add.f32 %r0, %r0, 0.1; st.global.f32 [%own], %r0;",
    ] {
        let body = format!(
            "mov.u32 %r0, 0; mov.u32 %r1, %ctaid.x;
            AGAIN: {step} add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 1000; @%p0 bra AGAIN; st.global.u32 [%own], %r0;"
        );
        for threads in [1, 64] {
            assert_eq!(run("", &body, threads), each(threads, |_| expected), "{step}");
        }
    }
}

#[test]
fn a_loop_of_thousands_of_instructions_and_constants_is_right() {
    let constants = || (1..=2100_u32).map(|round| round.wrapping_mul(0x9e37_79b9));
    let rounds: String =
        constants().map(|constant| format!("add.u32 %r0, %r0, {constant}; shf.l.wrap.b32 %r0, %r0, %r0, 5;")).collect();
    let body = format!(
        "mov.u32 %r0, %t; mov.u32 %r1, 0; mov.u32 %r2, %nctaid.x;
        AGAIN: {rounds} add.u32 %r1, %r1, %r2; setp.lt.u32 %p0, %r1, 3; @%p0 bra AGAIN; st.global.u32 [%own], %r0;"
    );
    let hash = |word: u32| constants().fold(word, |word, constant| word.wrapping_add(constant).rotate_left(5));
    assert_eq!(run("", &body, 256), each(256, |thread| hash(hash(hash(thread)))));
}

#[test]
fn the_one_that_fails_among_hundreds_of_assertions_is_named() {
    let declarations = ".global .b8 text[2] = {120, 0};
        .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);";
    let assertion = |line: u32| {
        format!(
            "setp.eq.u32 %p0, %r0, {line}; @%p0 call __assertfail, (%d0, %d0, {line}, %d0, 1);
            {}",
            if line.is_multiple_of(100) { "bar.sync 0;" } else { "" }
        )
    };
    let body =
        format!("cvta.global.u64 %d0, text; mul.lo.u32 %r0, %t, 234; {}", String::from_iter((1..300).map(assertion)));
    let outcome = Isolated::default().run(|| {
        let error = run_module(&format!("{declarations}{}", kernel("test", &body)), "test", [1; 3], [64, 1, 1], 1);
        assert!(error.unwrap_err().to_string().contains("CUDA_ERROR_ASSERT"));
    });
    let reports: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("Assertion")).collect();
    assert_eq!(reports, ["x:234: x: block: [0,0,0], thread: [1,0,0] Assertion `x` failed."]);
}
