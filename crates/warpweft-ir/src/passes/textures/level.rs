//! Where a texel lies.

use super::Texture;
use crate::texel::MAX_LEVELS;
use crate::{Access, Address, Axis, BinaryOp, Bounds, Builder, Query, Scalar, TextureOp, Value};

/// A mip level, in `u32` texels.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub size: [Value; 3],
    pub start: Value,
}

/// A texel's index in its texture.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub index: Value,
    /// Whether there is such a texel, unless there always is.
    pub inside: Option<Value>,
}

impl Level {
    /// The index of a texel. Neighbours share their rows' arithmetic once values are numbered.
    pub fn index(&self, b: &mut Builder, coordinates: &[Value], layer: Option<Value>) -> Value {
        let mut row = layer.unwrap_or_else(|| b.zero(Scalar::U32));
        for axis in (1..coordinates.len()).rev() {
            row = b.fma(row, self.size[axis], coordinates[axis]);
        }
        let row_start = b.fma(row, self.size[0], self.start);
        b.add(row_start, coordinates[0])
    }
}

impl Texture {
    /// The level with this `u32` number, which means nothing unless the texture has it.
    pub(super) fn level(&self, b: &mut Builder, number: Value) -> Level {
        let size = Axis::ALL.map(|axis| b.query(self.id, Query::Texels(axis)));
        if !self.key.mipmapped {
            return Level {
                size,
                start: b.zero(Scalar::U32),
            };
        }
        let size = size.map(|count| {
            let halved = b.shr(count, number);
            b.binary_with(BinaryOp::Max, halved, 1u32)
        });
        // Each start is known at the launch, so a tree of selects finds it without touching memory.
        let mut starts: Vec<_> = (0..MAX_LEVELS)
            .map(|level| b.query(self.id, Query::LevelStart(level)))
            .collect();
        for bit in 0..MAX_LEVELS.ilog2() {
            let masked = b.binary_with(BinaryOp::And, number, 1u32 << bit);
            let is_set = b.convert(masked, Scalar::Bool);
            starts = starts
                .chunks(2)
                .map(|pair| b.select(is_set, pair[1], pair[0]))
                .collect();
        }
        Level {
            size,
            start: starts[0],
        }
    }

    /// The level after `previous` if it `is_there`, and otherwise `previous` again.
    pub(super) fn level_after(&self, b: &mut Builder, previous: &Level, is_there: Value) -> Level {
        let mut texels = b.query(self.id, Query::Layers);
        for &count in &previous.size[..self.ty.dimension.axes()] {
            texels = b.mul(texels, count);
        }
        let end = b.add(previous.start, texels);
        let step = b.convert(is_there, Scalar::U32);
        let size = previous.size.map(|count| {
            let halved = b.shr(count, step);
            b.binary_with(BinaryOp::Max, halved, 1u32)
        });
        Level {
            size,
            start: b.select(is_there, end, previous.start),
        }
    }

    /// The texel that a read, a write or an atomic names.
    pub(super) fn site_of(&self, b: &mut Builder, op: &TextureOp) -> Site {
        let number = op.level.unwrap_or_else(|| b.zero(Scalar::U32));
        let level = self.level(b, number);
        let mut limits: Vec<_> = op.coordinates.iter().copied().zip(level.size).collect();
        for (value, query) in [(op.layer, Query::Layers), (op.level, Query::Levels)] {
            if let Some(value) = value.filter(|&value| b.constant_of(value).is_none_or(|c| c.bits != 0)) {
                limits.push((value, b.query(self.id, query)));
            }
        }
        let mut inside = b.constant(true);
        for (value, limit) in limits {
            let below = b.lt(value, limit);
            inside = b.and(inside, below);
        }
        Site {
            index: level.index(b, &op.coordinates, op.layer),
            inside: Some(inside),
        }
    }

    /// The access to a texel. Only the bounds pass knows about windows, so those are left to it.
    pub(super) fn access(&self, b: &mut Builder, site: Site, element: Scalar) -> Access {
        let (index, bounds) = match (self.key.windowed, site.inside) {
            (false, None) => (site.index, Bounds::Proved),
            (false, Some(inside)) => (site.index, Bounds::Guarded(inside)),
            (true, None) => (site.index, Bounds::Checked),
            (true, Some(inside)) => {
                let past_the_end = b.constant(u32::MAX);
                (b.select(inside, site.index, past_the_end), Bounds::Checked)
            }
        };
        let address = b.element(&Address::start_of(self.id), index, self.format.size(), None);
        Access {
            align: self.format.size(),
            bounds,
            ..Access::new(address, element)
        }
    }
}
