//! What the passes make of typical kernels, read from the IR. That the results are right is for the end-to-end tests.

use ptx::{Launch, Module, Specialisation, Target};

/// The IR of a kernel whose body has `%t`, the thread's number, and `%at`, the address of its word in the argument.
fn ir(target: &str, body: &str) -> String {
    ir_for_block(target, [256, 1, 1], body)
}

fn ir_for_block(target: &str, block: [u32; 3], body: &str) -> String {
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.shared .align 4 .b8 tile[1024];
        .extern .func (.reg .b32 count) vprintf(.reg .b64 format, .reg .b64 arguments);
        .entry k(.param .u64 data, .param .u32 count) {{
            .reg .b32 %t, %n, %r<4>; .reg .b64 %data, %at, %a<2>; .reg .pred %p; .local .align 4 .b8 arguments[4];
            ld.param.u64 %data, [data]; ld.param.u32 %n, [count];
            mov.u32 %t, %tid.x; mad.wide.s32 %at, %t, 4, %data;
            {body}
        }}"
    );
    let launch = Launch { grid: [4, 1, 1], block, parameters: &[0; 12], is_buffer: |_| true, ..Launch::default() };
    let target = Target::named(target).unwrap();
    Module::parse(text).unwrap().print_ir(0, &target, &launch, Specialisation::Tuned).unwrap()
}

/// The scheduler, alone among the forms, hides a thread's state from the back end.
fn is_scheduled(body: &str) -> bool {
    is_scheduled_for_block([256, 1, 1], body)
}

fn is_scheduled_for_block(block: [u32; 3], body: &str) -> bool {
    let ir = ir_for_block("bmg", block, body);
    ir.contains("GroupSum") && ir.contains(", Zero")
}

#[test]
fn ordinary_synchronisation_needs_no_scheduler() {
    let early_exit = "setp.ge.u32 %p, %t, %n; @%p ret;
        AGAIN: st.shared.u32 [tile], %t; bar.sync 0; sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra AGAIN;";
    let lock_free_update = "ld.global.u32 %r0, [%data];
        AGAIN: mul.lo.u32 %r1, %r0, 3; atom.global.cas.b32 %r2, [%data], %r0, %r1;
        setp.ne.u32 %p, %r2, %r0; mov.u32 %r0, %r2; @%p bra AGAIN;";
    let shuffles_by_warp = "setp.lt.u32 %p, %t, 64; @%p bra LOW;
        shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; bra JOIN; LOW: shfl.sync.bfly.b32 %r0, %t, 2, 31, -1;
        JOIN: st.global.u32 [%at], %r0;";
    let wait_for_same_lane = "mad.wide.u32 %a0, %n, 1024, %at;
        POLL: ld.volatile.global.u32 %r0, [%a0]; setp.eq.u32 %p, %r0, 0; @%p bra POLL; st.volatile.global.u32 [%at], %r0;";
    let refill = "AGAIN: add.u32 %n, %n, 1; st.volatile.shared.u32 [tile], %n; ld.volatile.shared.u32 %r0, [tile];
        setp.lt.u32 %p, %r0, 99; @%p bra AGAIN;";
    let by_signed_warp_number = "mov.u32 %r0, %ctaid.x; mad.lo.s32 %r0, %r0, 256, %t; div.s32 %r0, %r0, 32;
        setp.lt.s32 %p, %r0, %n; @%p bra LOW; vote.sync.ballot.b32 %r0, %p, -1; bra JOIN;
        LOW: vote.sync.ballot.b32 %r0, !%p, -1; JOIN: st.global.u32 [%at], %r0;";
    let print = "st.local.u32 [arguments], %t; cvta.local.u64 %a0, arguments; call (%r0), vprintf, (%data, %a0);";
    for body in
        [print, by_signed_warp_number, refill, early_exit, lock_free_update, shuffles_by_warp, wait_for_same_lane]
    {
        assert!(!is_scheduled(body), "{body}");
    }
}

#[test]
fn lanes_that_wait_for_each_other_are_scheduled() {
    let lock = "SPIN: atom.global.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p, %r0, 0; @%p bra SPIN;
        atom.global.exch.b32 %r0, [%data], 0;";
    let wait_for_neighbour = "POLL: ld.volatile.global.u32 %r0, [%at+-4]; setp.eq.u32 %p, %r0, 0; @%p bra POLL;
        st.volatile.global.u32 [%at], %r0;";
    let wait_for_later_warp = "setp.ne.u32 %p, %t, 0; @%p bra OTHERS;
        POLL: ld.volatile.global.u32 %r0, [%data]; setp.eq.u32 %p, %r0, 0; @%p bra POLL;
        OTHERS: setp.eq.u32 %p, %t, 32; @%p st.volatile.global.u32 [%data], 1;";
    for body in [wait_for_later_warp, lock, wait_for_neighbour] {
        assert!(is_scheduled(body), "{body}");
    }
}

