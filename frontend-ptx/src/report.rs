//! Collects the diagnostics of a run: each message once, in source order, up to a limit.

use crate::diagnostic::{Diagnostic, Severity, Span};
use crate::limits;

/// A problem whose place is still a slice of the source, which is all that the parser and the lowering hold.
#[derive(Debug)]
pub(crate) struct Problem<'a>(Box<(&'a str, Diagnostic)>);

impl<'a> Problem<'a> {
    #[cold]
    pub fn new(at: &'a str, message: impl Into<String>) -> Self {
        Self(Box::new((at, Diagnostic::error(None, message))))
    }

    #[cold]
    pub fn warning(at: &'a str, message: impl Into<String>) -> Self {
        Self(Box::new((at, Diagnostic::warning(None, message))))
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.1.notes.push(note.into());
        self
    }
}

pub(crate) struct Report<'a> {
    source: &'a str,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn add(&mut self, problem: Problem<'a>) {
        let (at, diagnostic) = *problem.0;
        self.push(Diagnostic { span: Some(Span::of(self.source, at)), ..diagnostic });
    }

    /// A repeated message is left out, so that one misspelt declaration is one error.
    fn push(&mut self, diagnostic: Diagnostic) {
        let list = match diagnostic.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        if list.len() <= limits::DIAGNOSTICS && list.iter().all(|seen| seen.message != diagnostic.message) {
            list.push(diagnostic);
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.errors.into_iter().chain(other.warnings).for_each(|diagnostic| self.push(diagnostic));
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Whether further errors would not be shown.
    pub fn is_full(&self) -> bool {
        self.errors.len() > limits::DIAGNOSTICS
    }

    /// The errors if there are any, else the warnings.
    pub fn finish(self) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        if self.has_errors() {
            Err(capped(self.errors, "errors"))
        } else {
            Ok(capped(self.warnings, "warnings"))
        }
    }
}

fn capped(mut list: Vec<Diagnostic>, kind: &str) -> Vec<Diagnostic> {
    list.sort_by_key(|diagnostic| diagnostic.span);
    if list.len() > limits::DIAGNOSTICS {
        list.truncate(limits::DIAGNOSTICS);
        list[limits::DIAGNOSTICS - 1].notes.push(format!("further {kind} are not shown"));
    }
    list
}
