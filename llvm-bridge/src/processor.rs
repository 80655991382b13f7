//! The amdgcn processors that LLVM 22 knows, and the little that the bridge must know of each.

use ptx2gcn_isa_amdgpu::object::KernelMetadata;

/// How code changes the rounding mode for one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModeSwitch {
    /// By `s_setreg`, which needs two wait states before the next one.
    SetReg,
    /// By `s_round_mode`.
    RoundMode,
    /// The same, where reading a transcendental's result needs a wait.
    RoundModeAfterWait,
}

/// What the processors of a family share.
#[derive(Debug)]
pub struct Family {
    /// It has generic addresses.
    pub flat: bool,
    /// It has `v_perm_b32`, `ds_bpermute_b32` and DPP.
    pub permute: bool,
    /// DPP has the control `row_xmask`.
    pub row_xor: bool,
    /// The words of a vector of halves that a lane brings to a 16x16x16 WMMA, if it has those.
    pub wmma_words: Option<usize>,
    /// The intrinsic that reads its fastest clock of 64 bits.
    pub cycle_counter: &'static str,
    /// It has a counter of constant rate.
    pub steady_counter: bool,
    /// The fields that tell its compute units apart, highest first: `[hardware register, start, bits]`.
    pub unit_id: &'static [[u64; 3]],
    /// It has four-byte dot products for operands of equal sign.
    pub dot4: bool,
    /// How it changes the rounding mode.
    pub mode_switch: ModeSwitch,
    /// The lanes of all the VGPRs of one SIMD.
    vgpr_lanes: u32,
    /// The unit in which those are allocated.
    vgpr_granule_lanes: u32,
    /// `(most SGPRs, waves per SIMD)`, ascending in SGPRs.
    sgpr_steps: &'static [(u32, u32)],
    max_waves: u32,
    /// The LDS and the barriers of the four SIMDs that one group may spread over.
    lds_bytes: u32,
    barriers: u32,
}

const HW_ID: u64 = 4;
const XCC_ID: u64 = 20;
const HW_ID1: u64 = 23;

const GFX6: Family = Family {
    flat: false,
    permute: false,
    row_xor: false,
    wmma_words: None,
    cycle_counter: "llvm.amdgcn.s.memtime",
    steady_counter: false,
    unit_id: &[[HW_ID, 8, 7]],
    dot4: false,
    mode_switch: ModeSwitch::SetReg,
    vgpr_lanes: 256 * 64,
    vgpr_granule_lanes: 4 * 64,
    sgpr_steps: &[(48, 10), (56, 9), (64, 8), (72, 7), (80, 6), (u32::MAX, 5)],
    max_waves: 10,
    lds_bytes: 64 << 10,
    barriers: 16,
};
const GFX7: Family = Family { flat: true, ..GFX6 };
const GCN: Family = Family {
    permute: true,
    steady_counter: true,
    sgpr_steps: &[(80, 10), (88, 9), (100, 8), (u32::MAX, 7)],
    ..GFX7
};
const GCN_DOT: Family = Family { dot4: true, ..GCN };
const CDNA1: Family = Family { unit_id: &[[HW_ID, 8, 8]], ..GCN_DOT };
const CDNA2: Family = Family { vgpr_lanes: 512 * 64, vgpr_granule_lanes: 8 * 64, max_waves: 8, ..CDNA1 };
const CDNA3: Family = Family { unit_id: &[[XCC_ID, 0, 3], [HW_ID, 8, 7]], ..CDNA2 };
const CDNA4: Family = Family { lds_bytes: 160 << 10, ..CDNA3 };
const RDNA1: Family = Family {
    row_xor: true,
    unit_id: &[[HW_ID1, 18, 3], [HW_ID1, 16, 1], [HW_ID1, 10, 4]],
    mode_switch: ModeSwitch::RoundMode,
    vgpr_lanes: 1024 * 32,
    vgpr_granule_lanes: 8 * 32,
    sgpr_steps: &[],
    max_waves: 20,
    lds_bytes: 128 << 10,
    barriers: 32,
    ..GCN
};
const RDNA1_DOT: Family = Family { dot4: true, ..RDNA1 };
const RDNA2: Family = Family { vgpr_granule_lanes: 16 * 32, max_waves: 16, ..RDNA1_DOT };
const RDNA3: Family = Family {
    mode_switch: ModeSwitch::RoundModeAfterWait,
    wmma_words: Some(8),
    cycle_counter: "llvm.readsteadycounter",
    ..RDNA2
};
const RDNA3_LARGE: Family = Family { vgpr_lanes: 1536 * 32, vgpr_granule_lanes: 24 * 32, ..RDNA3 };
const RDNA4: Family = Family {
    mode_switch: ModeSwitch::RoundMode,
    wmma_words: Some(4),
    cycle_counter: "llvm.readcyclecounter",
    ..RDNA3_LARGE
};
const GFX125: Family =
    Family { lds_bytes: 320 << 10, barriers: 16, cycle_counter: "llvm.readcyclecounter", ..RDNA2 };

