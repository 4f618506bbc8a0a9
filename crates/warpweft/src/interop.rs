//! Sharing a GPU with an application that draws with wgpu.

use std::any::Any;
use std::sync::Arc;

use warpweft_wgpu::{Gpu, wgpu};

use crate::error::{Error, Result};
use crate::{Buffer, Device, GpuData, Texture};

impl Device {
    /// Runs kernels on an application's own wgpu device, within the features and limits that it was opened
    /// with. Its error handler and its lost-device callback are left as they are.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Ok(Self::from_backend(Arc::new(Gpu::from_wgpu(
            device.clone(),
            queue.clone(),
        )?)))
    }

    /// The wgpu features that kernels can make use of. None is required: when opening a device for
    /// [`from_wgpu`](Self::from_wgpu), ask for those that the adapter has.
    pub fn wgpu_features() -> wgpu::Features {
        Gpu::useful_features()
    }

    /// The wgpu device and queue behind a `vulkan`, `metal` or `dx12` device.
    pub fn as_wgpu(&self) -> Result<(&wgpu::Device, &wgpu::Queue)> {
        let gpu = self.gpu()?;
        Ok((gpu.device(), gpu.wgpu_queue()))
    }

    /// Submits the work so far to the wgpu queue, without waiting for it. Launches are gathered into batches,
    /// so call this before you submit or write anything that must come after them.
    pub fn submit_to_wgpu(&self) -> Result<()> {
        self.refuse_while_recording("submit to wgpu")?;
        Ok(self.gpu()?.flush()?)
    }

    fn gpu(&self) -> Result<&Gpu> {
        (self.backend() as &dyn Any).downcast_ref().ok_or_else(|| {
            Error::Unsupported(format!(
                "{self} does not run on wgpu, as `vulkan`, `metal` and `dx12` do"
            ))
        })
    }
}

impl<T: GpuData> Buffer<T> {
    /// The same memory as a wgpu buffer, after [submitting](Device::submit_to_wgpu) the work so far.
    ///
    /// It can be a storage, vertex, index, uniform or indirect buffer, and either end of a copy. Its size is
    /// rounded up to a multiple of 16 bytes, and is never zero. A [slice](Self::slice) has none of its own.
    pub fn as_wgpu(&self) -> Result<wgpu::Buffer> {
        if self.size_in_bytes() != self.resource().memory().size() {
            return Err(Error::argument(
                "a part of a buffer is no wgpu buffer: take that of the whole, and bind a range of it",
            ));
        }
        self.device().submit_to_wgpu()?;
        Ok(self.device().gpu()?.buffer(self.resource().memory())?)
    }
}

impl Texture {
    /// Submits the work so far, and then a copy of this texture's first level to one mip `level` of `target`,
    /// which has the same size and format and allows `COPY_DST`. Bytes are copied as they are, so either may
    /// be the sRGB form of the other.
    pub fn copy_to_wgpu(&self, target: &wgpu::Texture, level: u32) -> Result<()> {
        self.device().refuse_while_recording("copy to a wgpu texture")?;
        let gpu = self.device().gpu()?;
        let refuse = |problem: String| {
            Err(Error::argument(format!(
                "cannot copy to the wgpu texture: {problem}"
            )))
        };
        if !target.usage().contains(wgpu::TextureUsages::COPY_DST) {
            return refuse("its usage lacks `COPY_DST`".into());
        }
        if level >= target.mip_level_count() {
            return refuse(format!(
                "it has no level {level}, only {}",
                target.mip_level_count()
            ));
        }
        if target.format().remove_srgb_suffix() != self.format().to_wgpu().remove_srgb_suffix() {
            return refuse(format!(
                "its format is {:?}, and ours is {}",
                target.format(),
                self.format()
            ));
        }
        let size = target.size().mip_level_size(level, target.dimension());
        let extent = [size.width, size.height, size.depth_or_array_layers];
        if extent != self.extent() {
            return refuse(format!("its size is {extent:?}, and ours is {:?}", self.extent()));
        }
        let offset = self.resource().offset() + self.level_bytes().start;
        if !self.resource().is_aligned(0, self.format().size().into()) {
            return refuse("ours does not start at a multiple of its texel's size".into());
        }
        Ok(gpu.copy_to_texture(self.resource().memory(), offset, target, level)?)
    }
}
