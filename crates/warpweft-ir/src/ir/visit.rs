//! Walks over operands, blocks and instructions.

use super::{
    Access, Block, Bounds, Exit, Instruction, Kernel, Note, Op, ResourceId, Target, TextureAction, Value,
    Values,
};

/// One body serves the shared and the mutable walk, so that they cannot drift apart.
macro_rules! walk_operands {
    ($op:expr, $visit:ident $(, $mutable:tt)?) => {{
        let mut access_operands = None;
        match $op {
            Op::Input(_) | Op::Argument(_) | Op::Barrier | Op::SubgroupBarrier | Op::Fence => {}
            Op::Scope { .. } | Op::Query(Target::Fixed(_), _) => {}
            Op::Query(Target::Chosen(a), _)
            | Op::Unary(_, a)
            | Op::Convert(a)
            | Op::Bitcast(a)
            | Op::PackHalf(a)
            | Op::UnpackHalf(a)
            | Op::If { condition: a, .. } => $visit(a),
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => [a, b].into_iter().for_each(&mut $visit),
            Op::Fma(a, b, c) | Op::Select(a, b, c) => [a, b, c].into_iter().for_each(&mut $visit),
            Op::Math(_, values)
            | Op::Subgroup(_, values)
            | Op::Matrix(_, values)
            | Op::Loop { initial: values, .. } => values.into_iter().for_each(&mut $visit),
            Op::Check { condition, details, .. } => {
                $visit(condition);
                details.into_iter().for_each(&mut $visit);
            }
            Op::Note(note) => match &$($mutable)? **note {
                Note::Unset(_) | Note::Orders(_) | Note::Needed(None) => {}
                Note::Needed(Some(condition)) => $visit(condition),
                Note::Index { index, .. } => $visit(index),
                Note::Rewrites { vector, .. } => access_operands = Some(vector),
                Note::Names(_, values) => values.into_iter().for_each(&mut $visit),
            },
            Op::Load(access) | Op::LoadMatrices { rows: access, .. } => access_operands = Some(access),
            Op::Store(access, values) | Op::Atomic(_, access, values) => {
                values.into_iter().for_each(&mut $visit);
                access_operands = Some(access);
            }
            Op::Texture(texture) => {
                if let Target::Chosen(value) = &$($mutable)? texture.texture {
                    $visit(value);
                }
                (&$($mutable)? texture.coordinates).into_iter().for_each(&mut $visit);
                (&$($mutable)? texture.layer).into_iter().for_each(&mut $visit);
                (&$($mutable)? texture.level).into_iter().for_each(&mut $visit);
                match &$($mutable)? texture.action {
                    TextureAction::Read => {}
                    TextureAction::Write(values) | TextureAction::Atomic(_, values) => {
                        values.into_iter().for_each(&mut $visit);
                    }
                    TextureAction::Sample(sampling) | TextureAction::Gather(sampling, _) => {
                        if let Target::Chosen(value) = &$($mutable)? sampling.sampler {
                            $visit(value);
                        }
                        (&$($mutable)? sampling.offset).into_iter().for_each(&mut $visit);
                        (&$($mutable)? sampling.reference).into_iter().for_each(&mut $visit);
                    }
                }
            }
        }
        if let Some(access) = access_operands {
            if let Target::Chosen(value) = &$($mutable)? access.address.target {
                $visit(value);
            }
            for term in &$($mutable)? access.address.terms {
                $visit(&$($mutable)? term.index);
            }
            if let Bounds::Guarded(guard) = &$($mutable)? access.bounds {
                $visit(guard);
            }
        }
    }};
}

