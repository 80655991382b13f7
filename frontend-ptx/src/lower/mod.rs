//! Syntax tree to IR.
#![allow(dead_code)]

use ptx2gcn_midend::ir;

use crate::ast;
use crate::report::{Problem, Report};

pub(crate) fn module<'a>(
    source: &'a str,
    _: &ast::Module<'a>,
    _: bool,
    report: &mut Report<'a>,
) -> (ir::Module, usize) {
    let _ = crate::parse::mnemonic_words("");
    report.merge(Report::new(source));
    report.add(Problem::new(&source[..0], "lowering to IR is not written yet"));
    Default::default()
}
