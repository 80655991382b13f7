//! Files as they really arrive, and input past the limits.

use ptx2gcn_frontend_ptx::{Severity, translate};

use crate::{HEADER, lower, module, render};

fn only_error(source: &str) -> String {
    let errors = translate(source).unwrap_err();
    assert_eq!(errors.len(), 1, "{}", render(source, &errors));
    assert!(render(source, &errors).len() < 1000);
    [&[errors[0].message.clone()], &errors[0].notes[..]].concat().join("; ")
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let clean = module(".global .u32 m = 3;", "ld.u32 r0, [m];\nst.u32 [io], r0;");
    let banner = "\nFatbin elf code:\n================\narch = sm_90\ncode version = [1,7]\n\n\
                  Fatbin ptx code:\n================\narch = sm_90\ncompressed\nptxasOptions = \n\n";
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " "),
        clean.replace(";\n", "; // größe \u{fffd} {\n").replace(", ", ",/* \" */"),
        format!("\u{feff}{clean}"),
        format!("{clean}\0"),
        clean.trim_end().to_owned(),
        format!("{banner}{clean}"),
        format!("member lib.a:k.o:\n{banner}//\n{clean}\nFatbin elf code:\n================\narch = sm_80\n"),
    ] {
        assert_eq!(lower(&variant).to_string(), lower(&clean).to_string(), "{variant}");
    }
}

#[test]
fn a_newer_version_is_a_warning() {
    let warnings = translate(&module("", "").replace("8.8", "12.0")).unwrap().warnings;
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert_eq!(
        (warning.severity, &*warning.message),
        (Severity::Warning, "PTX 12.0 is newer than 9.5, the latest known")
    );
}

#[test]
fn what_is_no_module_gets_one_error() {
    for (source, expected) in [
        ("", "the file holds no PTX"),
        (" // nothing\n", "the file holds no PTX"),
        (
            "param_0+8];\n\tadd.s32 %r1, %r2, 1;\n}\n",
            "the file starts without a module header; a PTX module begins",
        ),
        (
            "#include <cuda.h>\n__global__ void k() {}",
            "the file starts without a module header; this looks like CUDA",
        ),
        ("\x7fELF\x02\x01\0\0\u{fffd}", "the file starts without a module header; this looks like a binary"),
        (".version 8.0\n.entry k() {}", "expected .target, found `.entry`"),
        (".version 8.0\n.target sm_80\n.entry k() {}", "only 64-bit addressing is supported"),
        (".version 1.4\n.target sm_13\n", "targets before `sm_20` are not supported"),
        (&HEADER.repeat(2), "a second module starts here"),
    ] {
        assert!(only_error(source).starts_with(expected), "{source}: {}", only_error(source));
    }
}

#[test]
fn input_past_a_limit_gets_one_short_error() {
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(200_000), close.repeat(200_000));
    for (items, body, expected) in [
        (
            "",
            ".reg .b32 %r<4000000000>; mov.b32 %r1, 0;",
            "this range of names exceeds the limit of 16777216",
        ),
        ("", &*deep("{", "}").replace('1', ""), "the depth of these scopes exceeds the limit of 1024"),
        ("", &"{".repeat(200_000), "the depth of these scopes exceeds the limit of 1024"),
        (
            "",
            &format!("mov.b32 r0, {};", deep("(", ")")),
            "the depth of this expression exceeds the limit of 64",
        ),
        (
            "",
            &format!("mov.b32 r0, {};", deep("-", "")),
            "the depth of this expression exceeds the limit of 64",
        ),
        (
            "",
            &format!("mov.b32 r0, {};", deep("1?", ":1")),
            "the depth of this expression exceeds the limit of 64",
        ),
        (
            &format!(".global .u8 m[1] = {};", deep("{", "}")),
            "",
            "the depth of this initialiser exceeds the limit of 64",
        ),
        (".global .b8 m[3000000000];", "ld.u8 r0, [m];", "`m` exceeds the limit of 1073741824 bytes"),
        (".global .b64 m[4294967296][4294967296];", "", "`m` exceeds the limit of 1073741824 bytes"),
        ("", ".param .b8 m[40000];", "`m` exceeds the limit of 32768 bytes"),
        (".global .align 0x100000000 .b8 m;", "", "this alignment exceeds the limit of 65536"),
        (
            "",
            &format!("mov.b32 r0, {};", "x".repeat(200_000)),
            &format!("`{}...` is not declared", "x".repeat(80)),
        ),
    ] {
        assert_eq!(only_error(&module(items, body)), expected);
    }
}

#[test]
fn the_largest_range_of_registers_costs_nothing() {
    let body: String =
        (0..1000).map(|n| format!(".reg .b32 %r{n}_<16777216>; mov.b32 %r{n}_16777215, 0;")).collect();
    assert!(lower(&module("", &body)).functions.values().all(|function| function.value_count() < 10));
}

#[test]
fn errors_on_one_huge_line_are_capped() {
    let body: String = (0..50_000).map(|n| format!("/* é */ mov.b32 r0, x{n}; ")).collect();
    let source = module("", &body);
    let errors = translate(&source).unwrap_err();
    assert_eq!((errors.len(), &errors[19].notes[..]), (20, &["further errors are not shown".to_owned()][..]));
    assert!(render(&source, &errors).len() < 20_000);
    insta::assert_snapshot!(render(&source, &errors[19..]));
}
