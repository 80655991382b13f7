//! The tests that are driven by data: launch files, generated kernels, and the table of instruction forms.
//! `docs/testing.md` says how to add one.

mod assembly;
mod engines;
mod families;
mod kernels;
mod sabotage;
mod sweeps;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use libtest_mimic::{Arguments, Trial};

/// Every test runs for the first of these, and those that depend on the GPU run for all.
static TARGETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let names = std::env::var("PTX2GCN_TEST_MCPU");
    names.as_deref().unwrap_or(xtask::MAIN_TARGETS).split(',').map(|name| format!("-mcpu={name}")).collect()
});

fn main() -> Result<ExitCode> {
    let mut trials = Vec::new();
    for case in cases()? {
        trials.extend(kernels::trials(&case));
        trials.extend(TARGETS.iter().map(|mcpu| assembly::trial(&case, mcpu)));
    }
    trials.extend(families::trials());
    trials.extend(sabotage::trials());
    trials.extend(sweeps::trials()?);
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

/// A launch file of this repository.
#[derive(Clone)]
struct Case {
    /// Its path from the parent of the folder that was searched.
    name: String,
    path: PathBuf,
}

fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let own = ["examples", "tests/kernels"].map(|folder| xtask::workspace().join(folder));
    for folder in
        own.into_iter().chain(std::env::var_os("PTX2GCN_TEST_CASES").iter().flat_map(std::env::split_paths))
    {
        let parent = folder.parent().unwrap_or(&folder);
        for path in xtask::launch_files(&folder)? {
            cases.push(Case { name: path.strip_prefix(parent)?.to_string_lossy().replace('\\', "/"), path });
        }
    }
    Ok(cases)
}

/// A test that is given a scratch folder.
fn trial(name: String, test: impl FnOnce(&Path) -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, move || Ok(test(tempfile::tempdir()?.path()).map_err(|error| format!("{error:#}"))?))
}

fn ptx2gcn() -> Command {
    Command::new(env!("CARGO_BIN_EXE_ptx2gcn"))
}

/// What a command that must succeed prints.
fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(|error| anyhow!("cannot run {command:?}: {error}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}

fn compile(ptx: &Path, flags: &[&str]) -> Result<Vec<u8>> {
    output(ptx2gcn().arg(ptx).args(["-o", "-"]).args(flags))
}
