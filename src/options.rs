//! What to compile for, and how.

use std::fmt;
use std::str::FromStr;

use ptx2gcn_backend_amdgpu::supports;
use ptx2gcn_isa_amdgpu as isa;
use ptx2gcn_midend::pipeline;

/// An AMD GPU, parsed from LLVM's name for it: `"gfx900".parse()`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target(pub(crate) &'static isa::Target);

impl Target {
    /// Every supported GPU, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        isa::Target::all().iter().copied().filter(|target| supports(target)).map(Self)
    }

    /// Its name, such as `gfx900`.
    pub fn name(self) -> &'static str {
        self.0.name
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let supported = isa::Target::by_name(name).filter(|target| supports(target));
        supported.map(Self).ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not that of a supported GPU.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{}` is not a supported GPU; choose from {}", .0, Vec::from_iter(Target::all().map(Target::name)).join(", "))]
pub struct UnknownTarget(String);

/// How hard to optimise. Every level gives correct code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only what code generation requires.
    O0,
    /// The cheapest simplifications.
    O1,
    /// Most optimisations.
    O2,
    /// All optimisations.
    #[default]
    O3,
}

impl OptLevel {
    pub(crate) fn internal(self) -> pipeline::OptLevel {
        match self {
            Self::O0 => pipeline::OptLevel::O0,
            Self::O1 => pipeline::OptLevel::O1,
            Self::O2 => pipeline::OptLevel::O2,
            Self::O3 => pipeline::OptLevel::O3,
        }
    }
}

/// The settings of a compilation.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) opt_level: OptLevel,
    pub(crate) max_threads: u32,
    pub(crate) stack_size: u32,
    pub(crate) jobs: usize,
    pub(crate) assembly: bool,
    pub(crate) source_name: String,
    /// A debugging switch that forces spills.
    pub(crate) register_limit: Option<u32>,
    pub(crate) verify: bool,
}

impl Options {
    pub(crate) const DEFAULT_STACK_SIZE: u32 = 4096;

    /// The defaults for a GPU.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            opt_level: OptLevel::default(),
            max_threads: target.0.max_group_size,
            stack_size: Self::DEFAULT_STACK_SIZE,
            jobs: 0,
            assembly: false,
            source_name: "<ptx>".to_owned(),
            register_limit: None,
            verify: pipeline::Watch::default().verify,
        }
    }

    /// How hard to optimise. The default is [`OptLevel::O3`].
    pub fn opt_level(self, opt_level: OptLevel) -> Self {
        Self { opt_level, ..self }
    }

    /// The largest block of the kernels that state none, from 1 to 1024, which is the default.
    /// A smaller one leaves each thread more registers.
    pub fn max_threads(self, max_threads: u32) -> Self {
        Self { max_threads, ..self }
    }

    /// The bytes per thread that recursion may use in native code, beyond one frame for each function.
    /// The default is 4096. A launch that goes deeper traps.
    pub fn stack_size(self, stack_size: u32) -> Self {
        Self { stack_size, ..self }
    }

    /// How many kernels to compile at once; the output is the same. 1 starts no thread, and 0, the
    /// default, uses every core.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Whether to fill in [`Compiled::assembly`](crate::Compiled::assembly).
    pub fn assembly(self, assembly: bool) -> Self {
        Self { assembly, ..self }
    }

    /// What diagnostics call the input.
    pub fn source_name(self, name: impl Into<String>) -> Self {
        Self { source_name: name.into(), ..self }
    }

    /// For the project's own tests, and no part of the API: forces spills, and says whether the verifiers run.
    #[doc(hidden)]
    pub fn stress(self, register_limit: Option<u32>, verify: bool) -> Self {
        Self { register_limit, verify, ..self }
    }
}
