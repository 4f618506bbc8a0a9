//! What each operation does besides giving its results. A new one does not compile until it is listed here.

use crate::{Input, Op, Target, TextureAction};

/// The effects of an operation itself. Those of the blocks that a region holds are not among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub purity: Purity,
    pub reads: Option<Target>,
    pub writes: Option<Target>,
    /// Whether it is an atomic or a coherent access, which other threads may see or affect at once.
    pub is_atomic: bool,
    /// Whether it orders the thread's other accesses.
    pub is_fence: bool,
    /// Whether it is a check, which can fail the thread.
    pub may_fail: bool,
    /// The threads that take part in it together.
    pub collective: Option<Collective>,
}

/// What the results depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purity {
    /// The operands alone, so that [`eval::arithmetic`](crate::eval::arithmetic) gives the one result.
    Arithmetic,
    /// The thread and the launch as well, but not where the operation stands.
    Input,
    #[default]
    Impure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Subgroup,
    Group,
}

impl Effects {
    /// The resource that is read or written.
    pub fn target(&self) -> Option<Target> {
        self.reads.or(self.writes)
    }

    /// Whether a write of another thread may become visible here.
    pub fn synchronises(&self) -> bool {
        self.is_atomic || self.is_fence || self.collective.is_some()
    }

    fn update(&mut self, target: Target) {
        (self.reads, self.writes, self.is_atomic) = (Some(target), Some(target), true);
    }
}

impl Op {
    #[inline]
    pub fn effects(&self) -> Effects {
        let mut effects = Effects::default();
        match self {
            Self::Input(_) | Self::Query(..) | Self::Argument(_) => effects.purity = Purity::Input,
            Self::Unary(..)
            | Self::Binary(..)
            | Self::Compare(..)
            | Self::Fma(..)
            | Self::Select(..)
            | Self::Math(..)
            | Self::Convert(_)
            | Self::Bitcast(_)
            | Self::PackHalf(_)
            | Self::UnpackHalf(_) => effects.purity = Purity::Arithmetic,
            Self::Load(access) => {
                effects.reads = Some(access.address.target);
                effects.is_atomic = access.coherent;
            }
            Self::Store(access, _) => {
                effects.writes = Some(access.address.target);
                effects.is_atomic = access.coherent;
            }
            Self::Atomic(_, access, _) => effects.update(access.address.target),
            Self::Texture(op) => match op.action {
                TextureAction::Read | TextureAction::Sample(_) | TextureAction::Gather(..) => {
                    effects.reads = Some(op.texture);
                }
                TextureAction::Write(_) => effects.writes = Some(op.texture),
                TextureAction::Atomic(..) => effects.update(op.texture),
            },
            Self::Barrier => {
                effects.is_fence = true;
                effects.collective = Some(Collective::Group);
            }
            Self::SubgroupBarrier => {
                effects.is_fence = true;
                effects.collective = Some(Collective::Subgroup);
            }
            Self::Fence => effects.is_fence = true,
            Self::Subgroup(..) | Self::Matrix(..) => effects.collective = Some(Collective::Subgroup),
            Self::LoadMatrices { rows, .. } => {
                effects.reads = Some(rows.address.target);
                effects.collective = Some(Collective::Subgroup);
            }
            Self::Check { .. } => effects.may_fail = true,
            Self::Note(_) | Self::If { .. } | Self::Loop { .. } | Self::Scope { .. } => {}
        }
        effects
    }

    /// Whether the one result depends on nothing but the operands, the thread and the launch.
    pub fn is_pure(&self) -> bool {
        self.effects().purity != Purity::Impure
    }

    pub fn is_arithmetic(&self) -> bool {
        self.effects().purity == Purity::Arithmetic
    }

    /// Whether this itself depends on how a group is divided into subgroups.
    pub fn sees_lanes(&self) -> bool {
        use Input::{SubgroupId, SubgroupLane, SubgroupSize};
        self.effects().collective == Some(Collective::Subgroup)
            || matches!(self, Self::Input(SubgroupId | SubgroupLane | SubgroupSize))
    }

    /// Whether this is an [`Op::Barrier`], or a region with one at any depth.
    pub fn holds_barrier(&self) -> bool {
        self.any(&|op| op.effects().collective == Some(Collective::Group))
    }

    /// Whether this acts among the lanes of a subgroup, or is a region with such an operation at any depth.
    pub fn holds_subgroup_op(&self) -> bool {
        self.any(&|op| op.effects().collective == Some(Collective::Subgroup))
    }
}
