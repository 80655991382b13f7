//! Instructions that move data between lanes, or between a lane and an SGPR.

use ptx2gcn_isa_amdgpu::{Dpp, DppControl, Inst, Opcode, Type};

use crate::error::FaultKind;
use crate::registers::{LANES, Registers, index_of, set_bits};

pub(super) fn execute(inst: &Inst, regs: &mut Registers) -> Result<(), FaultKind> {
    let ([result, a, b, ..], exec) = (inst.operands, regs.exec());
    let chosen_lane = || regs.read(b, Type::B32) as usize % LANES;
    match inst.opcode {
        Opcode::VReadlaneB32 => regs.write(result, regs.read_lane(a, chosen_lane()) as u64),
        Opcode::VReadfirstlaneB32 => {
            regs.write(result, regs.read_lane(a, set_bits(exec).next().unwrap_or(0)) as u64)
        }
        Opcode::VWritelaneB32 => regs.write_lane(result, chosen_lane(), regs.read(a, Type::B32).into()),
        Opcode::VSwapB32 => {
            for lane in set_bits(exec) {
                let (first, second) = (regs.read_lane(result, lane), regs.read_lane(a, lane));
                regs.write_lane(result, lane, second);
                regs.write_lane(a, lane, first);
            }
        }
        _ => {
            let moved = through_crossbar(inst, regs)?;
            set_bits(exec).for_each(|lane| regs.write_lane(result, lane, moved[lane].into()));
        }
    }
    Ok(())
}

/// The `ds_*` permutes. A disabled lane supplies 0.
fn through_crossbar(inst: &Inst, regs: &Registers) -> Result<[u32; LANES], FaultKind> {
    let (exec, offset) = (regs.exec(), inst.mods.offset as usize);
    let data = &regs.vector[index_of(inst.sources()[inst.sources().len() - 1])];
    let addressed = |lane| (regs.read_lane(inst.operands[1], lane) as usize + offset) / 4 % LANES;
    let mut moved = [0; LANES];
    for lane in set_bits(exec) {
        let (from, to) = match (inst.opcode, offset >> 14) {
            (Opcode::DsPermuteB32, _) => (lane, addressed(lane)),
            (Opcode::DsBpermuteB32, _) => (addressed(lane), lane),
            (_, 0 | 1) => ((((lane & (offset | 32)) | (offset >> 5 & 31)) ^ (offset >> 10 & 31)), lane),
            (_, 2) => (quad_source(lane, offset as u8), lane),
            _ => return Err(FaultKind::Unsupported("the FFT and rotate swizzles")),
        };
        moved[to] = if exec >> from & 1 != 0 { data[from] } else { 0 };
    }
    Ok(moved)
}

fn quad_source(lane: usize, selectors: u8) -> usize {
    (lane & !3) | usize::from(selectors >> (2 * (lane & 3)) & 3)
}

/// Moves `values` between lanes, and returns the lanes that go on to be written.
pub(super) fn dpp(dpp: Dpp, values: &mut [u64; LANES], exec: u64) -> u64 {
    let (before, mut written) = (*values, 0);
    for lane in set_bits(exec) {
        let source = dpp_source(dpp.control, lane).filter(|&from| exec >> from & 1 != 0);
        values[lane] = source.map_or(0, |from| before[from]);
        let selected = (dpp.row_mask >> (lane / 16)) & (dpp.bank_mask >> (lane / 4 % 4)) & 1 != 0;
        written |= u64::from(selected && (source.is_some() || dpp.bound_ctrl)) << lane;
    }
    written
}

fn dpp_source(control: DppControl, lane: usize) -> Option<usize> {
    let (row, column) = (lane & !15, lane & 15);
    match control {
        DppControl::QuadPerm(selectors) => Some(quad_source(lane, selectors)),
        DppControl::RowShl(by) => Some(lane + usize::from(by)).filter(|&from| from < row + 16),
        DppControl::RowShr(by) => column.checked_sub(by.into()).map(|from| row + from),
        DppControl::RowRor(by) => Some(row + (column + 16 - usize::from(by)) % 16),
        DppControl::WaveShl => Some(lane + 1).filter(|&from| from < LANES),
        DppControl::WaveRol => Some((lane + 1) % LANES),
        DppControl::WaveShr => lane.checked_sub(1),
        DppControl::WaveRor => Some((lane + LANES - 1) % LANES),
        DppControl::RowMirror => Some(lane ^ 15),
        DppControl::RowHalfMirror => Some(lane ^ 7),
        DppControl::RowBcast15 => row.checked_sub(1),
        DppControl::RowBcast31 => (lane >= 32).then_some(31),
        DppControl::RowShare(from) => Some(row + usize::from(from)),
        DppControl::RowXmask(mask) => Some(lane ^ usize::from(mask)),
        DppControl::Lanes(_) => control.lane_sources().map(|from| (lane & !7) + usize::from(from[lane & 7])),
    }
}
