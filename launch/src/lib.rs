//! Launch files: one kernel launch, with its memory before and after, as `docs/launch-files.md` describes.
//!
//! [`Launch::load`] reads one, and [`Launch::execute`] runs it on any [`Device`].
//!
//! This crate is internal to ptx2gcn: its API may change in any release. The file format is stable.

mod argument;
mod array;
mod execute;
mod file;
mod npy;

pub use array::{Array, Element, Tolerance};
pub use execute::{Device, ExecuteError, Outcome};
pub use file::{Geometry, Launch, LoadError, Memory};
pub use npy::NpyError;
