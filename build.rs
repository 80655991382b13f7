//! Shortens the command's start, which is much of the time that a small module takes.

use std::env::var;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, value: &str| var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|v| v == value);
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if !is("OS", "linux") || !is("ENV", "gnu") || is_static || var("CARGO_FEATURE_CLI").is_err() {
        return;
    }
    // A position-independent executable has the loader patch some 7,000 pointers in our tables on every run.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder linked in, there is one library less to load. LLVM's C++ needs the shared one anyway.
    if var("CARGO_FEATURE_LLVM").is_err() && var("HOST") == var("TARGET") && has_static_unwinder() {
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
}

fn has_static_unwinder() -> bool {
    let linker = var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let answer = Command::new(linker).arg("-print-file-name=libgcc_eh.a").output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}
