//! HIP's C interface, from `hip_runtime_api.h`: the part that is the same in HIP 5, 6 and 7.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

/// `hipError_t`.
pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
pub const NO_DEVICE: Status = 100;

/// `hipMemcpyKind`.
pub const HOST_TO_DEVICE: c_int = 1;
pub const DEVICE_TO_HOST: c_int = 2;
pub const DEVICE_TO_DEVICE: c_int = 3;

/// `hipStream_t`, `hipModule_t`, `hipFunction_t` or a device address.
pub type Pointer = *mut c_void;

/// HIP 5's `hipDeviceProp_t`. Later headers send `hipGetDeviceProperties` to a new symbol with a new
/// layout, and keep this one, as `hipDeviceProp_tR0000`, behind the plain symbol.
#[repr(C)]
pub struct Properties {
    pub name: [u8; 256],
    pub totalGlobalMem: usize,
    pub sharedMemPerBlock: usize,
    _regsPerBlock: c_int,
    pub warpSize: c_int,
    pub maxThreadsPerBlock: c_int,
    _maxThreadsDim: [c_int; 3],
    pub maxGridSize: [c_int; 3],
    _clockRate_to_minor: [u8; 28],
    pub multiProcessorCount: c_int,
    _l2CacheSize_to_gcnArch: [u8; 56],
    pub gcnArchName: [u8; 256],
    /// The other 140 bytes, and room to spare.
    _rest: [u8; 4096],
}

macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter: $type),*) -> $result,)*
        }

        impl Api {
            /// # Safety
            /// The library is HIP.
            pub unsafe fn find(library: &'static Library) -> Result<Api, &'static str> {
                // SAFETY: the caller's promise makes these the types of the symbols.
                Ok(Api { $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,)* })
            }
        }
    };
}

functions! {
    fn hipGetDeviceCount(count: *mut c_int) -> Status;
    fn hipRuntimeGetVersion(version: *mut c_int) -> Status;
    fn hipGetErrorName(status: Status) -> *const c_char;
    fn hipGetDeviceProperties(properties: *mut Properties, device: c_int) -> Status;
    fn hipSetDevice(device: c_int) -> Status;
    fn hipDeviceSynchronize() -> Status;

    fn hipStreamCreate(stream: *mut Pointer) -> Status;
    fn hipStreamDestroy(stream: Pointer) -> Status;
    fn hipStreamSynchronize(stream: Pointer) -> Status;

    fn hipMalloc(address: *mut Pointer, size: usize) -> Status;
    fn hipFree(address: Pointer) -> Status;
    fn hipMemcpyWithStream(to: Pointer, from: *const c_void, size: usize, kind: c_int, stream: Pointer) -> Status;
    fn hipMemcpyAsync(to: Pointer, from: *const c_void, size: usize, kind: c_int, stream: Pointer) -> Status;
    fn hipMemsetAsync(to: Pointer, byte: c_int, size: usize, stream: Pointer) -> Status;

    fn hipModuleLoadData(module: *mut Pointer, image: *const c_void) -> Status;
    fn hipModuleUnload(module: Pointer) -> Status;
    fn hipModuleGetFunction(function: *mut Pointer, module: Pointer, name: *const c_char) -> Status;
    fn hipModuleGetGlobal(address: *mut Pointer, size: *mut usize, module: Pointer, name: *const c_char) -> Status;
    fn hipModuleLaunchKernel(
        function: Pointer, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_memory: c_uint,
        stream: Pointer, arguments: *mut Pointer, extra: *mut Pointer
    ) -> Status;
}
