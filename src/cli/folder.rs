//! `ptx2gcn run FOLDER`: every launch file in it, as a table.
//!
//! Each launch has a process of its own, because a kernel's fault on a GPU aborts the process that
//! launched it, and only ending that process stops a kernel that hangs.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::files;

/// How much of a failure's message the table shows.
const DETAIL_LINES: usize = 6;

/// Prints a row as each launch ends. `engine` says in words what executes them.
pub fn run(folder: &Path, engine: &str, timeout: Duration) -> Result<()> {
    let launches = launch_files(folder)?;
    ensure!(!launches.is_empty(), "{} holds no launch file (*.toml)", folder.display());
    let print = |text: String| files::write(Path::new("-"), text.as_bytes());
    print(format!("ptx2gcn {} on {engine}\nresult   seconds  launch\n", env!("CARGO_PKG_VERSION")))?;
    let mut passed = 0;
    for launch in &launches {
        let start = Instant::now();
        let (result, messages) = run_apart(launch, timeout).context("cannot start a process for a launch")?;
        let (seconds, name) = (start.elapsed().as_secs_f64(), launch.strip_prefix(folder)?.display());
        let shown = if result == "pass" { 0 } else { DETAIL_LINES };
        let details: String = messages.lines().take(shown).map(|line| format!("{:20}{line}\n", "")).collect();
        print(format!("{result:8}{seconds:8.2}  {name}\n{details}"))?;
        passed += usize::from(result == "pass");
    }
    print(format!("{passed} of {} passed\n", launches.len()))?;
    ensure!(passed == launches.len(), "{} of the launches did not pass", launches.len() - passed);
    Ok(())
}

fn launch_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|end| end == "toml")
            && !path.ends_with("Cargo.toml")
            && path.is_file()
        {
            found.push(path);
        }
    }
    Ok(found)
}

/// Repeats this process's own call for one launch. Gives the table's word for the end, and the messages.
fn run_apart(launch: &Path, timeout: Duration) -> Result<(&'static str, String)> {
    let (mut log, mut only) = (tempfile::tempfile()?, std::ffi::OsString::from("--only="));
    only.push(launch);
    let mut command = Command::new(env::current_exe()?);
    command.arg("run").arg(only).args(env::args_os().skip(2));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?).spawn()?;
    let start = Instant::now();
    let result = loop {
        match child.try_wait()?.map(|status| status.code()) {
            Some(Some(0)) => break "pass",
            Some(Some(1 | 2)) => break "FAIL",
            Some(_) => break "CRASH",
            None if start.elapsed() < timeout => thread::sleep(Duration::from_millis(5)),
            // No wait follows: a process that the GPU's driver holds may never end.
            None => break child.kill().map(|()| "TIMEOUT")?,
        }
    };
    let mut messages = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut messages))?;
    Ok((result, String::from_utf8_lossy(&messages).into_owned()))
}
