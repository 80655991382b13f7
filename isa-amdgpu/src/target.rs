//! The chips that we compile for, one row each, and how many waves of a kernel fit on them.

use std::fmt;

/// A family of chips that share opcode numbers and instruction layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generation {
    /// Vega.
    Gfx9,
}

impl Generation {
    /// How many generations the opcode tables have a column for.
    pub const COUNT: usize = 1;
}

/// Something that only some chips have. Ask with [`Target::has`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Memory instructions may be replayed, so a clause must not overwrite its own inputs.
    Xnack,
    /// Registers may be ECC-protected, so a 16-bit load clobbers the other half of its register.
    SramEcc,
    /// `global_*` instructions.
    GlobalInsts,
    /// `scratch_*` instructions.
    ScratchInsts,
    /// `src_shared_base` and `src_private_base` can be read as operands.
    ApertureRegs,
    /// Sub-dword addressing of VOP1, VOP2 and VOPC operands.
    Sdwa,
    /// Data-parallel primitives: the first source comes from another lane.
    Dpp,
    /// The `v_pk_*` instructions on pairs of 16-bit values.
    PackedMath,
    /// The unfused, always flushing `v_mad_f32` and `v_mac_f32`.
    MadF32,
    /// The unfused `v_mad_mix*` instructions.
    MadMix,
    /// A VOP3 instruction may carry a 32-bit literal.
    Vop3Literal,
    /// A `scratch_*` access with an SGPR base and a negative offset faults.
    NegativeScratchOffsetBug,
}

const fn features(list: &[Feature]) -> u64 {
    let (mut bits, mut i) = (0, 0);
    while i < list.len() {
        bits |= 1 << list[i] as u32;
        i += 1;
    }
    bits
}

/// The inclusive range of a memory instruction's immediate byte offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetRange {
    /// The least offset.
    pub min: i32,
    /// The greatest offset.
    pub max: i32,
}

impl OffsetRange {
    const fn signed(bits: u32) -> Self {
        Self { min: -(1 << (bits - 1)), max: (1 << (bits - 1)) - 1 }
    }

    const fn unsigned(bits: u32) -> Self {
        Self { min: 0, max: (1 << bits) - 1 }
    }

    /// Whether `offset` can be encoded.
    pub fn contains(self, offset: i64) -> bool {
        (i64::from(self.min)..=i64::from(self.max)).contains(&offset)
    }
}

/// The immediate offsets that each form of memory instruction can encode.
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    /// `s_load_*`. Its sum with the SGPR offset must not be negative.
    pub smem: OffsetRange,
    /// `global_*`.
    pub global: OffsetRange,
    /// `scratch_*`.
    pub scratch: OffsetRange,
    /// `flat_*`.
    pub flat: OffsetRange,
    /// `buffer_*`.
    pub buffer: OffsetRange,
    /// `ds_*` with one address.
    pub ds: OffsetRange,
}

/// The largest value of each field of `s_waitcnt`, which means "do not wait".
#[derive(Clone, Copy, Debug)]
pub struct CounterMaxima {
    /// Vector memory.
    pub vm: u8,
    /// Exports.
    pub exp: u8,
    /// LDS, scalar memory and messages.
    pub lgkm: u8,
}

/// The vector register file.
#[derive(Clone, Copy, Debug)]
pub struct VgprFile {
    /// Registers per lane that the waves of one SIMD share.
    pub per_simd: u32,
    /// Registers that one wave can name.
    pub addressable: u32,
    /// The unit in which the hardware allocates.
    pub granule: u32,
    /// The unit in which the kernel descriptor counts.
    pub encoding_granule: u32,
    /// A tuple starts on a multiple of this.
    pub tuple_alignment: u32,
}

/// The scalar register file.
#[derive(Clone, Copy, Debug)]
pub struct SgprFile {
    /// Registers that a program can use freely, from `s0` up.
    pub usable: u32,
    /// The unit in which the kernel descriptor counts.
    pub encoding_granule: u32,
    /// Registers that the declared count includes when the kernel uses VCC.
    pub tail_vcc: u32,
    /// The same when XNACK may be on; it covers VCC.
    pub tail_xnack: u32,
    /// The same when the kernel uses flat scratch; it covers the other two.
    pub tail_flat_scratch: u32,
    /// `(most declared SGPRs, waves per SIMD)`, ascending in SGPRs.
    pub occupancy: &'static [(u32, u32)],
}

