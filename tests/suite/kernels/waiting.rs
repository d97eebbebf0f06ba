//! Threads that wait for each other without a barrier.

use super::*;

/// Each of 64 threads takes the lock in word 0, and adds its number to word 1.
fn add_under_lock(declarations: &str, lock: &str) {
    let body = format!(
        "{lock} membar.gl;
        ld.volatile.global.u32 %r4, [%out+4]; add.u32 %r4, %r4, %t; st.volatile.global.u32 [%out+4], %r4;
        membar.gl; atom.global.exch.b32 %r4, [%out], 0;"
    );
    assert_eq!(run(declarations, &body, 64)[1], (0..64).sum::<u32>(), "{lock}");
}

#[test]
fn a_lock_may_be_taken_by_any_atomic() {
    for (operation, operand) in [("exch.b32", 1), ("or.b32", 1), ("max.s32", 1), ("add.u32", 1), ("inc.u32", u32::MAX)]
    {
        let attempt = format!("atom.global.{operation} %r0, [%out], {operand};");
        add_under_lock("", &format!("SPIN: {attempt} setp.ne.u32 %p0, %r0, 0; @%p0 bra SPIN;"));
    }
}

#[test]
fn the_address_of_a_lock_may_be_loaded_again_for_each_attempt() {
    let lock = "st.global.u64 [mutex], %out; bar.sync 0;
        SPIN: ld.global.u64 %d0, [mutex]; atom.global.cas.b32 %r0, [%d0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra SPIN;";
    add_under_lock(".global .u64 mutex;", lock);
}

#[test]
fn some_lanes_of_a_warp_take_a_lock_inside_nested_loops() {
    let body = "div.u32 %r0, %t, 5; mad.lo.s32 %r0, %r0, -5, %t; setp.ne.u32 %p0, %r0, 0; @%p0 ret;
        mov.u32 %r5, %nctaid.x; mov.u32 %r1, 0;
        OUTER: mov.u32 %r2, 0;
        INNER: and.b32 %r3, %t, 3; setp.ne.u32 %p0, %r3, %r2; @%p0 bra NEXT;
        SPIN: atom.global.acquire.gpu.cas.b32 %r4, [%out], 0, 1; setp.ne.u32 %p0, %r4, 0; @%p0 bra SPIN;
        ld.volatile.global.u32 %r4, [%out+4]; add.u32 %r4, %r4, %t; st.volatile.global.u32 [%out+4], %r4;
        st.global.release.gpu.u32 [%out], 0;
        NEXT: add.u32 %r2, %r2, %r5; setp.lt.u32 %p0, %r2, 4; @%p0 bra INNER;
        add.u32 %r1, %r1, %r5; setp.lt.u32 %p0, %r1, 3; @%p0 bra OUTER;";
    assert_eq!(run("", body, 64)[..2], [0, 3 * (0..64).step_by(5).sum::<u32>()]);
}

#[test]
fn a_thread_can_poll_with_a_plain_load_and_a_fence() {
    let body = "setp.eq.u32 %p0, %t, 70; @%p0 st.global.u32 [%out], 5; membar.gl; setp.ne.u32 %p0, %t, 3; @%p0 ret;
        POLL: membar.gl; ld.global.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra POLL; st.global.u32 [%own], %r0;";
    assert_eq!(run("", body, 96)[..4], [5, 0, 0, 5]);
}

#[test]
fn a_warp_that_exchanges_through_volatile_global_memory_keeps_in_step() {
    let step = |by: u32| {
        format!(
            "xor.b32 %r1, %t, {by}; mad.wide.u32 %d0, %r1, 4, %out; ld.volatile.global.u32 %r1, [%d0];
            add.u32 %r0, %r0, %r1; st.volatile.global.u32 [%own], %r0;"
        )
    };
    let body = format!("mov.u32 %r0, %t; st.volatile.global.u32 [%own], %r0; {}", [16, 8, 4, 2, 1].map(step).concat());
    assert_eq!(run("", &body, 32), [496; 32]);
}

#[test]
fn a_search_may_wait_at_each_place_on_its_way() {
    // A word holds 0 when free, 1 when locked, and then its owner's number plus 2.
    let body = "mov.u32 %r1, 0; bar.warp.sync -1;
        LOOK: mad.wide.u32 %d0, %r1, 4, %out; atom.global.cas.b32 %r0, [%d0], 0, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra OWN;
        setp.eq.u32 %p0, %r0, 1; @%p0 bra LOOK; add.u32 %r1, %r1, 1; bra LOOK;
        OWN: add.u32 %r0, %t, 2; st.volatile.global.u32 [%d0], %r0;";
    let mut owners = run("", body, 64);
    owners.sort_unstable();
    assert_eq!(owners, each(64, |thread| thread + 2));
}

#[test]
fn a_lock_may_be_one_bit_of_a_word() {
    let lock = "mov.u32 %r0, 0;
        SPIN: and.b32 %r1, %r0, -2; or.b32 %r2, %r0, 1; atom.global.cas.b32 %r0, [%out], %r1, %r2;
        setp.ne.u32 %p0, %r0, %r1; @%p0 bra SPIN;";
    add_under_lock("", lock);
}

#[test]
fn a_thread_may_try_several_locks_in_turn() {
    let body = "mov.u32 %r1, %t; bar.warp.sync -1;
        TRY: add.u32 %r1, %r1, 1; and.b32 %r1, %r1, 3; mad.wide.u32 %d0, %r1, 4, %out;
        atom.global.cas.b32 %r0, [%d0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra TRY;
        red.global.add.u32 [%out+16], 1; atom.global.exch.b32 %r0, [%d0], 0;";
    assert_eq!(run("", body, 64)[..5], [0, 0, 0, 0, 64]);
}

#[test]
fn a_count_may_advance_only_when_a_flag_is_set() {
    // Each thread waits for the next two.
    let body = "add.u32 %r1, %t, 1; add.u32 %r2, %t, 3; min.u32 %r2, %r2, 64; setp.eq.u32 %p0, %r1, %r2; @%p0 bra DONE;
        LOOK: mad.wide.u32 %d0, %r1, 4, %out; ld.volatile.global.u32 %r0, [%d0]; setp.eq.u32 %p0, %r0, 0; @%p0 bra SAME;
        membar.gl; add.u32 %r1, %r1, 1;
        SAME: setp.ne.u32 %p0, %r1, %r2; @%p0 bra LOOK;
        DONE: st.volatile.global.u32 [%own], 1;";
    assert_eq!(run("", body, 64), [1; 64]);
}

#[test]
fn a_thread_may_go_over_all_flags_until_none_is_clear() {
    let body = "st.volatile.global.u32 [%own], 1; mov.u32 %r3, %ntid.x;
        ROUND: mov.u32 %r1, 0; mov.u32 %r2, 1;
        FLAG: mad.wide.u32 %d0, %r1, 4, %out; ld.volatile.global.u32 %r0, [%d0]; and.b32 %r2, %r2, %r0;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %r3; @%p0 bra FLAG;
        setp.eq.u32 %p0, %r2, 0; @%p0 bra ROUND;";
    assert_eq!(run("", body, 96), [1; 96]);
}

#[test]
fn the_first_lanes_of_the_warps_can_meet_at_a_counter() {
    let body = "and.b32 %r1, %t, 31; setp.ne.u32 %p0, %r1, 0; @%p0 ret; red.global.add.u32 [%out+4], 1;
        WAIT: ld.volatile.global.u32 %r0, [%out+4]; setp.lt.u32 %p0, %r0, 3; @%p0 bra WAIT; st.global.u32 [%own], %r0;";
    assert_eq!(run("", body, 96), each(96, |thread| if thread % 32 == 0 || thread == 1 { 3 } else { 0 }));
}
