//! The SSA IR of ptx2gcn, with its analyses, passes and interpreter.
//!
//! This crate is internal: its API, its pass names and the IR's text form may change in any release.
//! It knows no AMD opcode.

pub mod analysis;
pub mod eval;
pub mod flow;
pub mod interp;
pub mod ir;
mod passes;
pub mod pipeline;
pub mod text;
pub mod verify;
