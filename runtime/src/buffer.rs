//! Typed ranges of device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use crate::{Device, Error, Module, Pod, Result};

/// An array of `T` in device memory: an allocation, a module variable, or a slice of either.
///
/// The host never holds a reference into it, so writing needs no `&mut`. The memory is freed when the
/// last buffer that shares it is dropped, which waits for the device's queued work.
pub struct Buffer<T> {
    owner: Arc<Owner>,
    address: u64,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// What keeps a buffer's memory alive.
enum Owner {
    Allocation { device: Device, address: u64 },
    Module(Module),
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Owner::Allocation { device, address } = self {
            device.driver().free(*address);
        }
    }
}

impl<T: Pod> Buffer<T> {
    /// Its contents are undefined.
    pub(crate) fn allocate(device: &Device, len: usize) -> Result<Buffer<T>> {
        let size = (len as u64).saturating_mul(size_of::<T>() as u64);
        if size > device.limits().memory {
            return Err(Error::OutOfMemory { size });
        }
        let address = device.driver().allocate(size as usize)?;
        let owner = Arc::new(Owner::Allocation { device: device.clone(), address });
        Ok(Buffer { owner, address, len, element: PhantomData })
    }

    pub(crate) fn in_module(module: &Module, address: u64, len: usize) -> Buffer<T> {
        Buffer { owner: Arc::new(Owner::Module(module.clone())), address, len, element: PhantomData }
    }
}

impl<T> Buffer<T> {
    /// Its number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where it starts on the device: the pointer that a kernel receives, and HIP's `hipDeviceptr_t`.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        match &*self.owner {
            Owner::Allocation { device, .. } => device,
            Owner::Module(module) => module.device(),
        }
    }

    /// Some of its elements, as a buffer that shares their memory.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfRange { start, end, len: self.len });
        }
        let address = self.address + (start * size_of::<T>()) as u64;
        Ok(Buffer { owner: Arc::clone(&self.owner), address, len: end - start, element: PhantomData })
    }

    pub(crate) fn size(&self) -> usize {
        self.len * size_of::<T>()
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({} at {:#x})", std::any::type_name::<T>(), self.len, self.address)
    }
}
