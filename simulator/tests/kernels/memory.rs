//! Address spaces, bounds, atomics and the scalar cache.

use crate::rig::*;

fn set_up_flat_scratch() -> [Inst; 2] {
    [
        op(SAddU32, &[Special::FlatScratchLo.into(), s(6), WAVE_OFFSET]),
        op(SAddcU32, &[Special::FlatScratchHi.into(), s(7), k(0)]),
    ]
}

/// Makes `v[4:5]` the generic address of offset `low` in an aperture.
fn generic(aperture: Special, low: Operand) -> [Inst; 3] {
    [op(SMovB64, &[ss(12), aperture.into()]), op(VMovB32, &[v(4), low]), op(VMovB32, &[v(5), s(13)])]
}

fn out_of_bounds(body: &[Inst]) -> Option<(Space, u32)> {
    match Rig::new(body).fault()? {
        Fault { kind: FaultKind::OutOfBounds { space, .. }, lane, .. } => Some((space, lane.unwrap_or(0))),
        other => unreachable!("{other}"),
    }
}

#[test]
fn bounds_are_exact_and_faults_name_the_lane() {
    assert_eq!(out_of_bounds(&[load(2).with_offset(768)]), None);
    assert_eq!(out_of_bounds(&[load(2).with_offset(769)]), Some((Space::Global, 63)));
    assert_eq!(out_of_bounds(&[store(0).with_offset(-1)]), Some((Space::Global, 0)));
    assert_eq!(
        out_of_bounds(&[op(SLoadDword, &[s(12), BUFFER, OFF]).with_offset(1024)]),
        Some((Space::Global, 0))
    );
    assert_eq!(out_of_bounds(&[op(DsReadB32, &[v(2), SLOT]).with_offset(768)]), None);
    assert_eq!(out_of_bounds(&[op(DsReadB32, &[v(2), SLOT]).with_offset(776)]), Some((Space::Lds, 62)));
    let scratch = [&set_up_flat_scratch()[..], &[op(ScratchLoadDword, &[v(2), SLOT, OFF])]].concat();
    assert_eq!(out_of_bounds(&scratch), Some((Space::Scratch, 8)));
    assert_eq!(out_of_bounds(&[op(SMovB64, &[EXEC, k(0)]), store(0).with_offset(-1)]), None);
}

#[test]
fn a_lost_carry_faults() {
    let advance = op(SAddU32, &[s(10), s(10), k(768)]);
    assert_eq!(out_of_bounds(&[advance, load(2)]), Some((Space::Global, 0)));
    assert_eq!(out_of_bounds(&[advance, op(SAddcU32, &[s(11), s(11), k(0)]), load(2)]), None);
}

#[test]
fn arguments_are_read_only_and_atomics_are_aligned() {
    let store_argument = [op(SMovB64, &[EXEC, k(1)]), op(GlobalStoreDword, &[SLOT, v(0), ARGUMENTS])];
    assert!(matches!(fault_of(&store_argument), Some(FaultKind::ReadOnly { .. })));
    let add = op(GlobalAtomicAdd, &[OFF, SLOT, v(0), BUFFER]).with_offset(2);
    assert!(matches!(fault_of(&[add]), Some(FaultKind::Misaligned { alignment: 4, .. })));
}

#[test]
fn the_scalar_cache_does_not_see_vector_stores() {
    let read = |offset| op(SLoadDword, &[s(12), BUFFER, OFF]).with_offset(offset);
    assert!(matches!(fault_of(&[store(0), wait(0, 0), read(252)]), Some(FaultKind::StaleScalarRead { .. })));
    assert_eq!(fault_of(&[store(0), wait(0, 0), read(256)]), None);
    assert_eq!(fault_of(&[store(0), wait(0, 0), op(SDcacheInv, &[]), wait(0, 0), read(252)]), None);
}

#[test]
fn scratch_is_one_memory_through_all_three_doors() {
    let write =
        [op(SMovB32, &[s(14), k(4)]), op(ScratchStoreDword, &[OFF, v(0), s(14)]).with_offset(8), wait(0, 0)];
    let start = [&set_up_flat_scratch()[..], &write].concat();
    let ids: Vec<u32> = (0..64).collect();
    let flat =
        [&start, &generic(Special::PrivateBase, k(12))[..], &[op(FlatLoadDword, &[v(2), vv(4)])]].concat();
    assert_eq!(lanes_after(&flat), ids);
    let buffer = op(BufferLoadDword, &[v(2), OFF, SCRATCH_BUFFER, WAVE_OFFSET]).with_offset(12);
    assert_eq!(lanes_after(&[&start[..], &[buffer]].concat()), ids);
    assert!(matches!(fault_of(&write), Some(FaultKind::ScratchBase { .. })));
}

