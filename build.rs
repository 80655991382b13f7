//! Shortens the command's start, which is much of the time that a small module takes.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A position-independent executable has the loader patch some 7,000 pointers in our tables on every run.
    let is =
        |key: &str, value: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|v| v == value);
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("OS", "linux") && is("ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
