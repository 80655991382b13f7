//! The rules of `simplify`.

use crate::{check, count, kernel};

/// Each case is instructions, parted by `|`, that end by defining `r`.
fn check_rules(cases: &[(&str, &[&str])]) {
    for (insts, patterns) in cases {
        let bytes = if insts.contains("r:b64") { 8 } else { 4 };
        let body = format!("{}\nstore.global.{bytes} record, r offset 32\nexit", insts.replace('|', "\n"));
        check(&kernel("", "", &body), "simplify,dead-code", patterns);
    }
}

#[test]
fn arithmetic_takes_its_usual_form() {
    check_rules(&[
        ("a:b32 = add 3, x | r:b32 = sub a, 5", &["add _, -2", "!sub"]),
        ("a:b32 = mul 6, 7 | r:b32 = xor a, 2", &["_, 40 offset"]),
        ("r:b32 = mul x, 8", &["shl _, 3"]),
        ("r:b32 = srem tid, 8", &["and _, 7"]),
        ("r:b32 = srem x, 8", &["srem"]),
        ("a:b32 = shl x, 5 | b:b32 = ushr x, 27 | r:b32 = add a, b", &["funnel _, _, 27"]),
        ("c:b1 = cmp.sgt x, y | r:b32 = select c, y, x", &["smin"]),
        ("c:b1 = cmp.slt x, y | d:b1 = xor c, true | r:b32 = zext d", &["cmp.sge", "!xor"]),
    ]);
}

#[test]
fn known_bits_remove_only_what_is_redundant() {
    check_rules(&[
        ("r:b32 = and tid, 1023", &["!and"]),
        ("r:b32 = and tid, 511", &["and"]),
        ("a:b32 = and y, 31 | b:b32 = umin a, 31 | r:b32 = sshr x, b", &["!and", "!umin"]),
        ("a:b32 = and y, 15 | r:b32 = shl x, a", &["and"]),
        ("a:b32 = umin y, 31 | r:b32 = sshr x, a", &["umin"]),
        ("a:b32 = load.global.1.s record | b:b16 = extract.0 a | r:b32 = sext b", &["!extract", "!sext"]),
        ("a:b32 = load.global.1.s record | b:b16 = extract.0 a | r:b32 = zext b", &["and _, 65535"]),
    ]);
}

#[test]
fn wide_values_shrink() {
    check_rules(&[
        ("a:b64 = concat x, y | r:b32 = extract.32 a", &["!concat", "!extract"]),
        (
            "a:b64 = zext x | b:b64 = mul a, 77:b64 | c:b64 = ushr b, 35 | r:b32 = extract.0 c",
            &["umulhi _, 77"],
        ),
        ("a:b64 = sext tid | r:b64 = mul a, 12:b64", &["b32 = mul _, 12"]),
        ("a:b64 = zext x | r:b64 = mul a, 12:b64", &["b64 = mul"]),
        ("a:b64 = zext x | r:b64 = urem a, 10:b64", &["b32 = urem"]),
        ("a:b64 = sext x | r:b64 = sdiv a, -1:b64", &["b64 = sdiv"]),
    ]);
}

#[test]
fn floats_change_only_by_contraction() {
    let with_floats = |insts| format!("a:b32 = itof.u.rn tid | b:b32 = itof.u.rn n | {insts}");
    for (insts, patterns) in [
        ("m:b32 = fmul.contract a, b | r:b32 = fadd.contract b, m", &["fma", "!fmul"][..]),
        ("m:b32 = fmul.contract a, b | k:b32 = fneg m | r:b32 = fadd.contract a, k", &["fma", "fneg"]),
        ("m:b32 = fmul a, b | r:b32 = fadd.contract m, b", &["!fma"]),
        ("m:b32 = fmul.ftz.contract a, b | r:b32 = fadd.contract m, b", &["!fma"]),
        ("r:b32 = fadd x, 0", &["fadd"]),
        ("r:b32 = fmul.ftz x, 0x3f800000", &["fmul"]),
        ("r:b32 = fdiv x, 0xc0800000", &["fmul _, 0xbe800000"]),
        ("r:b32 = fdiv x, 0x40400000", &["fdiv"]),
        ("r:b32 = fdiv x, 0x7f000000", &["fdiv"]),
    ] {
        check_rules(&[(&with_floats(insts), patterns)]);
    }
}

#[test]
fn equal_values_meet_only_under_dominance() {
    let body = "a:b32 = mul x, y
        i:b32 = load.global.4.invariant record offset 24
        c:b1 = cmp.eq x, 0
        branch c, left, right
        left: b:b32 = mul y, x
        j:b32 = load.global.4.invariant record offset 24
        k:b32 = load.global.4 record offset 16
        d:b32 = smulhi x, y
        jump right
        right: e:b32 = smulhi x, y
        exit";
    let module = kernel("", "", body);
    let counts = [" mul ", "invariant", "offset 16", "smulhi"].map(|word| count(&module, "simplify", word));
    assert_eq!(counts, [1, 1, 2, 2]);
}

#[test]
fn a_packed_byte_is_taken_from_its_source() {
    check_rules(&[
        ("a:b32 = permute x, y, 0x07060500 | b:b32 = ushr a, 8 | r:b32 = and b, 255", &["!permute"]),
        ("a:b32 = permute x, y, 0x07060500 | r:b32 = and a, 0xffff", &["permute"]),
    ]);
}

#[test]
fn a_loop_test_bounds_its_counter_unless_the_step_may_wrap() {
    let counting = |step, limit| {
        let body = format!(
            "jump head(tid)
            head(i:b32): wide:b64 = sext i
            store.global.8 record, wide
            next:b32 = add i, {step}
            again:b1 = cmp.slt next, {limit}
            branch again, head(next), done
            done: exit"
        );
        kernel("", "", &body)
    };
    check(&counting(4, "100"), "simplify", &["!sext"]);
    check(&counting(1, "n"), "simplify", &["!sext"]);
    check(&counting(4, "n"), "simplify", &["sext"]);
}