#[test]
fn lds_is_reached_through_its_aperture_and_in_pairs() {
    let write = [op(DsWriteB32, &[SLOT, v(0)]), op(DsWriteB32, &[SLOT, SLOT]).with_offset(512), wait(0, 0)];
    let flat =
        [&write, &generic(Special::SharedBase, SLOT), &[op(FlatLoadDword, &[v(2), vv(4)])][..]].concat();
    assert_eq!(lanes_after(&flat)[5], 5);
    let pair = modified(DsRead2st64B32, &[vv(3), SLOT], |mods| mods.offset1 = 2);
    let difference = [pair, wait(0, 0), op(VSubU32, &[v(2), v(4), v(3)])];
    assert_eq!(lanes_after(&[&write[..], &difference].concat())[5], 15);
}

#[test]
fn narrow_loads_extend_and_merge() {
    let loaded = |opcode| {
        let mut rig = Rig::new(&[
            op(VMovB32, &[v(2), k(0x1111_2222)]),
            op(opcode, &[v(2), SLOT, BUFFER]),
            wait(0, 0),
            store(2),
        ]);
        rig.buffer[0] = 0x7777_8382;
        rig.results()[0]
    };
    assert_eq!([GlobalLoadUbyte, GlobalLoadSbyte].map(loaded), [0x82, 0xffff_ff82]);
    assert_eq!([GlobalLoadUshort, GlobalLoadSshort].map(loaded), [0x8382, 0xffff_8382]);
    assert_eq!([GlobalLoadSbyteD16, GlobalLoadShortD16Hi].map(loaded), [0x1111_ff82, 0x8382_2222]);
}

#[test]
fn atomics_wrap_and_order_their_operands() {
    let global = |opcode: Opcode, first, second| {
        let data = Operand::vgprs(4, opcode.info().sources()[1].ty.dwords());
        let atomic = modified(opcode, &[v(2), SLOT, data, BUFFER], |mods| mods.glc = true);
        let body = [op(VMovB32, &[v(4), k(first)]), op(VMovB32, &[v(5), k(second)]), atomic];
        assert_eq!(lanes_after(&body)[..4], [0, 1, 2, 3]);
        Rig::new(&body).results()[..4].to_vec()
    };
    assert_eq!(global(GlobalAtomicInc, 2, 0), [1, 2, 0, 0]);
    assert_eq!(global(GlobalAtomicDec, 2, 0), [2, 0, 1, 2]);
    assert_eq!(global(GlobalAtomicSmin, -1, 0), [u32::MAX; 4]);
    assert_eq!(global(GlobalAtomicCmpswap, 9, 2), [0, 1, 9, 3]);

    let operands = [op(VMovB32, &[v(4), k(2)]), op(VMovB32, &[v(5), k(9)]), op(DsWriteB32, &[SLOT, v(0)])];
    let swap = [op(DsCmpstB32, &[SLOT, v(4), v(5)]), op(DsReadB32, &[v(2), SLOT])];
    assert_eq!(lanes_after(&[&operands[..], &swap].concat())[..4], [0, 1, 9, 3]);
}

#[test]
fn uninitialised_storage_holds_garbage() {
    let scratch = op(BufferLoadDword, &[v(2), OFF, SCRATCH_BUFFER, WAVE_OFFSET]);
    for read in [op(VMovB32, &[v(2), v(9)]), op(DsReadB32, &[v(2), SLOT]), scratch] {
        let lanes = lanes_after(&[read]);
        assert!(!lanes.contains(&0) && lanes[0] != lanes[1], "{}", read.display(&GFX900));
    }
}

#[test]
fn only_a_compare_and_swap_may_overhang_and_it_may_not_change_the_overhang() {
    let last_half = |new, access| {
        let start = [op(SMovB64, &[EXEC, k(1)]), op(VMovB32, &[v(3), k(1024)]), op(VMovB32, &[v(4), k(7)])];
        let swap = [op(VMovB32, &[v(5), k(new)]), op(DsWriteB16, &[v(3), v(4)]), access];
        let mut rig =
            Rig::new(&[&start[..], &swap, &[op(DsReadU16, &[v(2), v(3)]), wait(0, 0), store(2)]].concat());
        rig.launch.dynamic_lds = 2;
        rig.run().ok().map(|_| rig.buffer[0])
    };
    let swap = op(DsCmpstB32, &[v(3), v(4), v(5)]);
    assert_eq!([9, 0x1_0009].map(|new| last_half(new, swap)), [Some(9), None]);
    assert_eq!(last_half(0, op(DsOrB32, &[v(3), v(5)])), None);
}
