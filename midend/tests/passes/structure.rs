//! The passes that work on blocks and calls.

use crate::{check, count, kernel, transform};

/// A diamond on `x < y` whose first arm holds these instructions, and passes on `a`.
fn diamond(arm: &str) -> String {
    format!(
        "c:b1 = cmp.slt x, y
        branch c, yes, no
        yes: {arm}
        jump join(a)
        no: b:b32 = xor x, y
        jump join(b)
        join(r:b32): store.global.4 record, r
        exit"
    )
}

#[test]
fn only_small_pure_diamonds_become_selects() {
    check(&kernel("", "", &diamond("a:b32 = add x, 1")), "simplify-cfg", &["select", "!branch", "!jump"]);
    check(&kernel("", "", &diamond("a:b32 = load.global.4.invariant record")), "simplify-cfg", &["branch"]);
    check(&kernel("", "", &diamond("a:b32 = fdiv x, y")), "simplify-cfg", &["branch"]);
}

#[test]
fn a_short_circuit_becomes_one_branch() {
    let body = "c:b1 = cmp.slt x, 9
        branch c, done, second
        second: d:b1 = cmp.ult y, 99
        branch d, body, done
        body: store.global.4 record, 1
        jump done
        done: exit";
    check(&kernel("", "", body), "simplify-cfg,simplify", &["cmp.sge", "b1 = and"]);
    assert_eq!(count(&kernel("", "", body), "simplify-cfg", "branch"), 1);
}

#[test]
fn decided_branches_go() {
    let body = "c:b1 = cmp.ult tid, 1024
        branch c, join(5), never
        never: trap
        jump join(6)
        join(r:b32): store.global.4 record, r
        exit";
    check(&kernel("", "", body), "simplify,simplify-cfg", &["store.global.4 _, 5", "!trap", "!jump"]);
}

#[test]
fn a_dead_cycle_goes_and_effects_stay() {
    let body = "seen:b32 = load.global.4.relaxed record
        jump head(0, x)
        head(i:b32, dead:b32): more:b32 = smulhi dead, i
        j:b32 = add i, 1
        c:b1 = cmp.ult j, n
        branch c, head(j, more), done
        done: exit";
    check(&kernel("", "", body), "dead-code", &["block(_:b32):", "relaxed", "!smulhi", "!load.global.8"]);
}

#[test]
fn a_reciprocal_is_shared_and_leaves_the_loop() {
    let body = "jump head(0, x)
        head(i:b32, a:b32): quotient:b32 = udiv a, n
        remainder:b32 = urem a, n
        b:b32 = xor quotient, remainder
        j:b32 = add i, 1
        c:b1 = cmp.ult j, 3
        branch c, head(j, b), done
        done: store.global.4 record, b
        exit";
    let module = kernel("", "", body);
    check(&module, "O3", &["!udiv", "!urem"]);
    let text = transform(&module, "O3").to_string();
    let (before, inside) = text.split_once("jump").unwrap();
    assert_eq!(
        [before, inside].map(|part| (part.matches("frcp").count(), part.matches("umulhi").count())),
        [(1, 1), (0, 1)]
    );
}

/// `f0` adds one, and each later function calls the one before it twice.
fn doubling_calls(levels: usize) -> String {
    let first = "function @f0(b32) returns (b32) {\nentry(a:b32): r:b32 = add a, 1\nreturn r\n}\n";
    let level = |level| {
        format!(
            "function @f{}(b32) returns (b32) {{\nentry(a:b32): c:void = call @f{level} a\nb:b32 = result.0 c
            d:void = call @f{level} b\nr:b32 = result.0 d\nreturn r\n}}\n",
            level + 1
        )
    };
    first.to_owned() + &(0..levels).map(level).collect::<String>()
}

#[test]
fn calls_are_inlined_within_a_budget() {
    let call =
        |callee| format!("c:void = call @{callee} x\nr:b32 = result.0 c\nstore.global.4 record, r\nexit");
    check(&kernel(&doubling_calls(4), "", &call("f4")), "O3", &["add _, 16", "!call"]);
    assert_eq!(count(&kernel(&doubling_calls(70), "", &call("f70")), "inline", "call @f70"), 1);
}

#[test]
fn recursion_stays_and_agrees_on_shared_addresses() {
    let declarations = "shared @own size 16 align 16
        shared @common size 4 align 4
        function @down(b32) returns () {
        entry(a:b32): zero:b1 = cmp.eq a, 0
        branch zero, base, step
        base: at:b32 = address @common
        store.shared.4 at, 9
        return
        step: b:b32 = sub a, 1
        c:void = call @down b
        return
        }";
    let body = "c:void = call @down n
        own:b32 = address @own
        store.shared.4 own, 1
        common:b32 = address @common
        r:b32 = load.shared.4 common
        store.global.4 record, r
        exit";
    check(&kernel(declarations, "", body), "O0", &["call @down", "shared_bytes 32", "load.shared.4 0"]);
}

#[test]
fn a_loaded_byte_crosses_a_join_as_a_word() {
    let body = "c:b1 = cmp.slt x, y
        branch c, read, join(7:b16)
        read: byte:b32 = load.global.1 record
        half:b16 = extract.0 byte
        jump join(half)
        join(joined:b16): r:b32 = zext joined
        store.global.4 record, r
        exit";
    check(&kernel("", "", body), "widen,simplify,dead-code", &["!b16", "!and"]);
}
