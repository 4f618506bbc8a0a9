//! Machine code that the driver has made of PTX.

use std::ffi::{CString, c_void};
use std::sync::Arc;

use warpweft_backend::{Error, Result};

use super::assembler::machine_code;
use super::sys::{self, CUfunction_attribute};
use super::{Handle, Stream};
use crate::ptx::Assembly;

/// A loaded kernel.
pub struct Function {
    module: Handle<sys::CUmod_st>,
    handle: Handle<sys::CUfunc_st>,
    group_size: [u32; 3],
    dynamic_shared: u32,
    parameter_size: usize,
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
            handle: Handle(std::ptr::null_mut()),
            group_size,
            dynamic_shared: assembly.dynamic_shared,
            parameter_size: assembly.parameters.size(),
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

    pub fn launch(&self, stream: &Stream, [x, y, z]: [u32; 3], parameters: &[u8]) -> Result<()> {
        let [width, height, depth] = self.group_size;
        let mut pointers = [parameters[..self.parameter_size]
            .as_ptr()
            .cast_mut()
            .cast::<c_void>()];
        let (function, shared) = (self.handle.0, self.dynamic_shared);
        let (pointers, extra) = (pointers.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the kernel has one parameter, of the size just checked, which the driver copies at once.
        stream.enter(|stream| unsafe {
            call!(cuLaunchKernel(
                function, x, y, z, width, height, depth, shared, stream, pointers, extra
            ))
        })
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
