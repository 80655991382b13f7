//! The `ptx2gcn` command, as a user calls it.
#![allow(clippy::unwrap_used)]

mod flags;
mod inputs;
mod kernels;
mod outputs;
mod printing;
mod run;
#[cfg(target_os = "linux")]
mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const SAXPY: &str = include_str!("../../examples/saxpy/kernel.ptx");
const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// A working folder that holds a copy of the saxpy example.
struct Folder(TempDir);

struct Finished {
    code: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for entry in fs::read_dir(xtask::workspace().join("examples/saxpy")).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.path(entry.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.read(name)).unwrap();
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replace(old, new));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptx2gcn"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Finished {
        let output = self.command(arguments).output().unwrap();
        Finished {
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// What a call that succeeds in silence writes to standard output.
    #[track_caller]
    fn output(&self, arguments: &str) -> Vec<u8> {
        let finished = self.run(arguments);
        assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""), "ptx2gcn {arguments}");
        finished.stdout
    }

    #[track_caller]
    fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.output(arguments)).unwrap()
    }

    #[track_caller]
    fn says(&self, arguments: &str, code: i32, message: &str) {
        let Finished { code: actual, stderr, .. } = self.run(arguments);
        assert!(
            actual == Some(code) && stderr.contains(message),
            "ptx2gcn {arguments}: {actual:?}: {stderr}"
        );
    }
}

/// A module of 25 kernels.
fn many_kernels() -> String {
    let entry = &SAXPY[SAXPY.find(".visible .entry").unwrap()..];
    let transpose = include_str!("../../examples/nchw_to_nhwc/kernel.ptx");
    let copies: String = (0..24).map(|n| entry.replace("saxpy", &format!("saxpy{n}"))).collect();
    format!("{transpose}{copies}")
}
