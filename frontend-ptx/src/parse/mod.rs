//! PTX text to syntax tree, in two steps: [`module`] reads everything but function bodies, whose ends it
//! finds by counting braces, and [`body`] reads one of those. Both recover from errors.

mod body;
mod constant;
mod declaration;
mod module;
mod operand;
mod token;

pub(crate) use token::mnemonic_words;

use crate::ast::{Body, Module};
use crate::limits;
use crate::report::{Problem, Report};

/// `None`, and one error, when the text is no PTX module at all.
pub(crate) fn module<'a>(source: &'a str, report: &mut Report) -> Option<Module<'a>> {
    if source.len() > limits::SOURCE_BYTES {
        let message = format!("the file exceeds the limit of {} bytes", limits::SOURCE_BYTES);
        report.add(Problem::new(&source[..0], message));
        return None;
    }
    module::module(source, report)
}

/// Parses the text that [`module`] found for a function's body.
pub(crate) fn body<'a>(text: &'a str, report: &mut Report) -> Body<'a> {
    // nvcc writes about 36 bytes and three operands for each statement.
    let expected = (text.len() / 32).min(1 << 16);
    let (statements, operands) = (Vec::with_capacity(expected), Vec::with_capacity(3 * expected));
    let (body, rest) = body::body(text, Body { statements, operands, incomplete: false }, report);
    if !rest.is_empty() && !report.has_errors() {
        report.add(Problem::new(
            token::first_token(token::skip_trivia(rest)),
            "text follows the end of the function",
        ));
    }
    body
}
