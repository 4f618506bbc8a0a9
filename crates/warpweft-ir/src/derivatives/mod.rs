//! Derivatives of a kernel, as more kernels.
//!
//! A derivative lies in a *shadow*: memory laid out as the values are. Neither mode writes anything else. Each
//! *replays* as much of the launch as its rules need, from the memory as it was before the launch. What a thread cannot
//! work out again by itself (a load of what the launch wrote, an atomic's result, another lane's value) the launch
//! notes in a *journal*. So a replay is a pure function of one thread, and can be repeated from any point.
//!
//! Where there is no rule, the derivative is *lost*. That spreads as a derivative would, into the [`Content`] of
//! memory, and is an error only for whoever asks for the derivative of that memory.
//!
//! With `n` slots in the source, the kernels made here have those, then a shadow for each, the journal, and the shadow
//! of the uniform bytes.

mod activity;
mod additions;
mod content;
mod forward;
mod journal;
mod lanes;
mod loads;
mod marker;
mod needs;
mod prepare;
mod replay;
mod retries;
mod reverse;
mod rules;
mod shadow;
mod sharing;
mod structure;
mod textures;

use self::activity::Activity;
pub use self::content::{Content, Loss};
pub use self::journal::{JOURNAL_HEADER, JournalSize};
use self::needs::Needs;
use self::prepare::Frame;
pub use self::sharing::depends_on_order;
pub use self::textures::shadow_format;
use crate::{Error, Kernel, ResourceKind, Specialisation};

/// Everything beyond the kernel that its derivatives depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// For the formats and samplers.
    pub specialisation: Specialisation,
    pub slots: Vec<Slot>,
    pub uniforms: Content,
    /// The axes along which the grid has more than one thread.
    pub axes: [bool; 3],
    /// The lanes of the device's own subgroups, or 0 if it has none.
    pub subgroup_size: u32,
    /// Whether the device takes a subgroup's atomic additions a sector at a time, and may add a vector at once.
    pub adds_by_sector: bool,
    /// Whether to write the zeros that shared shadows start as, for a device that reports reads of fresh memory.
    pub initialises_shared: bool,
}

/// What is bound to a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The first slot that is bound to a part of the same memory, which may be this one.
    pub first: u32,
    /// Whether this part starts at another byte than that one's.
    pub is_displaced: bool,
    pub content: Content,
}

/// What the derivatives of a launch do with a slot.
#[derive(Clone, Debug, Default)]
pub struct SlotUse {
    /// What the launch adds to the slot's content.
    pub written: Content,
    /// Whether they read the values from before the launch.
    pub needs_values: bool,
    pub needs_shadow: bool,
    /// Whether the adjoint only reads the shadow.
    pub keeps_shadow: bool,
    /// Whether it only adds `f32`s to it, so that it can be [spread](Shadow::Spread).
    pub can_spread: bool,
    /// The bytes of it that each thread has to itself, if those lie in the order of the threads' ids.
    pub own_bytes: Option<u32>,
}

/// What an adjoint is given as the shadow of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shadow {
    Plain,
    /// Rows that the caller adds up: any power of two. Groups take turns among them, so that few add to one place.
    Spread,
    /// Memory with any contents, which stands for zeros. The threads' [own bytes](SlotUse::own_bytes) must cover it.
    Unset,
}

/// A kernel, studied for one [`Request`].
pub struct Derivative {
    pub slots: Vec<SlotUse>,
    /// Whether the shadow of the uniform bytes is used.
    pub needs_uniform_shadow: bool,
    /// Whether every derivative in memory is an `f32`.
    pub is_single_precision: bool,
    /// What the launch has to note, if anything. It then runs as [`journaling`](Self::journaling).
    pub journal: Option<JournalSize>,
    prepared: Kernel,
    journaled: rustc_hash::FxHashSet<crate::Value>,
    frame: Frame,
}

impl Derivative {
    /// `kernel` is as its front end made it.
    pub fn new(kernel: &Kernel, request: &Request) -> Result<Self, Error> {
        let (prepared, frame) = prepare::prepare(kernel, request)?;
        let activity = Activity::of(&prepared, &frame);
        let needs = Needs::of(&prepared.body, &activity);
        let (mut needs_uniform_shadow, mut is_single_precision) = (false, true);
        activity.shadowed_accesses(|access| {
            let kind = &prepared.resource(prepare::target(access)).kind;
            needs_uniform_shadow |= matches!(kind, ResourceKind::Uniform { .. });
            is_single_precision &= access.element.size() == 4;
        });
        Ok(Self {
            is_single_precision,
            slots: activity.slot_uses(&prepared, &needs.loaded),
            needs_uniform_shadow,
            journal: journal::size(&prepared, &needs.journaled),
            journaled: needs.journaled,
            prepared,
            frame,
        })
    }

    /// Whether the launch neither makes nor overwrites a derivative, so that both modes have nothing to do.
    pub fn is_trivial(&self) -> bool {
        !self.slots.iter().any(|slot| slot.needs_shadow)
    }

    /// The bytes of one row of the uniform bytes' shadow.
    pub fn uniform_row(&self) -> u32 {
        self.frame.uniform_row
    }

    /// The kernel itself, which also fills the journal.
    pub fn journaling(&self) -> Result<Kernel, Error> {
        let is_bounded = self.journal != Some(JournalSize::Unbounded);
        let mut kernel = self.prepared.clone();
        journal::write(&mut kernel, &self.frame, &self.journaled, is_bounded);
        prepare::finish(textures::drop_twins(kernel, &self.frame)?)
    }

    /// Forward mode: turns the derivatives of the memory before the launch into those of the memory after it.
    pub fn tangent(&self) -> Result<Kernel, Error> {
        prepare::finish(forward::tangent(&self.replayed("tangent")?, &self.frame)?)
    }

    /// Reverse mode: turns a gradient with respect to the memory after the launch into one with respect to the memory
    /// before it.
    ///
    /// There is one of `shadows` for each slot. That of the uniform bytes is always spread.
    pub fn adjoint(&self, shadows: &[Shadow]) -> Result<Kernel, Error> {
        let kernel = reverse::adjoint(&self.replayed("adjoint")?, &self.frame, shadows)?;
        let mut kernel = prepare::finish(kernel)?;
        additions::arrange(&mut kernel, &self.frame, &self.slots);
        Ok(kernel)
    }

    fn replayed(&self, mode: &str) -> Result<Kernel, Error> {
        let mut kernel = self.prepared.clone();
        kernel.name = format!("{mode} of {}", kernel.name);
        journal::read(&mut kernel, &self.frame, &self.journaled);
        prepare::for_replay(kernel, &self.frame)
    }
}
