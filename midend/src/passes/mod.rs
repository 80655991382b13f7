//! The transformations, one to a file. `pipeline` names and orders them.

mod dead_code;

pub(crate) use dead_code::remove_dead_code;
