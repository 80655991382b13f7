//! Compiles NVIDIA PTX to AMD GPU code objects.
//!
//! [`compile`] takes bytes and gives bytes. It reads no file, prints nothing, keeps no state between
//! calls, and may be called from many threads at once.
//!
//! ```
//! let ptx = std::fs::read("examples/saxpy/kernel.ptx")?;
//! let options = ptx2gcn::Options::new("gfx900".parse()?).source_name("kernel.ptx");
//! let compiled = ptx2gcn::compile(&ptx, &options)?;
//! assert_eq!(compiled.kernels[0].name, "saxpy");
//! assert!(compiled.code_object.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default `cli` feature builds the `ptx2gcn` command; a library user can turn it off. The `llvm`
//! feature adds [`Backend::Llvm`], and links LLVM 22.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compiled;
mod driver;
mod error;
#[cfg(feature = "llvm")]
mod llvm;
mod native;
mod options;
mod variables;
mod workers;

pub use compiled::{Compiled, Kernel, Parameter};
pub use error::{Diagnostic, Error};
pub use options::{Backend, OptLevel, Options, Target, UnknownTarget};

/// Compiles a PTX module, in UTF-8 or with a byte-order mark, to a code object that holds all its kernels.
pub fn compile(ptx: &[u8], options: &Options) -> Result<Compiled, Error> {
    let watch = ptx2gcn_midend::pipeline::Watch { verify: options.verify, ..Default::default() };
    let mut session = driver::Session::new(ptx, options, watch);
    let module = session.translate()?;
    session.compile(&module)
}
