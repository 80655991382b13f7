//! The passes that work on addresses.

use crate::{check, count, kernel};

const TILE: &str = "shared @tile size 8192 align 4";

#[test]
fn a_slot_is_promoted_unless_its_index_varies() {
    let with_index = |index| {
        let body = format!(
            "slot:b32 = slot_address.0
            pointer:b64 = to_generic.local slot
            store.generic.8 pointer, p
            store.local.1 slot, x offset 5
            at:b32 = add slot, {index}
            r:b32 = load.local.2.s at
            store.global.4 record, r
            exit"
        );
        kernel("", "slot size 8 align 8", &format!("varying:b32 = and y, 6\n{body}"))
    };
    check(&with_index("4"), "promote", &["!slot", "!local", "!generic"]);
    check(&with_index("varying"), "promote", &["slot size 8", "load.local", "store.generic"]);
}

#[test]
fn the_external_array_follows_the_variables_in_use() {
    let declarations =
        "shared @unused size 64 align 4\nshared @flag size 4 align 4\nshared @rest size 0 align 16 external";
    let body = "a:b32 = address @flag\nb:b32 = address @rest\nstore.shared.4 a, 1\nstore.shared.4 b, 2\nexit";
    check(&kernel(declarations, "", body), "lay-out-shared", &["shared_bytes 16", ".4 0, 1", ".4 16, 2"]);
}

#[test]
fn a_space_is_inferred_round_a_loop() {
    let body = "tile:b32 = address @tile
        start:b64 = to_generic.shared tile
        jump head(start, 0)
        head(pointer:b64, i:b32): store.generic.4 pointer, i
        next:b64 = add pointer, 4:b64
        j:b32 = add i, 1
        c:b1 = cmp.ult j, n
        branch c, head(next, j), done
        done: r:b32 = load.generic.4 pointer
        store.generic.4 record, r
        exit";
    check(
        &kernel(TILE, "", body),
        "O3",
        &["store.shared", "store.global", "block(_:b32, _:b32)", "!aperture"],
    );
}

#[test]
fn a_pointer_of_doubtful_origin_stays_generic() {
    for origin in [
        "c:b1 = cmp.eq x, 0\npointer:b64 = select c, generic, record",
        "store.global.8 record, generic\nloaded:b64 = load.global.8 record
        zero:b64 = sub buffer, buffer\npointer:b64 = add loaded, zero\nstore.global.8 record, p",
    ] {
        let body = format!("tile:b32 = address @tile\ngeneric:b64 = to_generic.shared tile\n{origin}");
        check(
            &kernel(TILE, "", &(body + "\nstore.generic.4 pointer, 1\nexit")),
            "infer-spaces",
            &["store.generic"],
        );
    }
}

#[test]
fn an_index_and_an_offset_are_split_off_only_where_exact() {
    let with_index = |index| {
        let body = format!(
            "small:b32 = load.global.4 record offset 24
            next:b32 = add {index}, 6
            wide:b64 = sext next
            scaled:b64 = shl wide, 2
            at:b64 = add buffer, scaled
            r:b32 = load.global.4 at
            barrier
            store.global.4 record, r offset 32
            exit"
        );
        kernel("", "", &body)
    };
    check(&with_index("tid"), "O3", &["load.global.4 _, _ offset 24", "!b64 = add"]);
    check(&with_index("small"), "O3", &["add _, 6", "b64 = add"]);
}

#[test]
fn neighbours_past_the_range_share_a_base() {
    let body = "far:b64 = sub record, 8192:b64
        store.global.8 record, far
        base:b64 = load.global.8 record
        a:b64 = add base, 8200:b64
        b:b64 = add base, 8216:b64
        store.global.4 a, x
        store.global.4 b, y
        store.global.8 record, p
        exit";
    check(&kernel("", "", body), "O3", &["add _, 8192:b64", "_, _ offset 8", "_, _ offset 24"]);
    assert_eq!(count(&kernel("", "", body), "O3", " 8192:b64"), 1);
}

#[test]
fn a_local_offset_needs_a_base_that_cannot_be_negative() {
    let with_index = |index| {
        let body = format!(
            "slot:b32 = slot_address.0
            index:b32 = {index}
            base:b32 = add slot, index
            at:b32 = add base, 12
            store.local.4 at, x
            exit"
        );
        kernel("", "slot size 32 align 4", &body)
    };
    check(&with_index("and y, 12"), "O3", &["offset 12"]);
    check(&with_index("load.global.4 record offset 24"), "O3", &["!offset 12"]);
}

#[test]
fn neighbours_merge_unless_something_may_come_between() {
    let with_between = |between| {
        let body = format!(
            "a:b32 = load.global.4 record offset 4
            store.global.4 record, x offset 68
            {between}
            store.global.8 record, q offset 72
            b:b32 = load.global.4 record offset 8
            store.global.4 record, b offset 80
            exit"
        );
        kernel("", "", &body)
    };
    check(
        &with_between(""),
        "merge-accesses",
        &["load.global.16", "store.global.12 ", "load.global.4 _ offset 8"],
    );
    for between in
        ["barrier", "store.global.1 record, y offset 69", "c:b32 = load.generic.4 record offset 68"]
    {
        check(&with_between(between), "merge-accesses", &["store.global.4 _, _ offset 68"]);
    }
}

#[test]
fn shared_neighbours_merge_only_where_aligned() {
    let with_stride = |stride| {
        let body =
            format!("at:b32 = mul tid, {stride}\nstore.shared.4 at, x\nstore.shared.4 at, y offset 4\nexit");
        let declared = format!("tile:b32 = address @tile\n{body}");
        kernel(TILE, "", &declared)
    };
    check(&with_stride(24), "merge-accesses", &["store.shared.8 "]);
    check(&with_stride(12), "merge-accesses", &["!store.shared.8"]);
}
