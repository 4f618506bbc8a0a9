//! Machine code that the driver has made of PTX.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use warpweft_backend::{Error, Result};

use super::assembler::machine_code;
use super::sys::{self, CUfunction_attribute, CUlaunchAttributeID};
use super::{Handle, Stream};
use crate::ptx::Assembly;

/// Lets a kernel start as soon as the one before it in the stream allows.
static DEPENDENT_LAUNCH: sys::CUlaunchAttribute = sys::CUlaunchAttribute {
    id: CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
    pad: 0,
    value: 1,
    rest_of_value: [0; 60],
};

/// A loaded kernel.
pub struct Function {
    module: Handle<sys::CUmod_st>,
    handle: Handle<sys::CUfunc_st>,
    group_size: [u32; 3],
    dynamic_shared: u32,
    parameter_size: usize,
    is_dependent: bool,
    /// The stream that it runs on, which must be done with it before it is unloaded.
    stream: Arc<Stream>,
}

impl Function {
    pub fn load(stream: &Arc<Stream>, assembly: &Assembly, group_size: [u32; 3]) -> Result<Self> {
        let entry = CString::new(&*assembly.entry).map_err(|error| Error::Invalid(error.to_string()))?;
        let context = stream.context();
        let code = machine_code(context, &assembly.text)?;
        // SAFETY: the code is what this driver made, and the cache has checked that it is whole.
        let module = context.enter(|| unsafe { create!(cuModuleLoadData(code.as_ptr().cast())) })?;
        let mut function = Self {
            module: Handle(module),
            handle: Handle(null_mut()),
            group_size,
            dynamic_shared: assembly.dynamic_shared,
            parameter_size: assembly.parameters.size(),
            is_dependent: assembly.is_dependent,
            stream: stream.clone(),
        };
        // SAFETY: the module is loaded, and the name ends in a zero.
        function.handle.0 = context.enter(|| unsafe {
            let handle = create!(cuModuleGetFunction(module, entry.as_ptr()))?;
            if assembly.dynamic_shared > 0 {
                let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                call!(cuFuncSetAttribute(
                    handle,
                    attribute,
                    assembly.dynamic_shared as i32
                ))?;
            }
            Ok(handle)
        })?;
        Ok(function)
    }

    /// The bytes of memory that a thread has for its arrays, and for the values that its registers do not hold.
    pub fn local_size(&self) -> Result<u64> {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
        // SAFETY: the function is loaded.
        let size = (self.stream.context())
            .enter(|| unsafe { create!(cuFuncGetAttribute(attribute, self.handle.0)) })?;
        Ok(size as u64)
    }

    /// How many groups one multiprocessor holds at once.
    pub fn occupancy(&self) -> Result<u32> {
        let (threads, shared) = (
            self.group_size.iter().product::<u32>() as i32,
            self.dynamic_shared as usize,
        );
        // SAFETY: the function is loaded.
        let groups = self.stream.context().enter(|| unsafe {
            create!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                self.handle.0,
                threads,
                shared
            ))
        })?;
        Ok(groups.max(1) as u32)
    }

    pub fn launch(&self, stream: &Stream, groups: [u32; 3], parameters: &[u8]) -> Result<()> {
        let ([x, y, z], [width, height, depth]) = (groups, self.group_size);
        let (function, shared) = (self.handle.0, self.dynamic_shared);
        let mut pointer = self.pointer_to(parameters);
        let (pointers, extra) = (&raw mut pointer, null_mut());
        // SAFETY: the kernel has one parameter, whose size has been checked, and which the driver copies at once.
        stream.enter(|stream| unsafe {
            if !self.is_dependent {
                return call!(cuLaunchKernel(
                    function, x, y, z, width, height, depth, shared, stream, pointers, extra
                ));
            }
            let config = sys::CUlaunchConfig {
                gridDim: groups,
                blockDim: self.group_size,
                sharedMemBytes: shared,
                hStream: stream,
                attrs: &raw const DEPENDENT_LAUNCH,
                numAttrs: 1,
            };
            call!(cuLaunchKernelEx(&raw const config, function, pointers, extra))
        })
    }

    /// Gives `user` a launch as a node of a graph describes it.
    pub(super) fn as_node<T>(
        &self,
        groups: [u32; 3],
        parameters: &[u8],
        user: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS_v1) -> T,
    ) -> T {
        let mut pointer = self.pointer_to(parameters);
        user(&sys::CUDA_KERNEL_NODE_PARAMS_v1 {
            func: self.handle.0,
            gridDim: groups,
            blockDim: self.group_size,
            sharedMemBytes: self.dynamic_shared,
            kernelParams: &raw mut pointer,
            extra: null_mut(),
        })
    }

    /// Panics unless there are as many bytes as the driver will read.
    fn pointer_to(&self, parameters: &[u8]) -> *mut c_void {
        parameters[..self.parameter_size].as_ptr().cast_mut().cast()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        self.stream.wait().ok();
        // SAFETY: no launch is running, and every graph that has one held `self`.
        self.stream
            .context()
            .release(|| unsafe { call!(cuModuleUnload(self.module.0)) });
    }
}
