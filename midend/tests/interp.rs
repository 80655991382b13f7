//! The interpreter and the evaluator, against values worked out from the operations' docs.

use ptx2gcn_midend::interp::{Error, Fault, Interpreter, Launch};
use ptx2gcn_midend::ir::Space;
use ptx2gcn_midend::text::parse;

/// Runs two blocks of four threads, with `out` pointing at eight zeroed words, and gives those.
fn run(declarations: &str, body: &str) -> Result<Vec<u32>, Fault> {
    let text = format!(
        "{declarations}\nkernel @k(@out at 0 size 8 align 8) {{\nslot size 8 align 4\nentry:\n\
         out:b64 = load.param.8 0\ntid:b32 = thread_id.x\nindex:b32 = shl tid, 2\n{body}\n}}"
    );
    let module = parse(&text).expect("valid IR");
    let mut interpreter = Interpreter::new(&module);
    let out = interpreter.allocate(vec![0; 32]);
    let launch = Launch {
        kernel: "k",
        grid: [2, 1, 1],
        block: [4, 1, 1],
        dynamic_shared: 16,
        arguments: &out.to_le_bytes(),
        instruction_limit: 200_000,
    };
    if let Err(Error::Thread { fault, .. }) = interpreter.launch(&launch) {
        return Err(fault);
    }
    let bytes = interpreter.read(out, 32).expect("the buffer");
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

#[test]
fn a_barrier_orders_shared_memory() {
    let body = "base:b32 = address @dynamic
        mine:b32 = add base, index
        pointer:b64 = to_generic.shared mine
        store.generic.4 pointer, tid
        barrier
        mirror:b32 = xor mine, 12
        theirs:b32 = load.shared.4 mirror
        old:b32 = atomic.add.global.4 out, theirs, index
        exit";
    assert_eq!(run("shared @dynamic size 0 align 16 external", body).unwrap()[..4], [6, 4, 2, 0]);
}

#[test]
fn a_thread_may_spin_on_a_later_one() {
    let body = "last:b1 = cmp.eq tid, 3
        branch last, signal, spin
        signal: store.global.4.relaxed out, 7
        exit
        spin: seen:b32 = load.global.4.relaxed out
        done:b1 = cmp.ne seen, 0
        branch done, copy, spin
        copy: store.global.4 out, seen, index offset 4
        exit";
    assert_eq!(run("", body).unwrap()[..5], [7, 7, 7, 7, 0]);
}

#[test]
fn recursion_through_a_table_keeps_each_frame() {
    let declarations = "const @table size 8 align 8 at 0 address @sum plus 0
        function @sum(b32) returns (b32) {
        slot size 4 align 4
        entry(n:b32): own:b32 = slot_address.0
        store.local.4 own, n
        zero:b1 = cmp.eq n, 0
        branch zero, base, step
        base: return 0
        step: less:b32 = sub n, 1
        c:void = call @sum less
        rest:b32 = result.0 c
        kept:b32 = load.local.4 own
        total:b32 = add rest, kept
        return total
        }";
    let body = "table:b64 = address @table
        callee:b64 = load.const.8 table
        c:void = call_indirect callee, tid
        total:b32 = result.0 c
        store.global.4 out, total, index
        exit";
    assert_eq!(run(declarations, body).unwrap()[..4], [0, 1, 3, 6]);
}

#[test]
fn faults_are_named() {
    let fault = |body| run("", body).unwrap_err();
    assert!(matches!(
        fault("store.global.4 out, 1 offset 32\nexit"),
        Fault::OutOfBounds(Space::Global, _, 4)
    ));
    assert_eq!(fault("x:b32 = load.local.4 8\nexit"), Fault::OutOfBounds(Space::Local, 8, 4));
    assert_eq!(fault("store.shared.4 2, 1\nexit"), Fault::Misaligned(Space::Shared, 2, 4));
    assert_eq!(fault("c:void = call_indirect out\nexit"), Fault::BadCall);
    assert_eq!(fault("trap\nexit"), Fault::Trap);
    assert_eq!(fault("jump again\nagain: jump again"), Fault::InstructionLimit);
}

#[test]
fn operations_at_their_edges() {
    for (operation, expected) in [
        ("sdiv 0x80000000, -1", 0x8000_0000),
        ("srem -7, 2", u32::MAX),
        ("sshr -8, 33", -4i32 as u32),
        ("smulhi -1, 1", u32::MAX),
        ("funnel 0x10, 1, 36", 0x1000_0001),
        ("permute 0x33221100, 0x77665544, 0x00070401", 0x0077_4411),
        ("dot4.s.u 0xff02, 0xff03, 1", -248i32 as u32),
        ("fadd.rp 0x3f800000, 1", 0x3f80_0001),
        ("fadd.rp.ftz 0x3f800000, 1", 0x3f80_0000),
        ("fadd.rm 0x3f800000, 0xbf800000", 0x8000_0000),
        ("fmul.rz 0x7f000000, 0x7f000000", 0x7f7f_ffff),
        ("fma 0x3f800001, 0x3f800001, 0xbf800002", 0x2880_0000),
        ("fmin 0, 0x80000000", 0x8000_0000),
        ("fmax 0xffc00000, 0xbf800000", 0xbf80_0000),
        ("fsat 0x7fc00000", 0),
        ("fround 0x40200000", 0x4000_0000),
        ("fscale 0x40400000, -150", 2),
        ("frcp 1", 0x7f80_0000),
        ("fconvert 1:b16", 0x3380_0000),
        ("fconvert.rz 0x3ff00000ffffffff:b64", 0x3f80_0007),
        ("itof.u.rz -1", 0x4f7f_ffff),
        ("ftoi.s 0x7f800000", 0x7fff_ffff),
        ("ftoi.u 0xbf800000", 0),
    ] {
        let words = run("", &format!("x:b32 = {operation}\nstore.global.4 out, x\nexit")).unwrap();
        assert_eq!(words[0], expected, "{operation}");
    }
}
