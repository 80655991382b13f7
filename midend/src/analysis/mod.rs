//! Facts about a function, each a side table that a pass computes when it needs it.

mod cfg;
mod dominators;
mod loops;
mod shared_layout;
mod uniformity;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use shared_layout::SharedLayout;
pub use uniformity::Uniformity;