/// One chip. Passes read these fields and never test the chip's name or generation.
#[derive(Debug)]
pub struct Target {
    /// LLVM's name for it.
    pub name: &'static str,
    /// Other names that `-mcpu` takes.
    pub aliases: &'static [&'static str],
    /// The machine field of the ELF header's `e_flags`.
    pub elf_machine: u32,
    /// Which opcode numbers and layouts it decodes.
    pub generation: Generation,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// SIMDs that share one LDS, and so one work-group.
    pub simds_per_cu: u32,
    /// Waves that a SIMD can hold.
    pub max_waves_per_simd: u32,
    /// Work-groups of more than one wave that a compute unit can hold; each needs a barrier.
    pub max_groups_per_cu: u32,
    /// Threads in the largest work-group.
    pub max_group_size: u32,
    /// The vector registers.
    pub vgprs: VgprFile,
    /// The scalar registers.
    pub sgprs: SgprFile,
    /// Bytes of LDS that one work-group may use.
    pub lds_size: u32,
    /// Bytes of LDS that the groups of a compute unit share.
    pub lds_per_cu: u32,
    /// The unit in which LDS is allocated, in bytes.
    pub lds_granule: u32,
    /// The most scratch bytes that a lane may use.
    pub max_scratch_per_lane: u32,
    /// Distinct SGPRs and literals that one VALU instruction may read.
    pub constant_bus_limit: u32,
    /// Immediate offset ranges.
    pub offsets: Offsets,
    /// Wait counter ranges.
    pub counters: CounterMaxima,
    features: u64,
}

/// Vega 10.
pub static GFX900: Target = Target {
    name: "gfx900",
    aliases: &[],
    elf_machine: 0x2c,
    generation: Generation::Gfx9,
    wave_size: 64,
    simds_per_cu: 4,
    max_waves_per_simd: 10,
    max_groups_per_cu: 16,
    max_group_size: 1024,
    vgprs: VgprFile { per_simd: 256, addressable: 256, granule: 4, encoding_granule: 4, tuple_alignment: 1 },
    sgprs: SgprFile {
        usable: 102,
        encoding_granule: 8,
        tail_vcc: 2,
        tail_xnack: 4,
        tail_flat_scratch: 6,
        occupancy: &[(80, 10), (88, 9), (100, 8), (u32::MAX, 7)],
    },
    lds_size: 65536,
    lds_per_cu: 65536,
    lds_granule: 512,
    max_scratch_per_lane: 131_056,
    constant_bus_limit: 1,
    offsets: Offsets {
        smem: OffsetRange::signed(21),
        global: OffsetRange::signed(13),
        scratch: OffsetRange::signed(13),
        flat: OffsetRange::unsigned(12),
        buffer: OffsetRange::unsigned(12),
        ds: OffsetRange::unsigned(16),
    },
    counters: CounterMaxima { vm: 63, exp: 7, lgkm: 15 },
    features: features(&[
        Feature::Xnack,
        Feature::GlobalInsts,
        Feature::ScratchInsts,
        Feature::ApertureRegs,
        Feature::Sdwa,
        Feature::Dpp,
        Feature::PackedMath,
        Feature::MadF32,
        Feature::MadMix,
        Feature::NegativeScratchOffsetBug,
    ]),
};

static TARGETS: &[&Target] = &[&GFX900];

