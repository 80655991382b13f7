//! Every launch file gives its expected results, in every way that we can run it.

use std::fs;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;
use ptx2gcn_launch::Launch;

use crate::{Case, MCPU, compile, output, ptx2gcn, trial};

const WAYS: &[(&str, &[&str])] = &[
    ("ir-O0", &["--on=ir", "-O0"]),
    ("ir-O3", &["--on=ir", "-O3"]),
    ("sim-O0", &["--on=sim", "-O0"]),
    ("sim-O3", &["--on=sim", "-O3"]),
    #[cfg(feature = "llvm")]
    ("llvm-O0", &["--backend=llvm", "-O0"]),
    #[cfg(feature = "llvm")]
    ("llvm-O3", &["--backend=llvm", "-O3"]),
];

pub fn trials(case: &Case) -> impl Iterator<Item = Trial> {
    let runs = WAYS.iter().map(|&(way, flags)| {
        let path = case.path.clone();
        trial(format!("{way}::{}", case.name), move |_| {
            output(ptx2gcn().arg("run").arg(path).arg(MCPU).args(flags)).map(drop)
        })
    });
    runs.into_iter().chain([through_ir_text(case)]).chain(as_recorded(case))
}

/// The IR that is printed compiles again, to code that is still right.
fn through_ir_text(case: &Case) -> Trial {
    let path = case.path.clone();
    trial(format!("ir-text::{}", case.name), move |scratch| {
        let (ir, object) = (scratch.join("module.ir"), scratch.join("module.hsaco"));
        fs::write(&ir, compile(&Launch::load(&path)?.ptx, &["--emit=ir"])?)?;
        fs::write(&object, compile(&ir, &[])?)?;
        let printed = output(ptx2gcn().arg("run").arg(path).arg("--code-object").arg(object))?;
        ensure!(printed.is_empty(), "success is silent");
        Ok(())
    })
}

/// The arrays that a launch expects exactly are those that an NVIDIA GPU gave, if one has run it.
fn as_recorded(case: &Case) -> Option<Trial> {
    let lines = include_str!("../hardware/launches.tsv").lines();
    let rows: Vec<Vec<_>> =
        lines.map(|line| line.split('\t').collect::<Vec<_>>()).filter(|row| row[0] == case.name).collect();
    let path = case.path.clone();
    (!rows.is_empty()).then(|| {
        trial(format!("recorded::{}", case.name), move |_| {
            let launch = Launch::load(&path)?;
            for row in rows {
                let (name, checksum, verdict) = (row[1], row[2], row[3]);
                ensure!(verdict == "met", "the GPU did not give the expected `{name}`");
                let memory =
                    launch.buffers.get(name).or(launch.globals.get(name)).context("a buffer is gone")?;
                if let Some(wanted) = memory.wanted().filter(|_| memory.tolerance == Default::default()) {
                    ensure!(xtask::checksum(&wanted.bytes) == checksum, "`{name}` is not what the GPU gave");
                }
            }
            Ok(())
        })
    })
}
