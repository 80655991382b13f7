//! Barriers beyond a plain `bar.sync 0`, and locks.

use super::Generator;
use super::memory::GUARDED_CELLS;
use crate::Feature;
use crate::program::Statement;

/// `#` is `bar` or `barrier`.
const TALLIES: &str = "#.red.(popc.u32 <=32>|and.pred <=p>|or.pred <=p>), 0, (|!)<%p>;";

impl Generator<'_> {
    pub(super) fn barrier_reduction(&mut self) -> Option<Statement> {
        self.place.converged.then_some(())?;
        Some(self.expand(&format!("bar barrier: {TALLIES}")).into())
    }

    /// The block meets at one barrier, through different instructions.
    pub(super) fn parted_barriers(&mut self) -> Option<Statement> {
        self.place.converged.then_some(())?;
        let tally = self.chance(30).then(|| self.choose_alternatives(&format!("barrier: {TALLIES}")));
        self.in_both_arms(String::new(), |g| match &tally {
            Some(template) => g.expand(template),
            None => g.exchange_across("barrier.sync 0;"),
        })
    }

    /// Warps exchange values in pairs, each pair with barriers of its own. The last or the first may be alone.
    pub(super) fn named_barriers(&mut self) -> Option<Statement> {
        // A count would be wrong once a warp has ended.
        (self.place.converged && !self.has(Feature::Exits)).then_some(())?;
        self.uniform = false;
        // In half of the programs, a pair is not one wave of 64.
        let shift = 32 * (self.style.shape.block[0] % 2);
        let (number, count) = ("%source", "%members");
        let start = format!(
            "add.s32 %u32, %rank, {shift}; shr.u32 {number}, %u32, 6; mad.lo.s32 {number}, {number}, 3, 1;
             xor.b32 %t32, %u32, 32; and.b32 %t32, %t32, -32; sub.s32 %t32, %t32, {shift};
             setp.lt.u32 %tp, %t32, %threads; selp.b32 {count}, 64, 32, %tp;"
        );
        let post = self.expand("st.shared.b32 [%post], <%32>;");
        let read = self.expand(&format!(
            "xor.b32 %t32, %u32, <32..64>; sub.s32 %t32, %t32, {shift}; setp.lt.u32 %tp, %t32, %threads;
             mov.u32 %u32, posts; mad.lo.s32 %t32, %t32, 4, %u32; @%tp ld.shared.b32 <=32>, [%t32];"
        ));
        let [sync, arrive] = ["sync", "arrive"].map(|verb| format!("barrier.{verb} {number}, {count};"));
        let next = format!("add.s32 {number}, {number}, 1;");
        if self.rng.bool() {
            let tally = self.expand(&format!("barrier.red.popc.u32 <=32>, {number}, {count}, <%p>;"));
            let last = if self.rng.bool() { &tally } else { &sync };
            return Some(format!("{start} {next} {next} {post} {sync} {read} {last}").into());
        }
        let (consumer, join) = (self.label("consumer"), self.label("join"));
        let branch = format!("and.b32 %t32, %u32, 32; setp.ne.b32 %tp, %t32, 0; @%tp bra {consumer};");
        let produce = format!("{post} {arrive} {next} {sync} bra {join};");
        Some(format!("{start} {branch} {produce} {consumer}: {sync} {read} {next} {arrive} {join}:").into())
    }

    /// A plain addition to a cell that all threads share, under one of two locks.
    pub(super) fn locked_update(&mut self) -> Option<Statement> {
        (self.is_kernel() && self.place.repeats <= 3).then_some(())?;
        let (spin, end, style) = (self.label("spin"), self.label("end"), self.rng.u8(..4));
        // A lock has two words. Tickets need locks of their own.
        let first = if style == 0 { 16 } else { 0 };
        let start = self.expand(&format!(
            "and.b32 %t32, <32>, 8; add.s32 %t32, %t32, {first}; cvt.u64.u32 %t64, %t32;
             mov.u64 %address, locks; add.s64 %address, %address, %t64; add.s64 %t64, %t64, %output;"
        ));
        let cell = format!("[%t64+{GUARDED_CELLS}]");
        let update = self.expand(&format!(
            "ld.global.b32 %t32, {cell}; add.s32 %t32, %t32, <32>; st.global.b32 {cell}, %t32;"
        ));
        let (acquire, fence) = self.pick(&[(".acquire.gpu", ""), ("", "membar.gl;")]);
        let attempt = self.expand(&format!(
            "atom{acquire}.global.(cas.b32 %t32, [%address], 0, 1|exch.b32 %t32, [%address], 1); setp.ne.b32 %tp, %t32, 0;"
        ));
        let release = self.pick(&[
            "st.release.gpu.global.b32 [%address], 0;",
            "membar.gl; atom.global.exch.b32 %t32, [%address], 0;",
        ]);
        let text = match style {
            0 => format!(
                "atom.global.add.u32 %u32, [%address], 1;
                 {spin}: ld.acquire.gpu.global.b32 %t32, [%address+4]; setp.ne.b32 %tp, %t32, %u32; @%tp bra {spin};
                 {update} red.release.gpu.global.add.u32 [%address+4], 1;"
            ),
            1 => format!("{spin}: {attempt} @%tp bra {end}; {fence} {update} {release} {end}: @%tp bra {spin};"),
            _ => format!("{spin}: {attempt} @%tp bra {spin}; {fence} {update} {release}"),
        };
        Some((start + &text).into())
    }
}
