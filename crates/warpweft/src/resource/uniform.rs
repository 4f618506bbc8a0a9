//! Arguments that can be changed after a kernel has captured them.

use std::fmt;
use std::sync::{Arc, Mutex};

use smallvec::{SmallVec, smallvec};
use warpweft_backend::lock;
use warpweft_rust::GpuData;
use warpweft_rust::data::{encode_into, stride_of};

use crate::error::Result;

/// A value that every thread of a launch reads, and that can change without recompiling.
///
/// A launch takes the value as it is then, and a [`Recording`](crate::Recording) takes it again at each
/// replay. A clone is another handle to the same value. It belongs to no device.
#[derive(Clone, Default)]
pub struct Uniform<T>(Arc<Mutex<T>>);

impl<T: GpuData> Uniform<T> {
    /// A uniform that starts as `value`.
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    /// The present value.
    pub fn get(&self) -> T {
        crate::derivatives::before_get(self);
        self.value()
    }

    /// The same, for a launch, which a tape sees.
    pub(crate) fn value(&self) -> T {
        *lock(&self.0)
    }

    /// Changes the value for later launches.
    pub fn set(&self, value: T) {
        *lock(&self.0) = value;
    }

    pub(crate) fn live_at(&self, offset: u32) -> LiveUniform {
        LiveUniform {
            value: self.0.clone(),
            offset: offset as usize,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Uniform<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Uniform").field(&*lock(&self.0)).finish()
    }
}

/// A [`Uniform`] of any type, and its place in a launch's uniform block.
#[derive(Clone)]
pub struct LiveUniform {
    value: Arc<dyn Encode>,
    offset: usize,
}

trait Encode: Send + Sync {
    fn encode(&self) -> Result<SmallVec<[u8; 256]>>;
}

impl<T: GpuData> Encode for Mutex<T> {
    fn encode(&self) -> Result<SmallVec<[u8; 256]>> {
        let mut bytes = smallvec![0; stride_of::<T>()];
        encode_into(&[*lock(self)], &mut bytes)?;
        Ok(bytes)
    }
}

impl LiveUniform {
    pub(crate) fn offset(&self) -> u32 {
        self.offset as u32
    }

    /// Whether both are handles to one value.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }

    /// Puts the present value in a uniform block, and says whether that changed it.
    pub(crate) fn refresh(&self, block: &mut [u8]) -> Result<bool> {
        let bytes = self.value.encode()?;
        let place = &mut block[self.offset..][..bytes.len()];
        let changed = *place != *bytes;
        place.copy_from_slice(&bytes);
        Ok(changed)
    }
}

/// A place for a [`Buffer`](crate::Buffer) or a [`Texture`](crate::Texture), so that a kernel that has
/// captured it can be given another without being built again.
///
/// Launching with an empty slot is an error. A clone is another handle to the same slot.
pub struct Slot<R>(Arc<Mutex<Option<R>>>);

impl<R: Clone> Slot<R> {
    /// An empty slot.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Puts a resource in the slot, for later launches.
    pub fn attach(&self, resource: &R) {
        *lock(&self.0) = Some(resource.clone());
    }

    /// Empties the slot, and gives what it held.
    pub fn detach(&self) -> Option<R> {
        lock(&self.0).take()
    }

    /// What the slot holds.
    pub fn attached(&self) -> Option<R> {
        lock(&self.0).clone()
    }

    /// Exchanges what two slots hold.
    pub fn swap(&self, other: &Self) {
        let (own, others) = (self.attached(), other.attached());
        *lock(&self.0) = others;
        *lock(&other.0) = own;
    }
}

impl<R: Clone> Default for Slot<R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R> Clone for Slot<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R: fmt::Debug> fmt::Debug for Slot<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Slot").field(&*lock(&self.0)).finish()
    }
}
