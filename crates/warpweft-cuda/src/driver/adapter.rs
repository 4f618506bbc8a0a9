//! Finds the driver and its GPUs.

use std::ffi::CStr;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use warpweft_backend::{Error, Result};

use super::sys::{self, CUdevice_attribute as Attribute};
use super::{DeviceAddress, Handle};
use crate::compile::Gpu;
use crate::ptx::RESERVED_SHARED;

/// CUDA 11.4 has every function that all GPUs need.
const OLDEST_DRIVER: i32 = 11_040;

/// Threads of a warp are scheduled independently from Volta on, which barriers and votes rely on.
const OLDEST_ARCHITECTURE: u32 = 70;

/// How many GPUs the driver has, or why there is no driver.
pub fn adapter_count() -> Result<u32> {
    static COUNT: LazyLock<Result<u32>> = LazyLock::new(start);
    COUNT.clone()
}

fn start() -> Result<u32> {
    let unavailable = |error: Error| Error::Unavailable(error.to_string());
    if !sys::is_present() {
        return Err(Error::Unavailable("no NVIDIA driver is installed".into()));
    }
    // SAFETY: the library is there, and every version has this function.
    let version = unsafe { create!(cuDriverGetVersion()) }.map_err(unavailable)?;
    if version < OLDEST_DRIVER {
        return Err(Error::Unavailable(format!(
            "the NVIDIA driver supports CUDA {}.{}, and 11.4 or later is needed",
            version / 1000,
            version % 1000 / 10
        )));
    }
    // SAFETY: neither call has a precondition beyond their order.
    let count = unsafe { call!(cuInit(0)).and_then(|()| create!(cuDeviceGetCount())) };
    Ok(count.map_err(unavailable)? as u32)
}

/// The index of the GPU that an address was allocated for.
pub fn adapter_of(address: DeviceAddress) -> Option<u32> {
    adapter_count().ok()?;
    let (mut attribute, mut index) = (
        sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        -1i32,
    );
    let mut place = (&raw mut index).cast();
    // SAFETY: the one attribute is an `int`. The address is only looked up.
    unsafe {
        call!(cuPointerGetAttributes(
            1,
            &raw mut attribute,
            &raw mut place,
            address
        ))
    }
    .ok()?;
    index.try_into().ok()
}

/// Shared by those who capture a graph, which a wait for the whole context would spoil.
pub(super) static CAPTURES: RwLock<()> = RwLock::new(());

/// A GPU that has not been opened.
pub struct Adapter {
    device: sys::CUdevice,
    pub index: u32,
    pub name: String,
    /// The bytes of device memory.
    pub memory: u64,
    pub has_pools: bool,
    /// Whether a graph can hold a loop.
    pub has_graph_loops: bool,
    pub gpu: Gpu,
}

impl Adapter {
    pub fn get(index: u32) -> Result<Self> {
        let count = adapter_count()?;
        if index >= count {
            return Err(Error::Unavailable(format!(
                "there is no CUDA device {index}: the driver has {count}"
            )));
        }
        let mut name = [0u8; 256];
        // SAFETY: the driver has started, and the name's length leaves a last zero.
        let (device, memory) = unsafe {
            let device = create!(cuDeviceGet(index as i32))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
            (device, create!(cuDeviceTotalMem_v2(device))?)
        };
        let name = CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        // SAFETY: the device is the driver's own.
        let get =
            |attribute| unsafe { create!(cuDeviceGetAttribute(attribute, device)) }.map(|value| value as u32);
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        // SAFETY: the driver has been started.
        let driver_version = unsafe { create!(cuDriverGetVersion()) }?;
        let gpu = Gpu {
            has_vector_atomics: major >= 9 && driver_version >= 12_010,
            has_dependent_launch: major >= 9 && driver_version >= 12_030,
            has_tensor_cores: major >= 8 && driver_version >= 11_080,
            architecture: 10 * major + minor,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_memory: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                - RESERVED_SHARED,
        };
        if gpu.architecture < OLDEST_ARCHITECTURE {
            return Err(Error::Unavailable(format!(
                "{name} has compute capability {major}.{minor}, and `cuda` needs 7.0; `vulkan` can use it"
            )));
        }
        Ok(Self {
            device,
            index,
            name,
            memory: memory as u64,
            has_pools: get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            has_graph_loops: driver_version >= 12_040,
            gpu,
        })
    }
}

/// A GPU's primary context, which other CUDA libraries in the process share.
pub struct Context {
    pub(super) handle: Handle<sys::CUctx_st>,
    pub(super) device: sys::CUdevice,
    /// What machine code depends on, beside its PTX.
    pub target: String,
}

impl Context {
    pub fn retain(adapter: &Adapter) -> Result<Arc<Self>> {
        // SAFETY: the driver has started.
        let version = unsafe { create!(cuDriverGetVersion()) }?;
        // SAFETY: the device is the driver's own.
        let handle = unsafe { create!(cuDevicePrimaryCtxRetain(adapter.device)) };
        Ok(Arc::new(Self {
            handle: Handle(handle.map_err(|error| Error::Unavailable(error.to_string()))?),
            device: adapter.device,
            target: format!("sm_{}, CUDA {version}", adapter.gpu.architecture),
        }))
    }

    /// Runs `calls` with this as the thread's context, and leaves the thread's stack of contexts as it was.
    pub(super) fn enter<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the driver has started.
        if unsafe { create!(cuCtxGetCurrent()) }? == self.handle.0 {
            return calls();
        }
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle.0)) }?;
        let _pushed = Pushed;
        calls()
    }

    /// Waits for every stream, whoever has made it.
    pub fn wait(&self) -> Result<()> {
        let _no_capture = CAPTURES.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: a context is current.
        self.enter(|| unsafe { call!(cuCtxSynchronize()) })
    }

    /// Destroys a handle. A failure here has lost the device, which the next wait reports.
    pub(super) fn release(&self, destroy: impl FnOnce() -> Result<()>) {
        self.enter(destroy).ok();
    }
}

/// Pops the thread's context when it is dropped, by a panic too.
struct Pushed;

impl Drop for Pushed {
    fn drop(&mut self) {
        let mut popped = std::ptr::null_mut();
        // SAFETY: this balances one push on this thread.
        unsafe { call!(cuCtxPopCurrent_v2(&raw mut popped)) }.ok();
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances the one retain, and everything made in the context held `self`.
        unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) }.ok();
    }
}
