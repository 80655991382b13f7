//! `ptx2gcn FILE`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ptx2gcn_midend::ir::Module;
use ptx2gcn_midend::pipeline::Watch;

use super::arguments::{Compile, Emit};
use super::{Usage, files, inspect, read_module, report, tell};
use crate::Backend;
use crate::driver::Session;

/// What the flags ask to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Product<'a> {
    CodeObject,
    Assembly,
    Ir,
    LlvmIr,
    List,
    AfterPasses(&'a [String]),
    StoppedAfter(&'a str),
}

impl<'a> Product<'a> {
    fn of(arguments: &'a Compile) -> Self {
        match (arguments.emit, &arguments.stop_after) {
            (_, Some(pass)) => Self::StoppedAfter(pass),
            (Some(Emit::LlvmIr), _) => Self::LlvmIr,
            (Some(Emit::Ir), _) => Self::Ir,
            (Some(Emit::Asm), _) => Self::Assembly,
            _ if arguments.assembly => Self::Assembly,
            _ if arguments.list => Self::List,
            _ if !arguments.run_pass.is_empty() => Self::AfterPasses(&arguments.run_pass),
            _ => Self::CodeObject,
        }
    }

    fn default_output(self, input: &Path) -> PathBuf {
        let extension = match self {
            Self::CodeObject => Some("hsaco"),
            Self::Assembly => Some("s"),
            Self::Ir => Some("ir"),
            Self::LlvmIr => Some("ll"),
            Self::List | Self::AfterPasses(_) | Self::StoppedAfter(_) => None,
        };
        match (input.file_name(), extension) {
            (Some(name), Some(extension)) if !files::is_stream(input) => {
                Path::new(name).with_extension(extension)
            }
            _ => "-".into(),
        }
    }
}

pub fn compile(arguments: &Compile) -> Result<()> {
    let Some(input) = arguments.file.as_ref().filter(|_| !arguments.list_targets) else {
        return files::write(Path::new("-"), report::targets().as_bytes());
    };
    let product = Product::of(arguments);
    let needs_target = matches!(product, Product::CodeObject | Product::Assembly | Product::LlvmIr);
    let options = arguments.codegen.options(input, needs_target)?.assembly(product == Product::Assembly);
    match (product, options.backend) {
        (Product::LlvmIr, Backend::Native) => bail!(Usage("--emit=llvm-ir needs --backend llvm".into())),
        (Product::StoppedAfter(_), Backend::Llvm) => {
            bail!(Usage("--stop-after needs --backend native".into()))
        }
        (Product::StoppedAfter(_), Backend::Native) => options.check().map_err(Usage)?,
        _ => {}
    }
    let output = arguments.output.clone().unwrap_or_else(|| product.default_output(input));
    files::protect_inputs(&output, &[std::slice::from_ref(input), &arguments.linked].concat())?;
    if product == Product::CodeObject && files::is_stream(&output) && io::stdout().is_terminal() {
        bail!(Usage("a code object is not text: name a file with -o, or ask for assembly with -S".into()));
    }

    let watch = Watch {
        time_passes: arguments.time_passes,
        print_after: arguments.print_after.clone(),
        stop_after: arguments.stop_after.clone(),
        ..Watch::default()
    };
    let source = files::read(input)?;
    let mut session = Session::new(&source, &options, watch);
    for path in &arguments.linked {
        session.add_input(path.display().to_string(), &files::read(path)?);
    }
    let module = read_module(&mut session, input)?;
    let bytes = produce(&mut session, module, product, arguments.verbose);
    if !session.trace.printed.is_empty() {
        tell(session.trace.printed.trim_end());
    } else if !arguments.print_after.is_empty() && bytes.is_ok() {
        tell("warning: none of the passes of --print-after ran; --time-passes lists those that do");
    }
    files::write(&output, &bytes?)?;
    if arguments.time_passes {
        tell(report::timings(&session.trace));
    }
    Ok(())
}

fn produce(session: &mut Session, module: Module, product: Product, verbose: bool) -> Result<Vec<u8>> {
    let text = match product {
        Product::CodeObject | Product::Assembly => {
            let compiled = session.compile(&module)?;
            if verbose {
                tell(report::resources(&compiled.kernels));
            }
            return Ok(compiled.assembly.map_or(compiled.code_object, String::into_bytes));
        }
        Product::Ir => inspect::optimised(session, module)?.to_string(),
        #[cfg(feature = "llvm")]
        Product::LlvmIr => crate::llvm::text(session, &module)?,
        #[cfg(not(feature = "llvm"))]
        Product::LlvmIr => bail!(Usage(crate::options::NO_LLVM.into())),
        Product::List => report::contents(&module).to_string(),
        Product::AfterPasses(names) => inspect::after_passes(session, module, names)?.to_string(),
        Product::StoppedAfter(pass) => inspect::stopped_after(session, module, pass)?,
    };
    Ok(text.into_bytes())
}