#[test]
fn a_lock_is_scheduled_unless_one_thread_of_a_warp_takes_it() {
    let (line, square) = ([256, 1, 1], [16, 16, 1]);
    let both = "mov.u32 %r1, %tid.y; or.b32 %r0, %t, %r1;";
    for (block, taker_gets_zero, is_lone) in [
        (line, "mov.u32 %r0, %t;", true),
        (line, "sub.u32 %r0, %t, %n;", true),
        (line, "or.b32 %r0, %n, %t;", true),
        (square, both, true),
        (square, "mov.u32 %r0, %t;", false),
        (line, "div.u32 %r0, %t, 5; mad.lo.s32 %r0, %r0, -5, %t;", false),
        (line, "ld.global.u32 %r0, [%at]; sub.u32 %r0, %t, %r0;", false),
    ] {
        let body = format!(
            "{taker_gets_zero} setp.ne.u32 %p, %r0, 0; @%p ret;
            SPIN: atom.global.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p, %r0, 0; @%p bra SPIN;
            atom.global.exch.b32 %r0, [%data], 0;"
        );
        assert_eq!(is_scheduled_for_block(block, &body), !is_lone, "{block:?}: {body}");
    }
}

#[test]
fn a_generic_pointer_of_known_origin_goes_to_its_space() {
    let ir =
        ir("bmg", "cvta.shared.u64 %a0, tile; mad.wide.u32 %a0, %t, 4, %a0; ld.u32 %r0, [%a0]; st.u32 [%at], %r0;");
    assert!(ir.contains("Load.Shared") && ir.contains("Store.Global") && !ir.contains("Branch"), "{ir}");
}

#[test]
fn a_local_array_with_constant_indices_leaves_memory() {
    let body =
        ".local .align 8 .b8 pair[8]; st.local.v2.u32 [pair], {%t, %n}; ld.local.u16 %r0, [pair+6]; st.u32 [%at], %r0;";
    assert!(!ir("bmg", body).contains(".Local"));
}

#[test]
fn consecutive_addresses_are_whole_vectors_on_the_cpu() {
    let ir = ir("cpu", "ld.global.u32 %r0, [%at]; shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1; st.global.u32 [%at], %r0;");
    let expected = ["Row(Load(Global))", "Row(Permute(0))", "Row(Store(Global))"];
    assert!(expected.iter().all(|operation| ir.contains(operation)) && !ir.contains(".Global"), "{ir}");
}

#[test]
fn rows_run_along_y_on_the_cpu_where_memory_does() {
    let body =
        "mov.u32 %r0, %tid.y; mad.lo.u32 %r0, %t, %n, %r0; mad.wide.s32 %a0, %r0, 4, %data; st.global.u32 [%a0], %t;";
    let ir = ir_for_block("cpu", [4, 16, 1], body);
    assert!(ir.contains("Row(Store(Global))") && !ir.contains("Scatter"), "{ir}");
}

#[test]
fn a_reduction_that_only_one_lane_keeps_flips_lane_numbers() {
    let steps = [16, 8, 4, 2, 1].map(|by| format!("shfl.sync.down.b32 %r1, %r0, {by}, 31, -1; add.u32 %r0, %r0, %r1;"));
    let flips = |keeper: u32| {
        let store = format!("and.b32 %r2, %t, 31; setp.eq.u32 %p, %r2, {keeper}; @%p st.global.u32 [%at], %r0;");
        ir("bmg", &format!("ld.global.u32 %r0, [%at]; {} {store}", steps.concat())).matches("Xor LocalId(0)").count()
    };
    assert_eq!((flips(0), flips(1)), (5, 1));
}

#[test]
fn a_structure_is_stored_as_whole_vectors_on_the_cpu() {
    let ir = ir("cpu", "mad.wide.u32 %a0, %t, 12, %data; st.u32 [%a0+8], %t; st.u32 [%a0], %n; st.u32 [%a0+4], %t;");
    assert!(ir.matches("Row(Store(Global))").count() == 3 && !ir.contains(".Global"), "{ir}");
}

#[test]
fn only_narrow_offsets_are_taken_to_stay_in_a_buffer() {
    assert!(ir("dg2", "st.global.u32 [%at], %t;").contains("Store.Global Pointer(0)"));
    let far = ir(
        "dg2",
        "ld.global.u64 %a0, [%data]; cvt.u64.u32 %a1, %n; mad.lo.s64 %a0, %a0, %a1, %at; st.global.u32 [%a0], %t;",
    );
    assert!(!far.contains("Pointer(0)"), "{far}");
}

#[test]
fn only_the_first_barrier_after_an_access_orders_global_memory() {
    let barriers = |body| {
        let ir = ir("bmg", body);
        ir.split_whitespace().filter(|word| word.ends_with("Barrier")).collect::<Vec<_>>().join(" ")
    };
    let straight = "bar.sync 0; st.global.u32 [%at], %t; bar.sync 0; st.shared.u32 [tile], %t; bar.sync 0;";
    assert_eq!(barriers(straight), "SharedBarrier GroupBarrier SharedBarrier");
    let looped = "AGAIN: bar.sync 0; bar.sync 0; setp.eq.u32 %p, %t, %n; @%p st.global.u32 [%at], %t;
        sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra AGAIN;";
    assert_eq!(barriers(looped), "GroupBarrier SharedBarrier");
}

#[test]
fn the_reduction_of_a_huge_angle_needs_no_f64() {
    let body =
        "cvt.rn.f64.s64 %a0, %at; mul.f64 %a0, %a0, 0d3BF921FB54442D19; cvt.rn.f32.f64 %r0, %a0; st.u32 [%at], %r0;";
    assert!(ir("bmg", body).contains("B64 = Float") && !ir("tgllp", body).contains("B64 = Float"));
}
