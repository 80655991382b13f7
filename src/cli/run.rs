//! `ptx2gcn run LAUNCH.toml`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ptx2gcn_frontend_ptx::Span;
use ptx2gcn_isa_amdgpu::Target;
use ptx2gcn_isa_amdgpu::object::CodeObject;
use ptx2gcn_launch::{ExecuteError, Launch, Outcome};
use ptx2gcn_midend::interp;
use ptx2gcn_midend::pipeline::Watch;
use ptx2gcn_simulator::{self as simulator, FaultKind};

use super::arguments::{Engine, Run};
use super::devices::{Interpreted, Simulated};
use super::{Usage, files, inspect, read_module, report};
use crate::driver::{Session, kernels};

const LIMIT_ADVICE: &str = "\n  --max-instructions raises the limit";

pub fn run(arguments: &Run) -> Result<()> {
    if arguments.on == Engine::Ir && (arguments.code_object.is_some() || arguments.stats.is_some()) {
        bail!(Usage("--code-object and --stats need the simulator, not --on ir".into()));
    }
    let name = || arguments.file.display().to_string();
    let launch = Launch::load(&arguments.file).with_context(name)?;
    protect_inputs(arguments, &launch)?;
    let outcomes = match arguments.on {
        Engine::Sim => simulate(arguments, &launch),
        Engine::Ir => interpret(arguments, &launch),
    };
    let outcomes = outcomes.with_context(name)?;
    if let Some(folder) = &arguments.save {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        for outcome in &outcomes {
            files::write(&saved_path(folder, outcome.name), &outcome.contents.to_npy())?;
        }
    }
    let wrong: Vec<_> =
        outcomes.iter().filter_map(|o| Some(format!("`{}`: {}", o.name, o.mismatch.as_ref()?))).collect();
    ensure!(wrong.is_empty(), "{}: the results are not as expected\n  {}", name(), wrong.join("\n  "));
    Ok(())
}

fn saved_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.npy"))
}

fn protect_inputs(arguments: &Run, launch: &Launch) -> Result<()> {
    let inputs: Vec<_> = launch.inputs.iter().chain(&arguments.code_object).cloned().collect();
    let names = launch.buffers.keys().chain(launch.globals.keys());
    let saved = names.filter_map(|name| Some(saved_path(arguments.save.as_ref()?, name)));
    saved.chain(arguments.stats.clone()).try_for_each(|output| files::protect_inputs(&output, &inputs))
}

/// The code object to simulate, and the GPU that it is for.
fn code_object(arguments: &Run, launch: &Launch) -> Result<(Vec<u8>, &'static Target)> {
    let simulated = |gpu: crate::Target| {
        Target::by_name(gpu.name()).ok_or_else(|| Usage(format!("the simulator does not model {gpu}")))
    };
    let named = arguments.codegen.mcpu.map(simulated).transpose()?;
    let Some(path) = &arguments.code_object else {
        let options = arguments.codegen.options(&launch.ptx, true)?;
        let source = files::read(&launch.ptx)?;
        let mut session = Session::new(&source, &options, Watch::default());
        let module = read_module(&mut session, &launch.ptx)?;
        return Ok((session.compile(&module)?.code_object, simulated(options.target)?));
    };
    let file = files::read(path)?;
    let own = CodeObject::parse(&file).with_context(|| path.display().to_string())?.target;
    Ok((file, named.unwrap_or(own)))
}

fn simulate<'a>(arguments: &Run, launch: &'a Launch) -> Result<Vec<Outcome<'a>>> {
    let (file, target) = code_object(arguments, launch)?;
    let mut device = simulator::Device::new(target);
    let module = &device.load(&file)?;
    let kernel = module.kernel(&launch.kernel).ok().with_context(|| no_kernel(launch))?;
    let instruction_limit = arguments.max_instructions;
    let mut simulated = Simulated { device, module, kernel, instruction_limit, statistics: None };
    let outcomes = launch.execute(&mut simulated).map_err(|error| match error {
        ExecuteError::Device(simulator::Error::Fault(fault))
            if matches!(fault.kind, FaultKind::InstructionLimit(_)) =>
        {
            anyhow!("{fault}{LIMIT_ADVICE}")
        }
        error => error.into(),
    })?;
    if let (Some(path), Some(statistics)) = (&arguments.stats, &simulated.statistics) {
        files::write(path, report::statistics(statistics).as_bytes())?;
    }
    Ok(outcomes)
}

fn interpret<'a>(arguments: &Run, launch: &'a Launch) -> Result<Vec<Outcome<'a>>> {
    let options = arguments.codegen.options(&launch.ptx, false)?;
    let source = files::read(&launch.ptx)?;
    let mut session = Session::new(&source, &options, Watch::default());
    let module = read_module(&mut session, &launch.ptx)?;
    let kernel = kernels(&module).into_iter().find(|&id| module.functions[id].name == launch.kernel);
    let kernel = kernel.with_context(|| no_kernel(launch))?;
    let module = inspect::transformed(&mut session, module, &[kernel], |pipeline, kernel, observer| {
        pipeline.run(kernel, observer)
    })?;
    launch.execute(&mut Interpreted::new(&module, kernel, arguments.max_instructions)).map_err(|error| {
        let ExecuteError::Device(interp::Error::Thread { location, fault, .. }) = &error else {
            return error.into();
        };
        let (line, column) = Span::word_at(&session.source, location.0).line_and_column(&session.source);
        let advice = if *fault == interp::Fault::InstructionLimit { LIMIT_ADVICE } else { "" };
        anyhow!("{}:{line}:{column}: {error}{advice}", options.source_name)
    })
}

fn no_kernel(launch: &Launch) -> String {
    format!("the module has no kernel `{}`; `ptx2gcn --list` shows those of a PTX file", launch.kernel)
}
