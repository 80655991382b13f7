//! The few operations in which a GPU and the simulator differ. All checking happens above them.

pub(crate) mod hip;
mod hip_api;
pub(crate) mod simulator;

use std::ffi::c_void;

use crate::launch::CheckedLaunch;
use crate::{Limits, Printed, Result, Statistics};

/// A stream, module or function: HIP's pointer, or an index of the simulator's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle(usize);

impl Handle {
    pub fn pointer(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

pub(crate) struct Description {
    pub name: String,
    pub arch: String,
    pub limits: Limits,
    pub hip: Option<HipDevice>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct HipDevice {
    pub ordinal: i32,
    pub version: (u32, u32),
}

/// Callers pass only live handles and address ranges that the same device gave them.
/// The methods that release something run in `drop`, so they report nothing.
pub(crate) trait Driver: Send + Sync {
    fn description(&self) -> &Description;

    fn create_stream(&self) -> Result<Handle>;
    fn destroy_stream(&self, stream: Handle);
    fn synchronize(&self, stream: Handle) -> Result<()>;

    fn allocate(&self, size: usize) -> Result<u64>;
    fn free(&self, address: u64);
    fn write(&self, stream: Handle, from: &[u8], to: u64) -> Result<()>;
    fn read(&self, stream: Handle, from: u64, to: &mut [u8]) -> Result<()>;
    fn copy(&self, stream: Handle, from: u64, to: u64, size: usize) -> Result<()>;
    fn set(&self, stream: Handle, address: u64, size: usize, byte: u8) -> Result<()>;

    /// `code_object` has been parsed, and stays in place until [`Driver::unload`].
    fn load(&self, code_object: &[u8]) -> Result<Handle>;
    fn unload(&self, module: Handle);
    fn function(&self, module: Handle, name: &str) -> Result<Handle>;
    fn variable(&self, module: Handle, name: &str) -> Result<(u64, usize)>;

    /// Only [`Stream::launch`](crate::Stream::launch) calls this, whose caller vouches for the kernel.
    fn launch(&self, stream: Handle, launch: CheckedLaunch) -> Result<()>;
    fn simulate(&self, launch: CheckedLaunch) -> Result<Statistics>;

    fn take_printed(&self) -> Printed {
        Printed::default()
    }
}