impl Target {
    /// Every target, oldest first.
    pub fn all() -> &'static [&'static Target] {
        TARGETS
    }

    /// Finds a target by its name or an alias.
    pub fn by_name(name: &str) -> Option<&'static Target> {
        TARGETS.iter().copied().find(|target| target.name == name || target.aliases.contains(&name))
    }

    /// Finds the target that an ELF header's `e_flags` names.
    pub fn by_elf_flags(flags: u32) -> Option<&'static Target> {
        TARGETS.iter().copied().find(|target| target.elf_machine == flags & 0xff)
    }

    /// The `e_flags` of an object that runs with XNACK and SRAMECC in any state.
    pub fn elf_flags(&self) -> u32 {
        let any = |feature, bits| if self.has(feature) { bits } else { 0 };
        self.elf_machine | any(Feature::Xnack, 0x100) | any(Feature::SramEcc, 0x400)
    }

    /// Whether the chip has `feature`.
    pub const fn has(&self, feature: Feature) -> bool {
        self.features & (1 << feature as u32) != 0
    }

    /// SGPRs in a lane mask such as EXEC.
    pub const fn lane_mask_dwords(&self) -> u32 {
        self.wave_size / 32
    }

    /// The SGPRs that a kernel declares beyond those that it names.
    pub fn sgpr_tail(&self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        let needs = |needed, count| if needed { count } else { 0 };
        needs(uses_vcc, self.sgprs.tail_vcc)
            .max(needs(self.has(Feature::Xnack), self.sgprs.tail_xnack))
            .max(needs(uses_flat_scratch, self.sgprs.tail_flat_scratch))
    }

    /// Waves in a work-group of `group_size` threads.
    pub fn waves_per_group(&self, group_size: u32) -> u32 {
        group_size.div_ceil(self.wave_size).max(1)
    }

    /// The waves per SIMD that `vgprs` registers allow.
    pub fn waves_with_vgprs(&self, vgprs: u32) -> u32 {
        let granules = vgprs.max(1).div_ceil(self.vgprs.granule);
        (self.vgprs.per_simd / self.vgprs.granule / granules).min(self.max_waves_per_simd)
    }

    /// The waves per SIMD that `sgprs` declared registers, tail included, allow.
    pub fn waves_with_sgprs(&self, sgprs: u32) -> u32 {
        let row = self.sgprs.occupancy.iter().find(|&&(most, _)| sgprs <= most);
        row.map_or(self.max_waves_per_simd, |&(_, waves)| waves)
    }

    /// The waves on the fullest SIMD when a compute unit holds as many whole groups as it can; 0 if
    /// not even one fits. `sgprs` includes the tail, and `lds` is in bytes per group.
    pub fn waves_per_simd(&self, vgprs: u32, sgprs: u32, lds: u32, group_size: u32) -> u32 {
        let group_waves = self.waves_per_group(group_size);
        let by_registers = self.waves_with_vgprs(vgprs).min(self.waves_with_sgprs(sgprs));
        let mut groups = by_registers * self.simds_per_cu / group_waves;
        if group_waves > 1 {
            groups = groups.min(self.max_groups_per_cu);
        }
        if lds > 0 {
            groups = groups.min(self.lds_per_cu / self.lds_granule / lds.div_ceil(self.lds_granule));
        }
        (groups * group_waves).div_ceil(self.simds_per_cu)
    }

    /// The most VGPRs with which `waves` waves fit on a SIMD.
    pub fn max_vgprs(&self, waves: u32) -> u32 {
        let share = self.vgprs.per_simd / waves.clamp(1, self.max_waves_per_simd);
        (share - share % self.vgprs.granule).min(self.vgprs.addressable)
    }

    /// The most SGPRs that a kernel can name, besides a tail of `tail`, with `waves` waves on a SIMD.
    pub fn max_sgprs(&self, waves: u32, tail: u32) -> u32 {
        let waves = waves.min(self.max_waves_per_simd);
        let row = self.sgprs.occupancy.iter().rfind(|&&(_, allowed)| allowed >= waves);
        row.map_or(u32::MAX, |&(most, _)| most).saturating_sub(tail).min(self.sgprs.usable)
    }

    /// The most VGPRs with which a group of `group_size` threads can start at all.
    pub fn vgpr_budget(&self, group_size: u32) -> u32 {
        self.max_vgprs(self.waves_per_group(group_size).div_ceil(self.simds_per_cu))
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Target {}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gfx900_is_found_by_name_and_by_flags() {
        assert_eq!(Target::by_name("gfx900").map(Target::elf_flags), Some(0x12c));
        assert_eq!(Target::by_elf_flags(0x12c), Some(&GFX900));
        assert_eq!(Target::by_name("gfx9"), None);
    }

    #[test]
    fn register_limits_match_llvm() {
        let most: Vec<u32> = (1..=10).map(|waves| GFX900.max_vgprs(waves)).collect();
        assert_eq!(most, [256, 128, 84, 64, 48, 40, 36, 32, 28, 24]);
        assert_eq!([24, 25, 84, 85, 256].map(|n| GFX900.waves_with_vgprs(n)), [10, 9, 3, 2, 1]);
        assert_eq!([10, 9, 8, 7].map(|waves| GFX900.max_sgprs(waves, 4)), [76, 84, 96, 102]);
        assert_eq!([1024, 512, 256, 64].map(|size| GFX900.vgpr_budget(size)), [64, 128, 256, 256]);
    }

    #[test]
    fn occupancy_counts_whole_groups() {
        assert_eq!(GFX900.waves_per_simd(24, 16, 0, 256), 10);
        assert_eq!(GFX900.waves_per_simd(24, 16, 0, 1024), 8);
        assert_eq!(GFX900.waves_per_simd(24, 16, 0, 128), 8);
        assert_eq!(GFX900.waves_per_simd(24, 90, 0, 64), 8);
        assert_eq!(GFX900.waves_per_simd(24, 16, 20_000, 256), 3);
        assert_eq!(GFX900.waves_per_simd(68, 16, 0, 1024), 0);
    }
}
