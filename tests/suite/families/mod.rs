//! Generated kernels for the instructions that threads execute together, with results from plain Rust.

mod asynchronous;
mod atomics;
mod matrix;
mod warp;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use ptx2gcn_launch::{Array, Element};
use xtask::Random;
use xtask::sweep::{Format, format};

use crate::engines::{ENGINES, Engine, NATIVE};
use crate::{TARGETS, trial};

/// Three warps, so that one wave of 64 is full and another is not.
const THREADS: usize = 96;
const WARPS: usize = THREADS / 32;

type Family = (&'static str, fn() -> Vec<Program>);

const FAMILIES: &[Family] = &[
    ("warp", warp::programs),
    ("atomics", atomics::programs),
    ("asynchronous", asynchronous::programs),
    ("matrix-transfers", matrix::transfers),
    ("mma", matrix::mma),
    ("wmma", matrix::wmma),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let on_first = ENGINES.iter().map(|&engine| (engine, &TARGETS[0]));
    let ways = on_first.chain(TARGETS[1..].iter().map(|mcpu| (NATIVE, mcpu)));
    ways.flat_map(|(engine, mcpu)| {
        FAMILIES.iter().map(move |&(family, programs)| {
            trial(format!("family::{family}{engine}{mcpu}"), move |scratch| {
                let problem = |program: Program| {
                    let error = program.run(engine, mcpu, scratch).err()?;
                    Some(format!("{}: {error:#}\n", program.name))
                };
                let problems: String = programs().into_iter().filter_map(problem).collect();
                ensure!(problems.is_empty(), "{problems}");
                Ok(())
            })
        })
    })
}

/// Where a program's memory lies while its statements run, and how they name it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Space {
    Global,
    Shared,
    GenericGlobal,
    GenericShared,
}

impl Space {
    const ALL: [Self; 4] = [Self::Global, Self::Shared, Self::GenericGlobal, Self::GenericShared];

    fn modifier(self) -> &'static str {
        [".global", ".shared", "", ""][self as usize]
    }
}

