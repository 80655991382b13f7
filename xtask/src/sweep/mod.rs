//! Instruction sweeps: one generated kernel per row of `tests/hardware/forms.txt`, run over seeded inputs.

mod form;
mod inputs;
mod kernel;
mod recording;
mod types;
mod verdict;

pub use form::{Form, forms};
pub use kernel::OUTPUT;
pub use recording::Recording;
