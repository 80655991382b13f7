//! The rules that hardware does not enforce, and silently punishes a program for breaking.

pub(crate) mod bugs;
mod distances;
pub(crate) mod hazards;
mod lasting;
mod mfma;
pub(crate) mod waits;
