//! The GPU to compile for.

use std::fmt;
use std::str::FromStr;

use ptx2gcn_isa_amdgpu::{self as isa, target::Settings};
use ptx2gcn_llvm_bridge::Processor;

use crate::Backend;

/// An AMD GPU, parsed from LLVM's name for it: `"gfx900".parse()`. The name may be that of a family, such as
/// `gfx11-generic`, and may fix modes of the device, as `gfx90a:xnack-` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target(pub(crate) &'static Processor, pub(crate) Settings);

impl Target {
    /// Every GPU that the native back end compiles for, oldest first. [`Backend::targets`] has more.
    pub fn all() -> impl Iterator<Item = Self> {
        Backend::Native.targets()
    }

    /// Its name without any modes, such as `gfx900`. It displays with them.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What the native back end knows of it.
    pub(crate) fn native(self) -> Result<isa::Target, String> {
        isa::Target::by_name(self.name()).and_then(|target| target.with_settings(self.1)).ok_or_else(|| {
            let needs = if cfg!(feature = "llvm") { "" } else { ", in a build with the `llvm` feature" };
            format!("the native back end does not compile for {self}; use `--backend llvm`{needs}")
        })
    }
}

impl Backend {
    /// Every GPU that it compiles for, oldest first.
    pub fn targets(self) -> impl Iterator<Item = Target> {
        let all = Processor::all().iter().map(|processor| Target(processor, Settings::ANY));
        all.filter(move |target| self == Self::Llvm || target.native().is_ok())
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(id: &str) -> Result<Self, UnknownTarget> {
        let (name, settings) = Settings::split(id);
        let Some(processor) = Processor::by_name(name) else {
            let names = Target::all().flat_map(|target| [&[target.name()], target.0.aliases].concat());
            let nearest = names.min_by_key(|known| strsim::damerau_levenshtein(known, &name.to_lowercase()));
            return Err(UnknownTarget(format!(
                "`{name}` is not a supported GPU; the nearest name is `{}`, and `--list-targets` shows them all",
                nearest.unwrap_or_default()
            )));
        };
        let target = settings.map(|settings| Self(processor, settings));
        target.filter(|target| target.1 == Settings::ANY || target.native().is_ok()).ok_or_else(|| {
            UnknownTarget(format!("in `{id}`, only `:xnack` and `:sramecc` may follow the name, each once, with `+` or `-`, and only if {name} has that mode"))
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}{}", self.name(), self.1))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A name that is not that of a supported GPU.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnknownTarget(String);
