//! When and where a wave runs.

use ptx2gcn_isa_amdgpu::Opcode::{self, *};
use ptx2gcn_isa_amdgpu::target::{CycleClock, SteadyClock};
use ptx2gcn_isa_amdgpu::{HwReg, Modifiers};
use ptx2gcn_midend::ir::{Clock, IntOp, Ordering};

use super::Selector;
use crate::mir::{Mode, Word, Words};

impl Selector<'_> {
    pub(super) fn clock(&mut self, clock: Clock) -> Words {
        match (clock, self.target.cycle_clock) {
            (Clock::Cycles, CycleClock::Memtime) => self.read_hardware(SMemtime, 0),
            (Clock::Cycles, CycleClock::Halves) => {
                let halves = [HwReg::SHADER_CYCLES_HI, HwReg::SHADER_CYCLES, HwReg::SHADER_CYCLES_HI];
                let [before, low, high] = halves.map(|id| self.read_field(HwReg { id, offset: 0, bits: 32 }));
                self.salu(SCmpEqU32, &[&[before], &[high]]);
                Words::pair(self.salu32(SCselectB32, &[low, Word::Const(0)]), high)
            }
            // A count that wraps every millisecond would break the loops that wait for a time.
            (Clock::Cycles, CycleClock::Short) => self.steady_ticks(),
            (Clock::Nanoseconds, _) => {
                let ticks = self.steady_ticks();
                let [eight_times, twice] =
                    [3, 1].map(|amount| self.salu(SLshlB64, &[&ticks, &[Word::Const(amount)]]));
                self.add64(IntOp::Add, &eight_times, &twice)
            }
        }
    }

    pub(super) fn compute_unit(&mut self) -> Word {
        self.target.compute_unit.iter().rfold(Word::Const(0), |above, &field| {
            let (own, shifted) =
                (self.read_field(field), self.int32(IntOp::Shl, above, Word::Const(field.bits.into())));
            self.int32(IntOp::Or, own, shifted)
        })
    }

    fn steady_ticks(&mut self) -> Words {
        match self.target.steady_clock {
            SteadyClock::Memrealtime => self.read_hardware(SMemrealtime, 0),
            SteadyClock::Message => self.read_hardware(SSendmsgRtnB64, SteadyClock::GET_REALTIME),
        }
    }

    fn read_field(&mut self, field: HwReg) -> Word {
        self.read_hardware(SGetregB32, field.pack())[0]
    }

    fn read_hardware(&mut self, opcode: Opcode, simm16: u16) -> Words {
        let words = self.emit_with_results(
            opcode,
            &[] as &[Words],
            Modifiers { simm16, ..Modifiers::default() },
            Mode::default(),
        );
        self.last_emitted().ordering = Ordering::Relaxed;
        words
    }
}
