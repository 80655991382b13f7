//! Facts about a function, each a side table that a pass computes when it needs it.

mod cfg;
mod dominators;
mod known_bits;
mod loops;
mod shared_layout;
mod uniformity;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub(crate) use known_bits::incoming;
pub use known_bits::{Known, KnownBits};
pub use loops::{Loop, Loops};
pub use shared_layout::SharedLayout;
pub use uniformity::Uniformity;
