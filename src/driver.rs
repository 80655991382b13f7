//! Takes a module through the front end, the passes, the back end and the object writer.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use ptx2gcn_frontend_ptx::{self as frontend, Span};
use ptx2gcn_isa_amdgpu::object;
use ptx2gcn_midend::ir::{Function, FunctionId, Location, Module};
use ptx2gcn_midend::pipeline::{Halt, Observer, Pipeline, Watch};

use crate::variables::Variables;
use crate::workers::Workers;
use crate::{Compiled, Diagnostic, Error, Kernel, Options, native};

/// Why a kernel gave no code.
pub(crate) enum Failure {
    /// The input asks for something that cannot be done.
    Refused { location: Location, message: String },
    /// The observer stopped it.
    Halted(Halt),
    /// The compiler is at fault.
    Bug(String),
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

/// What a [`Watch`] gathered, over all kernels in source order.
#[derive(Default)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Trace {
    pub timings: Vec<(&'static str, Duration)>,
    pub printed: String,
    pub ptx_instructions: usize,
    /// For each kernel of the native back end, the code offset at which each source location starts.
    pub locations: Vec<Vec<(u32, Location)>>,
}

/// One compilation, of one input or of several that are linked.
pub(crate) struct Session<'a> {
    /// The inputs, one after another.
    pub source: Cow<'a, str>,
    /// Each input's name, and where it starts.
    inputs: Vec<(String, usize)>,
    pub options: &'a Options,
    pub colour: bool,
    pub warnings: Vec<Diagnostic>,
    pub trace: Trace,
    watch: Watch,
    workers: Workers,
}

pub(crate) fn kernels(module: &Module) -> Vec<FunctionId> {
    let defined = module.functions.iter().filter(|(_, f)| f.kernel().is_some() && !f.blocks.is_empty());
    defined.map(|(id, _)| id).collect()
}

impl<'a> Session<'a> {
    pub(crate) fn new(source: &'a [u8], options: &'a Options, watch: Watch) -> Self {
        Self {
            source: encoding_rs::UTF_8.decode(source).0,
            inputs: vec![(options.source_name.clone(), 0)],
            options,
            colour: false,
            warnings: Vec::new(),
            trace: Trace::default(),
            watch,
            workers: Workers::new(options.jobs),
        }
    }

    /// Adds a module to link with the others.
    pub(crate) fn add_input(&mut self, name: String, ptx: &[u8]) {
        self.source += "\n";
        self.inputs.push((name, self.source.len()));
        self.source.to_mut().push_str(&encoding_rs::UTF_8.decode(ptx).0);
    }

    /// Reads the source as PTX.
    pub(crate) fn translate(&mut self) -> Result<Module, Error> {
        let (start, source) = (Instant::now(), &*self.source);
        let starts: Vec<_> = self.inputs.iter().map(|&(_, start)| start).collect();
        let translation = match self.workers.pool(|| source.matches(".entry").count()) {
            Some(pool) => pool.install(|| frontend::link(source, &starts, true)),
            None => frontend::link(source, &starts, false),
        };
        let translation = translation.map_err(|errors| Error::Input(self.diagnostics(errors)))?;
        self.trace.timings.push(("front-end", start.elapsed()));
        self.trace.ptx_instructions = translation.instruction_count;
        self.warnings = self.diagnostics(translation.warnings);
        Ok(translation.module)
    }

