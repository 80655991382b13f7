//! The calls into the native back end.

use ptx2gcn_isa_amdgpu::{Target, object};
use ptx2gcn_midend::ir::{Function, Module};
use ptx2gcn_midend::pipeline::{Capabilities, Observer};

use crate::Options;
use crate::driver::Failure;

/// What the midend may assume of `target`.
pub(crate) fn capabilities(_target: &Target) -> Capabilities {
    Capabilities::default()
}

/// Compiles a kernel that has been through `Pipeline::run`. Gives its code, whose fixups name variables
/// by the index of their `VariableId`, and its instructions as text if `options.assembly` asks.
pub(crate) fn compile_kernel(
    _module: &Module,
    kernel: Function,
    options: &Options,
    _observer: &mut Observer,
) -> Result<(object::Kernel, String), Failure> {
    let _ = (options.max_threads, options.register_limit, options.assembly);
    Err(Failure::Refused { location: kernel.location, message: "this build has no native back end".into() })
}
