//! Time as kernels see it, and where they run.

use ptx2gcn_isa_amdgpu::Target;

use crate::dispatch::COMPUTE_UNITS;
use crate::memory::garbage;

/// A 1.6 GHz chip with a steady clock of 100 MHz.
const CYCLES_PER_TICK: u64 = 16;

/// The cycles that all waves of a device have taken, one after another, so it never goes back.
#[derive(Clone, Copy)]
pub(crate) struct Clock(pub u64);

impl Clock {
    /// The low halves of both clocks are about to wrap, which exposes code that reads only those.
    pub const AT_POWER_ON: Clock = Clock((CYCLES_PER_TICK << 32) - 4096);

    pub fn cycles(self) -> u64 {
        self.0
    }

    pub fn ticks(self) -> u64 {
        self.0 / CYCLES_PER_TICK
    }
}

/// The hardware register `id` of the group that started as number `serial`, if it tells where that runs.
/// The bits that do not name the compute unit are garbage.
pub(crate) fn location(target: &Target, id: u8, serial: u64) -> Option<u32> {
    // Real numbers have gaps. An odd factor keeps them distinct and reaches every field.
    let mut unit = (serial % u64::from(COMPUTE_UNITS)) as u32 * 37;
    let mut register = None;
    for field in target.compute_unit {
        if field.id == id {
            let mask = ((1 << field.bits) - 1) << field.offset;
            register = Some(register.unwrap_or(garbage(serial)) & !mask | unit << field.offset & mask);
        }
        unit >>= field.bits;
    }
    register
}
