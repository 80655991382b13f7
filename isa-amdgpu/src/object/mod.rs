//! Code objects (version 5): the files that HIP loads.
//!
//! [`write()`] turns [`Kernel`]s and [`Variable`]s into one, and [`listing()`] prints the same module
//! as assembly. [`link()`] finishes one that LLVM began. [`CodeObject`] reads one back, ours or LLVM's.

mod argument;
mod descriptor;
mod image;
mod kernel;
mod link;
mod listing;
mod metadata;
mod read;
#[cfg(test)]
mod tests;
mod write;

use object::elf;

pub use argument::{Argument, ArgumentKind, Hidden};
pub use descriptor::{FloatMode, Inputs, KernelDescriptor};
pub use kernel::{Fixup, Half, Kernel, StoredAddress, Variable};
pub use link::{LinkError, Linked, link};
pub use listing::{SymbolName, listing};
pub use metadata::KernelMetadata;
pub use read::{CodeObject, LoadedKernel, ReadError, Relocation, Segment, Symbol};
pub use write::{WriteError, write};

const OS_ABI_HSA: elf::OsAbi = elf::OsAbi(64);
const ABI_VERSION_V5: u8 = 3;
const ABI_VERSION_V6: u8 = 4;
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: elf::NoteType = elf::NoteType(32);

const R_AMDGPU_ABS32_LO: elf::RelocationType = elf::RelocationType(1);
const R_AMDGPU_ABS32_HI: elf::RelocationType = elf::RelocationType(2);
const R_AMDGPU_ABS64: elf::RelocationType = elf::RelocationType(3);
const R_AMDGPU_ABS32: elf::RelocationType = elf::RelocationType(6);
const R_AMDGPU_RELATIVE64: elf::RelocationType = elf::RelocationType(13);
