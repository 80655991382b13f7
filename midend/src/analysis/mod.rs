//! Facts about a function, each a side table that a pass computes when it needs it.

mod cfg;
mod dominators;
mod loops;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{Loop, Loops};
