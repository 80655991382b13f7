//! The PTX front end of ptx2gcn: text to syntax tree to SSA IR.
//!
//! This crate is internal: its API may change in any release. `docs/ptx.md` says what it accepts.

pub mod ast;
pub mod container;
mod diagnostic;
mod keyword;
pub mod limits;
mod lower;
mod parse;
mod report;

pub use diagnostic::{Diagnostic, Severity, Span};
use ptx2gcn_midend::ir;
use report::Report;

/// A PTX module as IR.
#[derive(Clone, Debug)]
pub struct Translation {
    /// Its locations are byte offsets into the source; see [`Span::word_at`].
    pub module: ir::Module,
    /// In source order.
    pub warnings: Vec<Diagnostic>,
    /// How many PTX instructions the source holds.
    pub instruction_count: usize,
}

/// Translates a PTX module on the calling thread, or gives its errors in source order.
pub fn translate(source: &str) -> Result<Translation, Vec<Diagnostic>> {
    link(source, &[0], false)
}

/// Translates and links the modules that start at these ascending offsets of one text, the first at 0.
/// If `parallel`, it spreads the function bodies over rayon's current pool, with the same result.
pub fn link(source: &str, starts: &[usize], parallel: bool) -> Result<Translation, Vec<Diagnostic>> {
    let mut report = Report::new(source);
    let ends = starts.iter().skip(1).copied().chain([source.len()]);
    let trees: Vec<_> = starts
        .iter()
        .zip(ends)
        .map(|(&start, end)| parse::module(&source[start..end], &mut report))
        .collect();
    let trees = trees.into_iter().collect::<Option<Vec<_>>>();
    let lowered = trees.map(|trees| lower::module(source, &trees, parallel, &mut report));
    let warnings = report.finish()?;
    let (module, instruction_count) = lowered.unwrap_or_default();
    Ok(Translation { module, warnings, instruction_count })
}

/// Checks the syntax alone. Gives the tree, and the body of each function that has one, in order.
pub fn parse(source: &str) -> Result<(ast::Module<'_>, Vec<ast::Body<'_>>), Vec<Diagnostic>> {
    let mut report = Report::new(source);
    let module = parse::module(source, &mut report).unwrap_or_default();
    let bodies =
        module.functions().filter_map(|function| Some(parse::body(function.body?, &mut report))).collect();
    report.finish().map(|_| (module, bodies))
}
