//! Small programs, built from instructions, that probe the simulator through its public API.

mod floats;
mod integers;
mod launches;
mod memory;
mod rig;
mod rules;
