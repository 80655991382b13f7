//! `ptx2gcn FILE`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ptx2gcn_isa_amdgpu::bundle;
use ptx2gcn_midend::ir::Module;
use ptx2gcn_midend::pipeline::Watch;

use super::arguments::{Compile, Emit};
use super::units::{Unit, units};
use super::{Usage, compile_module, files, inspect, machine, read_module, report, tell, tell_error};
use crate::driver::{Session, kernels};
use crate::selection::no_such_kernel;
use crate::{Backend, Options};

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

    /// None for what goes to standard output by default.
    fn extension(self) -> Option<&'static str> {
        match self {
            Self::CodeObject => Some("hsaco"),
            Self::Assembly => Some("s"),
            Self::Ir => Some("ir"),
            Self::LlvmIr => Some("ll"),
            Self::List | Self::AfterPasses(_) | Self::StoppedAfter(_) => None,
        }
    }

    fn default_output(self, input: &Path) -> PathBuf {
        match (input.file_name(), self.extension()) {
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
    if machine::is_machine_ir(input) {
        return machine::run_passes(arguments, input);
    }
    let product = Product::of(arguments);
    let needs_target = matches!(product, Product::CodeObject | Product::Assembly | Product::LlvmIr);
    let options = arguments.codegen.options(input, needs_target)?.assembly(product == Product::Assembly);
    let options = arguments.kernel.iter().fold(options.keep_going(arguments.keep_going), Options::kernel);
    match (product, options.backend) {
        (Product::LlvmIr, Backend::Native) => bail!(Usage("--emit=llvm-ir needs --backend llvm".into())),
        (Product::StoppedAfter(_), Backend::Llvm) => {
            bail!(Usage("--stop-after needs --backend native".into()))
        }
        (Product::StoppedAfter(_), Backend::Native) => options.check().map_err(Usage)?,
        _ => {}
    }
    let options = arguments.codegen.for_each_target(options)?;
    if options.len() > 1 && !matches!(product, Product::CodeObject | Product::List) {
        bail!(Usage("only code objects can be bundled: give one GPU".into()));
    }
    let output = arguments.output.clone().unwrap_or_else(|| product.default_output(input));
    let inputs = [std::slice::from_ref(input), &arguments.linked].concat();
    files::protect_inputs(&output, &inputs)?;
    if product == Product::CodeObject && files::is_stream(&output) && io::stdout().is_terminal() {
        bail!(Usage("a code object is not text: name a file with -o, or ask for assembly with -S".into()));
    }

    let contents = inputs.iter().map(|path| files::read(path)).collect::<Result<Vec<_>>>()?;
    let units = units(&inputs, &contents, arguments.ptx_arch)?;
    let mut absent = arguments.kernel.clone();
    let options =
        Vec::from_iter(options.into_iter().map(|options| options.kernels_may_be_absent(units.len() > 1)));
    let mut make = |unit: &Unit| compile_unit(arguments, input, unit, product, &options, &mut absent);
    if let [unit] = &units[..] {
        return make(unit)?.map_or(Ok(()), |bytes| files::write(&output, &bytes));
    }
    let mut listing = Vec::<u8>::new();
    let mut write = |unit: &Unit| {
        let Some(bytes) = make(unit)? else { return Ok(()) };
        let Some(extension) = product.extension() else {
            listing.extend(bytes);
            return Ok(());
        };
        let stem = input.file_stem().filter(|_| !files::is_stream(input)).unwrap_or("stdin".as_ref());
        let name = Path::new(stem).with_added_extension(format!("{}.{extension}", unit.number()));
        let folder = arguments.output.as_deref().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        files::protect_inputs(&folder.join(&name), &inputs)?;
        files::write(&folder.join(name), &bytes)
    };
    if product.extension().is_some()
        && (files::is_stream(&output) || arguments.output.iter().any(|o| o.is_file()))
    {
        bail!(Usage(format!("{} holds {} modules, so -o must name a folder", input.display(), units.len())));
    }
    // One module of a library that cannot be compiled does not cost the others.
    let failures = units.iter().filter_map(|unit| write(unit).err()).inspect(tell_error).count();
    if !listing.is_empty() {
        files::write(&output, &listing)?;
    }
    ensure!(failures == 0, "{failures} of the {} modules failed", units.len());
    absent.first().map_or(Ok(()), |name| bail!(no_such_kernel(name)))
}

/// `options` has an entry for each GPU. The names of `--kernel` that the unit has are taken out of `absent`,
/// and there is no output if it has none of them.
fn compile_unit(
    arguments: &Compile,
    input: &Path,
    unit: &Unit,
    product: Product,
    options: &[Options],
    absent: &mut Vec<String>,
) -> Result<Option<Vec<u8>>> {
    let watch = Watch {
        time_passes: arguments.time_passes,
        print_after: arguments.print_after.clone(),
        stop_after: arguments.stop_after.clone(),
        ..Watch::default()
    };
    let (first, linked) = (&unit.0[0], &unit.0[1..]);
    let options = Vec::from_iter(options.iter().map(|options| options.clone().source_name(&first.name)));
    let source = first.ptx()?;
    let mut session = Session::new(&source, &options[0], watch);
    for part in linked {
        session.add_input(part.name.clone(), &part.ptx()?);
    }
    let module = read_module(&mut session, input)?;
    absent.retain(|name| session.selection.absent().any(|other| other == name));
    if !arguments.kernel.is_empty() && kernels(&module).is_empty() {
        return Ok(None);
    }
    let bytes = match product {
        Product::CodeObject if options.len() > 1 => {
            bundled(&mut session, &module, &options, arguments.verbose)
        }
        _ => produce(&mut session, module, unit, product, arguments.verbose),
    };
    if !session.trace.printed.is_empty() {
        tell(session.trace.printed.trim_end());
    } else if !arguments.print_after.is_empty() && bytes.is_ok() {
        tell("warning: none of the passes of --print-after ran; --time-passes lists those that do");
    }
    if arguments.time_passes && bytes.is_ok() {
        tell(report::timings(&session.trace));
    }
    bytes.map(Some)
}

/// A clang offload bundle, with a code object for each entry of `options`.
fn bundled<'a>(
    session: &mut Session<'a>,
    module: &Module,
    options: &'a [Options],
    verbose: bool,
) -> Result<Vec<u8>> {
    let mut objects = Vec::new();
    for options in options {
        session.options = options;
        let compiled = compile_module(session, module)?;
        if verbose {
            tell(format_args!("{}:\n{}", options.target, report::resources(&compiled.kernels)));
        }
        objects.push((options.target.to_string(), compiled.code_object));
    }
    let entries = objects.iter().map(|(target_id, code_object)| bundle::Entry { target_id, code_object });
    Ok(bundle::write(&Vec::from_iter(entries)).0)
}

fn produce(
    session: &mut Session,
    module: Module,
    unit: &Unit,
    product: Product,
    verbose: bool,
) -> Result<Vec<u8>> {
    let text = match product {
        Product::CodeObject | Product::Assembly => {
            let compiled = compile_module(session, &module)?;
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
        Product::List => format!("{}{}", unit.heading(), report::contents(&module)),
        Product::AfterPasses(names) => inspect::after_passes(session, module, names)?.to_string(),
        Product::StoppedAfter(pass) => inspect::stopped_after(session, module, pass)?,
    };
    Ok(text.into_bytes())
}