impl Op {
    /// Visits each value that the operation itself reads, leaving out its blocks.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        walk_operands!(self, visit);
    }

    /// The values that [`for_each_operand`](Self::for_each_operand) visits.
    pub fn operands(&self) -> Values {
        let mut operands = Values::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }

    pub fn all_operands(&self, test: impl Fn(Value) -> bool) -> bool {
        let mut holds = true;
        self.for_each_operand(|operand| holds &= test(operand));
        holds
    }

    /// Replaces each value that the operation itself reads, leaving out its blocks.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        walk_operands!(self, visit, mut);
    }

    /// The blocks that the operation holds.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Scope { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The blocks that the operation holds.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Scope { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The memory operand of a load, store or atomic.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access) | Self::Store(access, _) | Self::Atomic(_, access, _) => Some(access),
            Self::LoadMatrices { rows, .. } => Some(rows),
            _ => None,
        }
    }

    /// The memory operand of a load, store or atomic.
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access, _) | Self::Atomic(_, access, _) => Some(access),
            Self::LoadMatrices { rows, .. } => Some(rows),
            _ => None,
        }
    }

    /// The resource of a load, store or atomic, if it is known before the kernel runs.
    pub fn resource(&self) -> Option<ResourceId> {
        self.access()?.address.target.fixed()
    }

    /// Whether this operation, or one that it holds at any depth, passes `test`.
    pub fn any(&self, test: &impl Fn(&Op) -> bool) -> bool {
        test(self) || self.blocks().any(|block| block.any(test))
    }

    /// Whether the exit of any block that it holds, at any depth, passes `test`.
    pub fn any_exit(&self, test: &impl Fn(&Exit) -> bool) -> bool {
        self.blocks().any(|block| block.any_exit(test))
    }

    pub fn may_return(&self) -> bool {
        self.any_exit(&|exit| *exit == Exit::Return)
    }
}

impl Exit {
    /// The values that leave the block.
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Yield(values) | Self::Break(_, values) => values,
            Self::Return => &[],
        }
    }

    /// Replaces each value that leaves the block.
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Yield(values) | Self::Break(_, values) = self {
            values.iter_mut().for_each(|value| *value = map(*value));
        }
    }
}

impl Kernel {
    /// Offers each block for editing, after those within it. Meanwhile the kernel has its tables but no body.
    pub fn edit_blocks(&mut self, edit: &mut impl FnMut(&mut Self, &mut Block)) {
        fn visit(kernel: &mut Kernel, block: &mut Block, edit: &mut impl FnMut(&mut Kernel, &mut Block)) {
            for instruction in &mut block.instructions {
                instruction
                    .op
                    .blocks_mut()
                    .for_each(|inner| visit(kernel, inner, edit));
            }
            edit(kernel, block);
        }
        let mut body = std::mem::take(&mut self.body);
        visit(self, &mut body, edit);
        self.body = body;
    }
}

impl Block {
    pub fn holds_loop(&self) -> bool {
        self.any(&|op| matches!(op, Op::Loop { .. }))
    }

    /// Visits every instruction in program order, a region before its contents.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Instruction)) {
        for instruction in &self.instructions {
            visit(instruction);
            instruction.op.blocks().for_each(|block| block.walk(visit));
        }
    }

    /// Visits every instruction in program order, a region before its contents.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Instruction)) {
        for instruction in &mut self.instructions {
            visit(instruction);
            instruction
                .op
                .blocks_mut()
                .for_each(|block| block.walk_mut(visit));
        }
    }

    /// Visits the exit of this block and of every block within it.
    pub fn walk_exits<'a>(&'a self, visit: &mut impl FnMut(&'a Exit)) {
        for instruction in &self.instructions {
            instruction.op.blocks().for_each(|block| block.walk_exits(visit));
        }
        visit(&self.exit);
    }

    /// Whether any instruction, at any depth, passes `test`.
    pub fn any(&self, test: &impl Fn(&Op) -> bool) -> bool {
        self.ops().any(|op| op.any(test))
    }

    /// Whether the exit of this block, or of any within it, passes `test`.
    pub fn any_exit(&self, test: &impl Fn(&Exit) -> bool) -> bool {
        test(&self.exit) || self.ops().any(|op| op.any_exit(test))
    }

    /// The block's own operations, without those that they hold.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.instructions.iter().map(|instruction| &instruction.op)
    }

    /// Empties the block, and leaves it room for as many instructions again.
    pub fn take_instructions(&mut self) -> Vec<Instruction> {
        let room = Vec::with_capacity(self.instructions.len());
        std::mem::replace(&mut self.instructions, room)
    }

    /// How deep its regions nest.
    pub fn depth(&self) -> usize {
        let inner = self.ops().flat_map(Op::blocks);
        inner.map(|block| block.depth() + 1).max().unwrap_or(0)
    }

    /// The number of instructions, at any depth.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }
}
