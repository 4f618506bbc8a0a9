//! The part of the driver's C interface that is used here, under its own names. CUDA 11.4 has all of it
//! but dependent launch and the loops of graphs.
//!
//! A crate of bindings would make the application choose one version of CUDA for all its dependencies.

#![allow(
    non_camel_case_types,
    non_snake_case,
    clippy::too_many_arguments,
    clippy::enum_variant_names
)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

const LIBRARY_NAME: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

// SAFETY: this loads NVIDIA's library, whose initialisers are harmless.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY_NAME) }.ok());

pub fn is_present() -> bool {
    LIBRARY.is_some()
}

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CUresult(pub c_uint);

impl CUresult {
    pub const CUDA_SUCCESS: Self = Self(0);
    pub const CUDA_ERROR_OUT_OF_MEMORY: Self = Self(2);
    pub const CUDA_ERROR_NOT_FOUND: Self = Self(500);
    pub const CUDA_ERROR_NOT_READY: Self = Self(600);
}

pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUgraphConditionalHandle = u64;

pub const CU_GRAPH_COND_ASSIGN_DEFAULT: c_uint = 1;
pub const CU_MEMHOSTALLOC_PORTABLE: c_uint = 1;

macro_rules! handles {
    ($($pointer:ident $pointee:ident,)*) => {$(
        #[repr(C)]
        pub struct $pointee([u8; 0]);
        pub type $pointer = *mut $pointee;
    )*};
}

handles! {
    CUcontext CUctx_st,
    CUevent CUevent_st,
    CUfunction CUfunc_st,
    CUgraph CUgraph_st,
    CUgraphExec CUgraphExec_st,
    CUgraphNode CUgraphNode_st,
    CUlinkState CUlinkState_st,
    CUmemoryPool CUmemPoolHandle_st,
    CUmodule CUmod_st,
    CUstream CUstream_st,
}

/// These are only ever given to the driver, so they need not list every value.
macro_rules! enums {
    ($($name:ident { $($variant:ident = $value:literal),* $(,)? })*) => {$(
        #[repr(u32)]
        #[derive(Clone, Copy)]
        pub enum $name {
            $($variant = $value),*
        }
    )*};
}

enums! {
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    }
    CUevent_flags { CU_EVENT_DEFAULT = 0, CU_EVENT_DISABLE_TIMING = 2 }
    CUgraphConditionalNodeType { CU_GRAPH_COND_TYPE_WHILE = 1 }
    CUgraphNodeType { CU_GRAPH_NODE_TYPE_CONDITIONAL = 13 }
    CUfunction_attribute { CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 }
    CUjit_option { CU_JIT_ERROR_LOG_BUFFER = 5, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6 }
    CUjitInputType { CU_JIT_INPUT_PTX = 1 }
    CUlaunchAttributeID { CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6 }
    CUmemAllocationHandleType { CU_MEM_HANDLE_TYPE_NONE = 0 }
    CUmemAllocationType { CU_MEM_ALLOCATION_TYPE_PINNED = 1 }
    CUmemLocationType { CU_MEM_LOCATION_TYPE_DEVICE = 1 }
    CUmemorytype { CU_MEMORYTYPE_HOST = 1 }
    CUmemPool_attribute { CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4 }
    CUpointer_attribute { CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9 }
    CUstream_flags { CU_STREAM_NON_BLOCKING = 1 }
    CUstreamCaptureMode { CU_STREAM_CAPTURE_MODE_RELAXED = 2 }
}

#[repr(C)]
pub struct CUmemLocation {
    pub type_: CUmemLocationType,
    pub id: c_int,
}

#[repr(C)]
pub struct CUmemPoolProps {
    pub allocType: CUmemAllocationType,
    pub handleTypes: CUmemAllocationHandleType,
    pub location: CUmemLocation,
    pub win32SecurityAttributes: *mut c_void,
    pub reserved: [u8; 64],
}

/// With the member of its union that is one `int`.
#[repr(C, align(8))]
pub struct CUlaunchAttribute {
    pub id: CUlaunchAttributeID,
    pub pad: c_uint,
    pub value: c_int,
    pub rest_of_value: [u8; 60],
}

#[repr(C)]
pub struct CUlaunchConfig {
    pub gridDim: [c_uint; 3],
    pub blockDim: [c_uint; 3],
    pub sharedMemBytes: c_uint,
    pub hStream: CUstream,
    pub attrs: *const CUlaunchAttribute,
    pub numAttrs: c_uint,
}

