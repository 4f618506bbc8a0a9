//! A thread's place in its group and in the launch, and what the threads of a group share.

use std::ops::{Deref, DerefMut};

use glam::UVec3;

use super::intrinsics;
use crate::data::{Footprint, GpuData, KernelType, Type};

intrinsics! {
    /// The thread's place in the whole launch: what a kernel's first parameter holds.
    pub fn global_id() -> UVec3 { UVec3::ZERO }

    /// The thread's place in its group.
    pub fn local_id() -> UVec3 { UVec3::ZERO }

    /// [`local_id`](local_id()) as one number, with x counting fastest.
    pub fn local_index() -> usize { 0 }

    /// The place of the thread's group in the launch.
    pub fn group_id() -> UVec3 { UVec3::ZERO }

    /// The number of threads in a whole group, along each axis.
    pub fn group_size() -> UVec3 { UVec3::ONE }

    /// The number of groups in the launch, along each axis.
    pub fn group_count() -> UVec3 { UVec3::ONE }

    /// The number of threads in the launch, along each axis.
    pub fn thread_count() -> UVec3 { UVec3::ONE }

    /// Waits for the other threads of the group, after which each sees what the others have written.
    ///
    /// Every thread of the group that has not returned must reach the same call.
    pub fn barrier() -> () {}

    /// Makes this thread's earlier writes visible to the whole device before its later ones.
    pub fn fence() -> () {}

    /// Memory that the threads of a group share. Write it before you read it: it starts as zeros, but the
    /// `checked` device reports a kernel that relies on that.
    ///
    /// Each call in the source has memory of its own, which a loop around the call does not clear.
    pub fn shared<T: GpuData>() -> Shared<T> {
        let zeros = vec![0; T::FOOTPRINT.size];
        Shared(T::read_device_bytes(&zeros).expect("an enum in shared memory needs a variant numbered 0"))
    }
}

/// A group's shared memory, from [`shared`](shared()). It dereferences to its contents.
#[derive(Debug)]
pub struct Shared<T: ?Sized>(T);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: GpuData> KernelType for Shared<T> {
    const FOOTPRINT: Footprint = <&mut T>::FOOTPRINT;

    fn describe() -> Type {
        <&mut T>::describe()
    }
}
