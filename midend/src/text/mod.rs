//! The IR as text, which parses back. `docs/ir.md` describes it. It is internal, and may change.

mod mnemonic;
mod parse;
mod print;
mod token;

pub use parse::{ParseError, parse};
pub use print::FunctionText;