#[repr(C)]
pub struct CUDA_KERNEL_NODE_PARAMS_v1 {
    pub func: CUfunction,
    pub gridDim: [c_uint; 3],
    pub blockDim: [c_uint; 3],
    pub sharedMemBytes: c_uint,
    pub kernelParams: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// With the member of its union that is a conditional node's.
#[repr(C)]
pub struct CUgraphNodeParams {
    pub type_: CUgraphNodeType,
    pub reserved0: [c_int; 3],
    pub handle: CUgraphConditionalHandle,
    pub conditional_type: CUgraphConditionalNodeType,
    pub size: c_uint,
    pub phGraph_out: *mut CUgraph,
    pub ctx: CUcontext,
    pub reserved1: [i64; 26],
}

const _: () = assert!(size_of::<CUlaunchAttribute>() == 72 && size_of::<CUgraphNodeParams>() == 256);

/// Each is looked up at its first call, and fails if the driver lacks it.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {$(
        pub unsafe fn $name($($parameter: $ty),*) -> CUresult {
            type Function = unsafe extern "system" fn($($ty),*) -> CUresult;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: this is the function's type, and the library is never unloaded.
                let symbol = unsafe { LIBRARY.as_ref()?.get(stringify!($name).as_bytes()) };
                symbol.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller keeps the function's own conditions.
            FUNCTION.map_or(CUresult::CUDA_ERROR_NOT_FOUND, |function| unsafe { function($($parameter),*) })
        }
    )*};
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorString(error: CUresult, text: *mut *const c_char);

    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    cuDeviceTotalMem_v2(size: *mut usize, device: CUdevice);

    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuCtxSynchronize();

    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamIsCapturing(stream: CUstream, status: *mut c_uint);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
    cuStreamBeginCaptureToGraph(
        stream: CUstream, graph: CUgraph, dependencies: *const CUgraphNode, edges: *const c_void, count: usize,
        mode: CUstreamCaptureMode
    );
    cuStreamGetCaptureInfo_v2(
        stream: CUstream, status: *mut c_uint, id: *mut u64, graph: *mut CUgraph,
        dependencies: *mut *const CUgraphNode, count: *mut usize
    );
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);

    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    cuGraphCreate(graph: *mut CUgraph, flags: c_uint);
    cuGraphConditionalHandleCreate(
        handle: *mut CUgraphConditionalHandle, graph: CUgraph, context: CUcontext, default: c_uint, flags: c_uint
    );
    cuGraphAddNode(
        node: *mut CUgraphNode, graph: CUgraph, dependencies: *const CUgraphNode, count: usize,
        parameters: *mut CUgraphNodeParams
    );
    cuGraphDestroy(graph: CUgraph);
    cuGraphInstantiateWithFlags(instance: *mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphExecKernelNodeSetParams(
        instance: CUgraphExec, node: CUgraphNode, parameters: *const CUDA_KERNEL_NODE_PARAMS_v1
    );
    cuGraphExecDestroy(instance: CUgraphExec);
    cuGraphLaunch(instance: CUgraphExec, stream: CUstream);

    cuLinkCreate_v2(count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void, state: *mut CUlinkState);
    cuLinkAddData_v2(
        state: CUlinkState, kind: CUjitInputType, data: *mut c_void, size: usize, name: *const c_char,
        count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void
    );
    cuLinkComplete(state: CUlinkState, code: *mut *mut c_void, size: *mut usize);
    cuLinkDestroy(state: CUlinkState);

    cuModuleLoadData(module: *mut CUmodule, code: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: *mut c_int, function: CUfunction, threads: c_int, shared: usize
    );
    cuLaunchKernel(
        function: CUfunction, x: c_uint, y: c_uint, z: c_uint, width: c_uint, height: c_uint, depth: c_uint,
        shared: c_uint, stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuLaunchKernelEx(
        config: *const CUlaunchConfig, function: CUfunction, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );

    cuMemAlloc_v2(address: *mut CUdeviceptr, size: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    cuMemPoolDestroy(pool: CUmemoryPool);
    cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, size: usize, pool: CUmemoryPool, stream: CUstream);
    cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
    cuMemHostAlloc(start: *mut *mut c_void, size: usize, flags: c_uint);
    cuMemFreeHost(start: *mut c_void);
    cuPointerGetAttributes(
        count: c_uint, attributes: *mut CUpointer_attribute, values: *mut *mut c_void, address: CUdeviceptr
    );

    cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, size: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, size: usize, stream: CUstream);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, size: usize, stream: CUstream);
    cuMemsetD8Async(to: CUdeviceptr, byte: u8, count: usize, stream: CUstream);
    cuMemsetD32Async(to: CUdeviceptr, word: c_uint, count: usize, stream: CUstream);
}
