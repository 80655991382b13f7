//! Runs the commands of one test file.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// The folder of `FileCheck`, `not` and `split-file`.
pub static TOOLS: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| xtask::llvm_bin().filter(|bin| bin.join("FileCheck").is_file()));

pub struct Shell {
    file: PathBuf,
    scratch: TempDir,
    search_path: OsString,
}

impl Shell {
    pub fn new(file: &Path) -> Result<Self> {
        let tools = TOOLS.clone().context("FileCheck is missing: set LLVM_BIN to LLVM 22's `bin` folder")?;
        let compiler = Path::new(env!("CARGO_BIN_EXE_ptx2gcn")).with_file_name("");
        let inherited = env::var_os("PATH").unwrap_or_default();
        let search_path = env::join_paths([compiler, tools].into_iter().chain(env::split_paths(&inherited)))?;
        Ok(Self { file: file.to_owned(), scratch: tempfile::tempdir()?, search_path })
    }

    /// What the command on this line prints. Every stage of a pipeline must succeed.
    pub fn output(&self, line: usize, command: &str) -> Result<String> {
        // Paths travel in variables, so that the shell reads nothing into them.
        let script = command.replace("%s", r#""$TEST_FILE""#).replace("%t", r#""$TEST_TEMP""#);
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script])
            .current_dir(&self.scratch)
            .env("PATH", &self.search_path)
            .env("TEST_FILE", &self.file)
            .env("TEST_TEMP", self.scratch.path().join("t"))
            .output()
            .context("cannot run bash")?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "line {line}: {command}\n{}\n{stderr}", output.status);
        Ok(stdout.into_owned())
    }
}