/// One block's work on one buffer. The statements find its address in `memory`, and its global address in
/// `global`. They have `tid`, `lane` and `warp`, and registers `p`, `h`, `r`, `q` and `d` of 1, 16, 32, 32
/// and 64 bits.
struct Program {
    name: String,
    space: Space,
    statements: String,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Program {
    /// Each thread finds its inputs from `r0` on, and leaves its outputs from `q0` on.
    fn per_thread(statements: &str, inputs: &[Vec<u32>], outputs: impl Fn(usize) -> Vec<u32>) -> Self {
        let outputs: Vec<_> = (0..THREADS).map(outputs).collect();
        let (reads, writes) = (inputs[0].len(), outputs[0].len());
        let loads: String = (0..reads).map(|n| format!("ld.global.b32 r{n}, [row+{}];\n", 4 * n)).collect();
        let stores: String =
            (0..writes).map(|n| format!("st.global.b32 [row+{}], q{n};\n", 4 * (reads + n))).collect();
        let rows = |fill: fn(u32) -> u32| {
            let rows = inputs
                .iter()
                .zip(&outputs)
                .flat_map(|(ins, outs)| ins.iter().copied().chain(outs.iter().map(move |&word| fill(word))));
            rows.flat_map(u32::to_le_bytes).collect()
        };
        Self {
            name: statements.to_owned(),
            space: Space::Global,
            statements: format!(
                ".reg .b64 row; mad.wide.u32 row, tid, {}, global;\n{loads}{statements}\n{stores}",
                4 * (reads + writes)
            ),
            before: rows(|word| !word),
            after: rows(|word| word),
        }
    }

    fn ptx(&self) -> String {
        let size = self.before.len();
        let copy = |label: &str, [from, to]: [&str; 2]| {
            format!(
                "bar.sync 0; mul.wide.u32 at, tid, 4;\n\
                 {label}: setp.lt.u64 more, at, {size}; add.u64 from, {from}, at; add.u64 to, {to}, at;\n\
                 @more ld.b32 word, [from]; @more st.b32 [to], word; add.u64 at, at, {}; @more bra {label};\n\
                 bar.sync 0;",
                4 * THREADS
            )
        };
        let (enter, leave) = match self.space {
            Space::Global | Space::GenericGlobal => ("mov.b64 memory, global;".into(), String::new()),
            space => (
                format!(
                    ".shared .align 32 .b8 staged[{size}]; cvta.shared.u64 window, staged;\n{}\nmov.b64 memory, {};",
                    copy("enter", ["global", "window"]),
                    if space == Space::Shared { "staged" } else { "window" }
                ),
                copy("leave", ["window", "global"]),
            ),
        };
        format!(
            ".version 8.7\n.target sm_90\n.address_size 64\n.visible .entry test(.param .u64 buffer)\n{{\n\
             .reg .pred p<4>, more; .reg .b16 h<16>; .reg .b32 r<64>, q<64>, tid, lane, warp, word;\n\
             .reg .b64 d<32>, global, memory, window, at, from, to;\n\
             ld.param.u64 global, [buffer]; mov.u32 tid, %tid.x; mov.u32 lane, %laneid; shr.u32 warp, tid, 5;\n\
             {enter}\n{}\n{leave}\nret;\n}}\n",
            self.statements
        )
    }

    fn run(&self, engine: Engine, mcpu: &str, folder: &Path) -> Result<()> {
        let launch = format!(
            "ptx = 'kernel.ptx'\nkernel = 'test'\ngrid = [1]\nblock = [{THREADS}]\nargs = [{{ ptr = 'io' }}]\n\
             buffers.io = {{ data = 'before.npy', expect = 'after.npy' }}\n"
        );
        fs::write(folder.join("launch.toml"), launch)?;
        fs::write(folder.join("kernel.ptx"), self.ptx())?;
        for (name, bytes) in [("before.npy", &self.before), ("after.npy", &self.after)] {
            fs::write(folder.join(name), Array::flat(Element::Unsigned(4), bytes.clone()).to_npy())?;
        }
        engine.run(&folder.join("launch.toml"), mcpu).map(drop)
    }
}

/// `{r4, r5, r6}` and the like.
fn vector(prefix: &str, numbers: std::ops::Range<usize>) -> String {
    format!("{{{}}}", numbers.map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", "))
}

fn random_bytes(count: usize) -> Vec<u8> {
    let mut random = Random(count as u64);
    (0..count).map(|_| random.bits() as u8).collect()
}

/// The type of an element, by its name in PTX.
#[derive(Clone, Copy, PartialEq)]
struct Type(&'static str);

impl Type {
    fn float(self) -> Option<Format> {
        Some(match self.0 {
            "e4m3" => format(4, 3),
            "e5m2" => format(5, 2),
            "f16" => format(5, 10),
            "bf16" => format(8, 7),
            "f32" | "tf32" => format(8, 23),
            "f64" => format(11, 52),
            _ => return None,
        })
    }

    fn bits(self) -> usize {
        self.float().map_or_else(|| self.0[1..].parse().unwrap_or(0), |format| format.bits() as usize)
    }

    /// An integer wraps.
    fn encode(self, value: f64) -> u64 {
        self.float().map_or(value as i64 as u64, |format| format.encode(value, f64::round_ties_even))
    }

    /// Any integer, or a float so plain that sums of products are exact in any order.
    fn any(self, random: &mut Random) -> f64 {
        match self.float() {
            Some(_) => (random.below(15) as f64 - 7.0) / 2.0,
            None if self.0.starts_with('s') => (random.bits() as i64 >> (64 - self.bits())) as f64,
            None => (random.bits() >> (64 - self.bits())) as f64,
        }
    }

    /// Writes element `index` of an array.
    fn put(self, bytes: &mut [u8], index: usize, value: f64) {
        let (bits, start) = (self.encode(value), index * self.bits());
        for (bit, at) in (start..start + self.bits()).enumerate() {
            bytes[at / 8] = bytes[at / 8] & !(1 << (at % 8)) | ((bits >> bit & 1) as u8) << (at % 8);
        }
    }
}
