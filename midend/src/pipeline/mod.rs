//! The order of the passes. Their names are internal.
//!
//! The unit of work is one function, taken or cloned out of its module. The module is only read, for
//! callees and variables, so kernels compile in parallel.

mod observer;
mod target;

pub use observer::{Halt, Observer, Watch};
pub use target::Capabilities;

use crate::ir::{Function, Module};
use crate::passes;
use crate::text::FunctionText;
use crate::verify::verify_function;

/// How hard to optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// Only what a back end requires.
    O0,
    /// One round of simplification.
    O1,
    /// Everything.
    O2,
    /// The same as `O2`.
    #[default]
    O3,
}

/// What the passes may read besides their function.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// The callees and variables, as the front end made them.
    pub module: &'a Module,
    /// What the chip can do.
    pub target: &'a Capabilities,
    /// How hard to optimise.
    pub level: OptLevel,
}

/// A named transformation of a function with a body.
#[derive(Clone, Copy)]
pub struct Pass {
    /// What `--run-pass` and its like call it.
    pub name: &'static str,
    run: fn(&mut Function, &Pipeline<'_>),
}

const DEAD_CODE: Pass = Pass { name: "dead-code", run: |f, _| passes::remove_dead_code(f) };

impl Pass {
    /// Every pass.
    pub const ALL: &[Self] = &[DEAD_CODE];

    /// The pass with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.name == name)
    }
}

impl Pipeline<'_> {
    /// Runs the passes that suit every back end.
    pub fn optimize(&self, function: &mut Function, observer: &mut Observer<'_>) -> Result<(), Halt> {
        self.run_passes(&[DEAD_CODE], function, observer)
    }

    /// Runs [`Self::optimize`], then readies the function for the native back end: expanded, shaped, and
    /// without dead code.
    pub fn run(&self, function: &mut Function, observer: &mut Observer<'_>) -> Result<(), Halt> {
        self.optimize(function, observer)
    }

    /// Runs just these passes. A function that is only declared is left alone.
    pub fn run_passes(
        &self,
        passes: &[Pass],
        function: &mut Function,
        observer: &mut Observer<'_>,
    ) -> Result<(), Halt> {
        if function.blocks.is_empty() {
            return Ok(());
        }
        passes.iter().try_for_each(|pass| {
            (pass.run)(function, self);
            let text = FunctionText(function, self.module);
            observer.after_verified(pass.name, &text, || verify_function(function, self.module))
        })
    }
}
