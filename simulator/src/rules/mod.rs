//! The rules that hardware does not enforce, and silently punishes a program for breaking.

pub(crate) mod hazards;
pub(crate) mod waits;