    /// Compiles every kernel, and writes the code object.
    pub(crate) fn compile(&mut self, module: &Module) -> Result<Compiled, Error> {
        self.options.check().map_err(Error::Options)?;
        #[cfg(feature = "llvm")]
        if self.options.backend == crate::Backend::Llvm {
            return crate::llvm::compile(self, module);
        }
        let (options, variables) = (self.options, Variables::new(module));
        let target = &options.target.native().map_err(Error::Options)?;
        let contents = variables.contents().map_err(|failure| self.error([("", failure)]))?;
        let compiled = self.for_each(module, &kernels(module), |pipeline, id, mut function, observer| {
            pipeline.run(&mut function, observer)?;
            let mut compiled = native::compile_kernel(pipeline, id, function, options, observer)?;
            variables.renumber(&mut compiled.kernel).map(|()| compiled)
        })?;
        let (kernels, bodies, locations): (Vec<_>, Vec<_>, _) =
            compiled.into_iter().map(|one| (one.kernel, one.listing, one.locations)).collect();
        self.trace.locations = locations;

        let start = Instant::now();
        let unwritable = |error: object::WriteError| {
            Error::Input(self.diagnostics(vec![frontend::Diagnostic::error(None, error.to_string())]))
        };
        let code_object = object::write(target, &kernels, &contents).map_err(unwritable)?;
        let assembly = options.assembly.then(|| object::listing(target, &kernels, &bodies, &contents));
        let assembly = assembly.transpose().map_err(unwritable)?;
        self.trace.timings.push(("write-object", start.elapsed()));
        let kernels = kernels.iter().map(|kernel| Kernel::new(kernel, target)).collect();
        Ok(Compiled { code_object, assembly, kernels, warnings: self.warnings.clone() })
    }

    /// Hands a copy of each of these functions to `work`, in parallel. Gives all results or all errors.
    pub(crate) fn for_each<R: Send>(
        &mut self,
        module: &Module,
        functions: &[FunctionId],
        work: impl Fn(Pipeline, FunctionId, Function, &mut Observer) -> Result<R, Failure> + Send + Sync,
    ) -> Result<Vec<R>, Error> {
        let capabilities = self
            .options
            .target
            .native()
            .as_ref()
            .map(ptx2gcn_backend_amdgpu::capabilities)
            .unwrap_or_default();
        let pipeline = Pipeline { module, target: &capabilities, level: self.options.opt_level.internal() };
        let outcomes = self.workers.map(functions, |&id| {
            let mut observer = Observer::new(&self.watch);
            let attempt =
                AssertUnwindSafe(|| work(pipeline, id, module.functions[id].clone(), &mut observer));
            let result = catch_unwind(attempt).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Failure::Bug(text.or(panic.downcast_ref().copied()).unwrap_or("a panic").to_owned()))
            });
            (result, observer.timings, observer.printed)
        });
        let (mut results, mut failures) = (Vec::new(), Vec::new());
        for (&id, (result, timings, printed)) in functions.iter().zip(outcomes) {
            self.trace.timings.extend(timings);
            self.trace.printed.push_str(&printed);
            match result {
                Ok(result) => results.push(result),
                Err(failure) => failures.push((module.functions[id].name.as_str(), failure)),
            }
        }
        if failures.is_empty() { Ok(results) } else { Err(self.error(failures)) }
    }

    /// The error for the failures of some kernels, given with their names.
    pub(crate) fn error<'k>(&self, failures: impl IntoIterator<Item = (&'k str, Failure)>) -> Error {
        let mut refusals = Vec::new();
        for (kernel, failure) in failures {
            let message = match failure {
                Failure::Refused { location, message } => {
                    // Kernels that inline one function all fail at the same place.
                    let refusal =
                        frontend::Diagnostic::error(Span::word_at(&self.source, location.0), message);
                    if refusals.len() < frontend::limits::DIAGNOSTICS && !refusals.contains(&refusal) {
                        refusals.push(refusal);
                    }
                    continue;
                }
                Failure::Halted(halt) => halt.to_string(),
                Failure::Bug(message) => message,
            };
            return Error::Internal { kernel: kernel.to_owned(), message };
        }
        Error::Input(self.diagnostics(refusals))
    }

    pub(crate) fn diagnostics(&self, found: Vec<frontend::Diagnostic>) -> Vec<Diagnostic> {
        let place = |mut found: frontend::Diagnostic| {
            let offset = found.span.map_or(0, |span| span.start as usize);
            let (name, start) = &self.inputs[self.inputs.partition_point(|&(_, start)| start <= offset) - 1];
            found.span = found
                .span
                .map(|span| Span { start: span.start - *start as u32, end: span.end - *start as u32 });
            Diagnostic::new(found, name, &self.source[*start..], self.colour)
        };
        found.into_iter().map(place).collect()
    }
}
