//! Runs every test, with the outside tools that some of them need.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use xtask::llvm_bin;

use crate::{cargo, run};

const PACKAGES: [&str; 4] = ["llvm-22-dev", "llvm-22-tools", "clang-22", "lld-22"];
const TOOLS: [&str; 4] = ["FileCheck", "llvm-mc", "clang", "ld.lld"];
/// What the `llvm` feature compiles against, from the folder of the tools.
const HEADER: &str = "../include/llvm-c/Core.h";
const ADVICE: &str = "the tests need LLVM 22 with its headers, clang and lld: install it (https://apt.llvm.org has packages for \
    Debian and Ubuntu) and set LLVM_BIN to its `bin` folder, or run `cargo test --workspace`, which skips those tests";

pub fn all(arguments: &[String]) -> Result<()> {
    run(cargo_test()?.arg("--workspace").args(arguments))?;
    if arguments.is_empty() { crate::install::test(None) } else { Ok(()) }
}

pub fn update_checks(filter: &[String]) -> Result<()> {
    run(cargo_test()?.args(["--test", "filecheck", "--"]).args(filter).env("PTX2GCN_UPDATE_CHECKS", "1"))
}

fn cargo_test() -> Result<Command> {
    if !has_llvm() {
        install().context(ADVICE)?;
    }
    let mut command = cargo(&["test", "--features", "llvm", "--no-fail-fast"]);
    if let Some(bin) = std::env::var_os("LLVM_BIN") {
        // Where `llvm-sys` looks before it tries `llvm-config-22`.
        command.env("LLVM_SYS_221_PREFIX", Path::new(&bin).join(".."));
    }
    command.env("PTX2GCN_REQUIRE_TOOLS", "1").env("LLVM_BIN", llvm_bin().context(ADVICE)?);
    Ok(command)
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

fn has_llvm() -> bool {
    llvm_bin().is_some_and(|bin| {
        bin.join(HEADER).exists()
            && TOOLS.iter().all(|tool| succeeds(Command::new(bin.join(tool)).arg("--version")))
    })
}

fn install() -> Result<()> {
    if std::env::var_os("LLVM_BIN").is_some() {
        bail!("LLVM_BIN lacks {HEADER}, or one of {}", TOOLS.join(", "));
    }
    if !succeeds(Command::new("apt-get").arg("--version")) {
        bail!("there is no apt-get to install it with");
    }
    eprintln!("installing {} with apt-get", PACKAGES.join(", "));
    let is_root = Command::new("id").arg("-u").output()?.stdout.trim_ascii() == b"0";
    let apt_get = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        run(command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments))
    };
    apt_get(&["update"])?;
    apt_get(&[&["install", "-y", "--no-install-recommends"], &PACKAGES[..]].concat())
}
