//! The order of the passes. Their names are internal.
//!
//! The unit of work is one function, taken or cloned out of its module. The module is only read, for
//! callees and variables, so kernels compile in parallel.

mod observer;
mod target;

pub use observer::{Halt, Observer, Watch};
pub use target::Capabilities;

use crate::ir::{Function, Module};
use crate::text::FunctionText;
use crate::verify::verify_function;
use crate::{flow, passes};
use OptLevel::{O0, O1, O2};

/// How hard to optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// Only what a back end requires.
    O0,
    /// All but the passes that trade registers for speed.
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

const INLINE: Pass = Pass { name: "inline", run: |f, with| passes::inline(f, with.module) };
const PROMOTE: Pass = Pass { name: "promote", run: |f, _| passes::promote_slots(f) };
const LAY_OUT_SHARED: Pass =
    Pass { name: "lay-out-shared", run: |f, with| passes::lay_out_shared(f, with.module) };
const SIMPLIFY: Pass = Pass { name: "simplify", run: |f, _| passes::simplify(f) };
const DEAD_CODE: Pass = Pass { name: "dead-code", run: |f, _| passes::remove_dead_code(f) };
const INFER_SPACES: Pass = Pass { name: "infer-spaces", run: |f, _| passes::infer_spaces(f) };
const NARROW: Pass = Pass { name: "narrow", run: |f, _| passes::narrow(f) };
const WIDEN: Pass = Pass { name: "widen", run: |f, _| passes::widen_params(f) };
const SIMPLIFY_CFG: Pass = Pass { name: "simplify-cfg", run: |f, _| passes::simplify_cfg(f) };
const DISPATCH: Pass = Pass { name: "dispatch", run: |f, with| passes::dispatch_calls(f, with.module) };
const EXPAND: Pass = Pass { name: "expand", run: |f, with| passes::expand(f, with.target, with.level > O0) };
const SHAPE: Pass = Pass { name: "shape", run: |f, _| flow::shape(f) };
const HOIST: Pass = Pass { name: "hoist", run: |f, _| passes::hoist(f) };
const SPLIT_ADDRESSES: Pass =
    Pass { name: "split-addresses", run: |f, with| passes::split_addresses(f, with.target, with.level > O0) };
const MERGE_ACCESSES: Pass = Pass { name: "merge-accesses", run: |f, _| passes::merge_accesses(f) };

impl Pass {
    /// Every pass.
    pub const ALL: &[Self] = &[
        INLINE,
        PROMOTE,
        LAY_OUT_SHARED,
        SIMPLIFY,
        DEAD_CODE,
        INFER_SPACES,
        NARROW,
        WIDEN,
        SIMPLIFY_CFG,
        DISPATCH,
        SHAPE,
        SPLIT_ADDRESSES,
        MERGE_ACCESSES,
        EXPAND,
        HOIST,
    ];

    /// The pass with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.name == name)
    }
}

impl Pipeline<'_> {
    /// Runs the passes that suit every back end.
    pub fn optimize(&self, function: &mut Function, observer: &mut Observer<'_>) -> Result<(), Halt> {
        self.run_passes(&[INLINE, PROMOTE, LAY_OUT_SHARED], function, observer)?;
        self.clean_up(function, observer)
    }

    /// As [`Self::optimize`], but shared variables stay symbols, which LLVM places and tells apart.
    /// The graph ends up shaped, because LLVM miscompiles some irreducible ones.
    pub fn optimize_for_llvm(
        &self,
        function: &mut Function,
        observer: &mut Observer<'_>,
    ) -> Result<(), Halt> {
        self.run_passes(&[INLINE, PROMOTE], function, observer)?;
        self.clean_up(function, observer)?;
        self.run_passes(&[SHAPE], function, observer)
    }

    fn clean_up(&self, function: &mut Function, observer: &mut Observer<'_>) -> Result<(), Halt> {
        let mut from = |level, passes: &[Pass]| self.run_from(level, passes, function, observer);
        from(O1, &[SIMPLIFY, DEAD_CODE])?;
        // Folding has made more addresses constant.
        from(O1, &[PROMOTE, INFER_SPACES, NARROW, WIDEN, SIMPLIFY_CFG, SIMPLIFY])?;
        from(O2, &[DEAD_CODE, SIMPLIFY_CFG])
    }

    /// Runs [`Self::optimize`], then readies the function for the native back end: expanded, shaped, and
    /// without dead code.
    pub fn run(&self, function: &mut Function, observer: &mut Observer<'_>) -> Result<(), Halt> {
        self.optimize(function, observer)?;
        let mut from = |level, passes: &[Pass]| self.run_from(level, passes, function, observer);
        from(O0, &[DISPATCH, SHAPE])?;
        // From here on, no block or edge changes.
        from(O0, &[SPLIT_ADDRESSES])?;
        from(O2, &[MERGE_ACCESSES])?;
        // Late, so that the bounds of quotients serve the passes above, and they have less to walk.
        from(O0, &[EXPAND, DEAD_CODE])?;
        from(O2, &[HOIST])
    }

    fn run_from(
        &self,
        level: OptLevel,
        passes: &[Pass],
        function: &mut Function,
        observer: &mut Observer<'_>,
    ) -> Result<(), Halt> {
        self.run_passes(if self.level >= level { passes } else { &[] }, function, observer)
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
