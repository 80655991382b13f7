//! `ptx2gcn FILE.mir`.

use std::path::Path;

use anyhow::{Result, bail};
use ptx2gcn_backend_amdgpu::{Machine, MachinePass};

use super::arguments::Compile;
use super::{Usage, files};
use crate::driver::{Failure, Session};

pub fn is_machine_ir(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "mir")
}

/// Writes the machine IR as `--run-pass` leaves it.
pub fn run_passes(arguments: &Compile, input: &Path) -> Result<()> {
    let known = || Vec::from_iter(MachinePass::ALL.iter().map(|pass| pass.name)).join(", ");
    let find = |name: &String| {
        let pass = MachinePass::ALL.iter().copied().find(|pass| pass.name == name);
        pass.ok_or_else(|| Usage(format!("`{name}` is not a pass over machine IR; choose from {}", known())))
    };
    let passes = arguments.run_pass.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    if passes.is_empty() {
        bail!(Usage(format!("machine IR needs --run-pass, with some of {}", known())));
    } else if !arguments.linked.is_empty() || !arguments.print_after.is_empty() || arguments.time_passes {
        bail!(Usage("machine IR cannot be linked, timed or printed between passes".into()));
    }
    arguments.codegen.only_target().map_err(|_| Usage("machine IR is for one GPU".into()))?;
    let options = arguments.codegen.options(input, true)?;
    let machine =
        Machine { target: &options.target.native().map_err(Usage)?, register_limit: options.register_limit };
    let output = arguments.output.as_deref().unwrap_or(Path::new("-"));
    files::protect_inputs(output, &[input.to_owned()])?;

    let source = files::read(input)?;
    let session = Session::new(&source, &options, Default::default());
    let text = machine.run(&passes, &session.source).map_err(|error| {
        session.error([("", Failure::Refused { location: error.location, message: error.message })])
    })?;
    files::write(output, text.as_bytes())
}
