//! Makes threads that wait for each other work on a machine with one program counter per wave.
//!
//! PTX lets a thread block while its siblings run on: at a collective, at a barrier, or spinning on memory.
//! A wave cannot. Nearly always that makes no difference, because no lane that waits for its turn could be
//! the one that is waited for; [`risk`] proves it, and a collective then simply acts on the active lanes.
//! Otherwise [`region`] cuts the code where lanes may block, and [`scheduler`] runs the pieces in turns.
//!
//! The function is shaped before and after, and is left without `Collective` and `Aligned`.

mod carry;
mod collective;
mod region;
mod risk;
mod scheduler;
mod spin;

pub(super) use collective::last_lane;

use crate::analysis::Uniformity;
use crate::flow;
use crate::ir::{Function, Module, Op, Ordering};
use crate::pipeline::{Capabilities, Halt};

/// Refuses a call whose callee waits for threads that may be elsewhere.
pub(crate) fn synchronize(
    function: &mut Function,
    module: &Module,
    target: &Capabilities,
) -> Result<(), Halt> {
    let may_block = |op: Op| match op.access() {
        Some((access, _)) => access.ordering == Ordering::Relaxed,
        None => op.waits() || matches!(op, Op::Fence(_) | Op::Call(_) | Op::CallIndirect),
    };
    if !function.insts().any(|inst| may_block(function[inst].op)) {
        return Ok(());
    }
    let uniformity = Uniformity::new(function);
    if let Some(risk) = risk::find(function, &uniformity, module, target)? {
        let region = region::cut(function, &uniformity, &risk);
        scheduler::build(function, region);
        flow::shape(function);
    }
    collective::lower_all(function);
    Ok(())
}
