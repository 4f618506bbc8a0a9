//! Device memory, and host memory that the GPU can reach.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use warpweft_backend::{Error, Result};

use super::sys::{self, CUresult};
use super::{Adapter, Context, DeviceAddress, Handle, Stream, check};

/// Freed memory is kept for reuse up to this part of the GPU's, since getting it from the system takes milliseconds.
const KEPT_PART: u64 = 16;

/// Allocates and frees in the order of a stream, so that neither has to wait for it.
pub struct Allocator {
    /// Absent on the few devices without pools, where freeing waits.
    pool: Option<Handle<sys::CUmemPoolHandle_st>>,
    capacity: u64,
    stream: Arc<Stream>,
}

impl Allocator {
    pub fn new(adapter: &Adapter, stream: &Arc<Stream>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            pool: adapter
                .has_pools
                .then(|| new_pool(stream.context(), adapter.memory / KEPT_PART))
                .transpose()?,
            capacity: adapter.memory,
            stream: stream.clone(),
        }))
    }

    /// Memory with unspecified contents.
    pub fn allocate(self: &Arc<Self>, size: u64) -> Result<Allocation> {
        if size > self.capacity {
            return Err(Error::OutOfMemory { size });
        }
        let address = match self.request(size) {
            Err(Error::OutOfMemory { .. }) => {
                // What has been dropped may be waiting for the commands that use it.
                self.stream.wait()?;
                self.request(size)
            }
            result => result,
        }?;
        Ok(Allocation {
            address,
            size,
            is_exposed: AtomicBool::new(false),
            allocator: self.clone(),
        })
    }

    fn request(&self, size: u64) -> Result<DeviceAddress> {
        let (bytes, mut address) = (size.max(1) as usize, 0);
        // SAFETY: the handles are alive, and the context is current.
        let result = self.stream.enter(|stream| unsafe {
            Ok(match &self.pool {
                Some(pool) => sys::cuMemAllocFromPoolAsync(&raw mut address, bytes, pool.0, stream),
                None => sys::cuMemAlloc_v2(&raw mut address, bytes),
            })
        })?;
        check_allocation(result, size).map(|()| address)
    }
}

fn new_pool(context: &Context, mut threshold: u64) -> Result<Handle<sys::CUmemPoolHandle_st>> {
    let properties = sys::CUmemPoolProps {
        allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: sys::CUmemLocation {
            type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: context.device,
        },
        win32SecurityAttributes: std::ptr::null_mut(),
        reserved: [0; 64],
    };
    let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: both pointers are to locals of the types that the driver expects.
    context.enter(|| unsafe {
        let pool = create!(cuMemPoolCreate(&raw const properties))?;
        call!(cuMemPoolSetAttribute(
            pool,
            attribute,
            (&raw mut threshold).cast()
        ))?;
        Ok(Handle(pool))
    })
}

fn check_allocation(result: CUresult, size: u64) -> Result<()> {
    match result {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { size }),
        _ => check(result, "an allocation"),
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        let Some(pool) = &self.pool else { return };
        self.stream.wait().ok();
        // SAFETY: every allocation held `self`, and has been freed.
        self.stream
            .context()
            .release(|| unsafe { call!(cuMemPoolDestroy(pool.0)) });
    }
}

/// Device memory, which is freed once the commands queued before the drop have run.
pub struct Allocation {
    pub address: DeviceAddress,
    pub size: u64,
    /// Whether the application has its address, and so may have work on it in any stream.
    pub is_exposed: AtomicBool,
    allocator: Arc<Allocator>,
}

impl Allocation {
    pub fn is_from(&self, allocator: &Arc<Allocator>) -> bool {
        Arc::ptr_eq(&self.allocator, allocator)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Allocator { pool, stream, .. } = &*self.allocator;
        if self.is_exposed.load(Ordering::Relaxed) {
            stream.context().wait().ok();
        }
        // SAFETY: the address is freed once, the way that it was allocated, and after its uses.
        stream.context().release(|| unsafe {
            match pool {
                Some(_) => stream.enter(|stream| call!(cuMemFreeAsync(self.address, stream))),
                None => stream.wait().and_then(|()| call!(cuMemFree_v2(self.address))),
            }
        });
    }
}

/// Zeroed, page-locked host memory, which the GPU copies to and from at the speed of the bus.
pub struct Pinned {
    start: Handle<u8>,
    size: usize,
    context: Arc<Context>,
}

impl Pinned {
    pub fn new(context: &Arc<Context>, size: usize) -> Result<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: a context is current. On success the driver has given `size` bytes to fill.
        context.enter(|| unsafe {
            let result = sys::cuMemHostAlloc(&raw mut start, size.max(1), sys::CU_MEMHOSTALLOC_PORTABLE);
            check_allocation(result, size as u64).map(|()| start.cast::<u8>().write_bytes(0, size))
        })?;
        Ok(Self {
            start: Handle(start.cast()),
            size,
            context: context.clone(),
        })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `self` owns these initialised bytes.
        unsafe { std::slice::from_raw_parts(self.start.0, self.size) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: `self` owns these initialised bytes.
        unsafe { std::slice::from_raw_parts_mut(self.start.0, self.size) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory is freed once, and whoever started a copy on it has waited for that.
        self.context
            .release(|| unsafe { call!(cuMemFreeHost(self.start.0.cast())) });
    }
}
