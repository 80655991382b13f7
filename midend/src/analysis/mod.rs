//! Facts about a function, each a side table that a pass computes when it needs it.

mod cfg;
mod dominators;
mod loops;
mod uniformity;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use uniformity::Uniformity;
