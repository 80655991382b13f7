//! Loaded code: modules and their kernels.

use std::collections::{HashMap, HashSet};
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use ptx2gcn_isa_amdgpu::object::KernelMetadata;

use crate::driver::Handle;
use crate::image::{self, AlignedImage};
use crate::{Buffer, Device, Error, Pod, Result};

/// A code object on a device. A clone is another handle to it, with the same variables.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    handle: Handle,
    kernels: Vec<KernelMetadata>,
    kernel_indices: HashMap<String, usize>,
    variables: HashSet<String>,
    /// HIP goes on reading the bytes that it loaded from.
    image: AlignedImage,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.device.driver().unload(self.handle);
    }
}

impl Module {
    pub(crate) fn load(device: &Device, image: &[u8]) -> Result<Module> {
        let (bytes, object) = image::select(image, device.arch())?;
        let kernels: Vec<_> = object.kernels.iter().map(|kernel| kernel.metadata.clone()).collect();
        let kernel_indices = kernels.iter().map(|kernel| kernel.name.clone()).zip(0..).collect();
        let descriptors: HashSet<_> = kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
        let data = object.symbols.iter().filter(|symbol| symbol.is_global && !symbol.is_function);
        let names = data.map(|symbol| symbol.name).filter(|name| !descriptors.contains(name));
        let variables = names.map(str::to_owned).collect();
        let image = AlignedImage::new(bytes);
        let handle = device.driver().load(image.bytes())?;
        let device = device.clone();
        Ok(Module(Arc::new(Loaded { device, handle, kernels, kernel_indices, variables, image })))
    }

    /// Finds a kernel by its name in the PTX, which for C++ is the mangled one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let index = *self.0.kernel_indices.get(name).ok_or_else(|| Error::NoKernel { name: name.into() })?;
        let handle = self.device().driver().function(self.0.handle, name)?;
        Ok(Kernel { module: self.clone(), index, handle })
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// A `.global` or `.const` variable, as an array of `T` that a [`Stream`](crate::Stream) can read
    /// and write.
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        if !self.0.variables.contains(name) {
            return Err(Error::NoVariable { name: name.into() });
        }
        let (address, size) = self.device().driver().variable(self.0.handle, name)?;
        if size.checked_rem(size_of::<T>()) != Some(0) || !address.is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::VariableType { name: name.into(), size, element: std::any::type_name::<T>() });
        }
        Ok(Buffer::in_module(self, address, size / size_of::<T>()))
    }

    /// The code object that was loaded: of a bundle, the entry that was chosen.
    pub fn code_object(&self) -> &[u8] {
        self.0.image.bytes()
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Its `hipModule_t`, or `None` on the simulator. It stays valid while this lives; do not unload it.
    pub fn hip_module(&self) -> Option<*mut c_void> {
        self.device().hip_device().map(|_| self.0.handle.pointer())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("device", self.device()).finish_non_exhaustive()
    }
}

/// A kernel that a [`Stream`](crate::Stream) can launch.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) module: Module,
    index: usize,
    pub(crate) handle: Handle,
}

impl Kernel {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.metadata().name
    }

    /// The size in bytes of each of its parameters.
    pub fn parameter_sizes(&self) -> impl Iterator<Item = usize> {
        let explicit = self.metadata().arguments.iter().filter(|argument| argument.kind.is_explicit());
        explicit.map(|argument| argument.size as usize)
    }

    /// The most threads that one of its blocks may have.
    pub fn max_threads(&self) -> u32 {
        self.metadata().max_group_size.min(self.module.device().limits().threads_per_block)
    }

    /// Its `hipFunction_t`, or `None` on the simulator. It stays valid while this lives.
    pub fn hip_function(&self) -> Option<*mut c_void> {
        self.module.hip_module().map(|_| self.handle.pointer())
    }

    pub(crate) fn metadata(&self) -> &KernelMetadata {
        &self.module.0.kernels[self.index]
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