/// One value of `-mcpu`.
#[derive(Debug)]
pub struct Processor {
    /// LLVM's name for it.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// What it can do.
    pub family: &'static Family,
}

macro_rules! processors {
    ($($family:ident: $($name:literal $(| $alias:literal)*),*;)*) => {
        &[$($(Processor { name: $name, aliases: &[$($alias),*], family: &$family },)*)*]
    };
}

static PROCESSORS: &[Processor] = processors! {
    GFX6: "gfx600" | "tahiti", "gfx601" | "pitcairn" | "verde", "gfx602" | "hainan" | "oland";
    GFX7: "gfx700" | "kaveri", "gfx701" | "hawaii", "gfx702", "gfx703" | "kabini" | "mullins";
    GFX7: "gfx704" | "bonaire", "gfx705";
    GCN: "gfx801" | "carrizo", "gfx802" | "iceland" | "tonga", "gfx803" | "fiji" | "polaris10" | "polaris11";
    GCN: "gfx805" | "tongapro", "gfx810" | "stoney", "gfx900", "gfx902", "gfx904";
    GCN_DOT: "gfx906";
    CDNA1: "gfx908";
    GCN: "gfx909";
    CDNA2: "gfx90a";
    GCN: "gfx90c", "gfx9-generic";
    CDNA3: "gfx942";
    CDNA4: "gfx950";
    CDNA3: "gfx9-4-generic";
    RDNA1: "gfx1010";
    RDNA1_DOT: "gfx1011", "gfx1012";
    RDNA1: "gfx1013", "gfx10-1-generic";
    RDNA2: "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx10-3-generic";
    RDNA3_LARGE: "gfx1100", "gfx1101";
    RDNA3: "gfx1102", "gfx1103", "gfx1150";
    RDNA3_LARGE: "gfx1151";
    RDNA3: "gfx1152", "gfx1153", "gfx11-generic";
    RDNA4: "gfx1200", "gfx1201", "gfx12-generic";
    GFX125: "gfx1250", "gfx1251";
};

impl Processor {
    /// Threads in the largest work-group, on every processor.
    pub const MAX_GROUP_SIZE: u32 = 1024;

    /// Every processor, oldest first.
    pub fn all() -> &'static [Self] {
        PROCESSORS
    }

    /// Finds a processor by its name or an alias.
    pub fn by_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    /// Whether it stands for a whole family, which takes version 6 of the code object.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// The waves on the fullest SIMD, with as many of the kernel's largest groups as fit.
    pub fn waves_per_simd(&self, kernel: &KernelMetadata) -> u32 {
        const SIMDS: u32 = 4;
        const LDS_GRANULE: u32 = 512;
        let family = self.family;
        let vgpr_lanes =
            (kernel.vgpr_count.max(1) * kernel.wave_size).next_multiple_of(family.vgpr_granule_lanes);
        let by_sgprs = family.sgpr_steps.iter().find(|&&(most, _)| kernel.sgpr_count <= most);
        let waves = (family.vgpr_lanes / vgpr_lanes).min(by_sgprs.map_or(u32::MAX, |&(_, waves)| waves));
        let group_waves = kernel.max_group_size.div_ceil(kernel.wave_size).max(1);
        let groups = (waves.min(family.max_waves) * SIMDS / group_waves)
            .min(if group_waves > 1 { family.barriers } else { u32::MAX })
            .min(family.lds_bytes / kernel.lds_size.next_multiple_of(LDS_GRANULE).max(1));
        (groups * group_waves).div_ceil(SIMDS)
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Processor {}

#[test]
fn every_native_target_is_a_processor() {
    for target in ptx2gcn_isa_amdgpu::Target::all() {
        for name in target.aliases.iter().chain([&target.name]) {
            assert_eq!(Processor::by_name(name).map(|processor| processor.name), Some(target.name));
        }
    }
}
