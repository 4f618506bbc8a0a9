//! The lists that a launch gathers its arguments in. Each thread reuses its own, so only its first launches allocate.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use warpweft_backend::Binding;
use warpweft_ir::{ResourceId, SamplerState, SlotKey};

use crate::resource::LiveUniform;

#[derive(Default)]
pub(super) struct Lists {
    /// By slot, while arguments are passed.
    pub(super) bound: Vec<Option<Binding>>,
    /// By slot, once all are there.
    pub(super) bindings: Vec<Binding>,
    pub(super) slots: Vec<SlotKey>,
    pub(super) samplers: Vec<SamplerState>,
    pub(super) shared_sizes: Vec<(ResourceId, u32)>,
    pub(super) uniforms: Vec<u8>,
    pub(super) live_uniforms: Vec<LiveUniform>,
}

thread_local!(static SPARE: Cell<Option<Box<Lists>>> = const { Cell::new(None) });

/// Lists that start empty. They are absent only while they are given back.
pub(super) struct Workspace(Option<Box<Lists>>);

impl Workspace {
    pub(super) fn take() -> Self {
        // A thread's locals are gone while their destructors run.
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        Self(Some(spare.unwrap_or_default()))
    }
}

impl Deref for Workspace {
    type Target = Lists;

    fn deref(&self) -> &Lists {
        self.0.as_ref().expect("the lists stay until the drop")
    }
}

impl DerefMut for Workspace {
    fn deref_mut(&mut self) -> &mut Lists {
        self.0.as_mut().expect("the lists stay until the drop")
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let lists = &mut **self;
        lists.bound.clear();
        lists.bindings.clear();
        lists.slots.clear();
        lists.samplers.clear();
        lists.shared_sizes.clear();
        lists.uniforms.clear();
        lists.live_uniforms.clear();
        SPARE.try_with(|spare| spare.set(self.0.take())).ok();
    }
}
