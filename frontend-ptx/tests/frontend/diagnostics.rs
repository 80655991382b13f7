//! Errors: one for each fault, several in a run, and how they are shown.

use ptx2gcn_frontend_ptx::{Diagnostic, Span, translate};

use crate::{items_and_body, module, render, rows};

#[test]
fn each_fault_gets_one_error() {
    let wrong = rows(include_str!("inputs/rejections.txt")).filter_map(|(case, expected)| {
        let (items, body) = items_and_body(case);
        let errors = translate(&module(items, body)).err().unwrap_or_default();
        let messages: Vec<_> = errors.iter().map(|error| &error.message).collect();
        (messages != [expected]).then(|| format!("{case} gives {messages:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_grid_barrier_gets_one_warning_that_names_the_kernel() {
    let source = module("", "mov.b32 r0, %envreg0; mov.b32 r1, %envreg1; mov.b32 r2, %envreg2;");
    let warnings: Vec<_> =
        translate(&source).unwrap().warnings.into_iter().map(|warning| warning.message).collect();
    assert_eq!(warnings, ["the kernel `k` traps if it synchronises its whole grid"]);
}

#[test]
fn one_run_reports_independent_faults_in_order() {
    let items = ".func f() {\n\tmov.b32 nothing, 0;\n}\n.const .f32 scale = 2;";
    let body = "\tadd.u32 r0, r1, 1\n\tsub.u32 r0, d1, 1;\n\tld.u32 r0, [io;\n\tmapa.u64 d0, d0, 1;";
    let source = module(items, body);
    insta::assert_snapshot!(render(&source, &translate(&source).unwrap_err()));
}

#[test]
fn later_stages_can_point_at_an_instruction() {
    let source = module("", "\t@p0 st.global.u32 [io], 1;").replace('\n', "\r\n");
    let offset = source.find("st.global").unwrap() as u32;
    let placed = Diagnostic::error(Span::word_at(&source, offset), "this is refused").note("and this is why");
    insta::assert_snapshot!(render(&source, &[placed, Diagnostic::warning(None, "this has no place")]));
}
