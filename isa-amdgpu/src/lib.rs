//! AMD GPU targets, instruction encodings and code objects for ptx2gcn.
//!
//! This crate is internal to ptx2gcn: its API may change in any release.

pub mod object;
pub mod target;

pub use target::{Feature, GFX900, Generation, Target};
