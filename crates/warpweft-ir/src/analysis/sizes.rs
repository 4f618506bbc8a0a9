//! The integers of a launch that decide where a kernel reads and writes, and how often it loops.

use super::for_each_flow;
use crate::{
    BinaryOp, Bounds, CompareOp, Constant, Extent, Instruction, Kernel, Op, Query, ResourceKind, Scalar,
    Target, Value,
};

/// An integer that a launch gives, besides those of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// Of the binding in this slot.
    Query(u32, Query),
    /// At this offset in the uniform bytes.
    Uniform(u32, Scalar),
}

impl Size {
    /// What the result at this `position` of an instruction is, if the launch gives it.
    pub fn of(kernel: &Kernel, instruction: &Instruction, position: usize) -> Option<Self> {
        match &instruction.op {
            &Op::Query(Target::Fixed(id), query) => Some(Self::Query(kernel.resource(id).slot()?, query)),
            Op::Load(access) if access.address.terms.is_empty() && access.element.is_integer() => {
                let ResourceKind::Uniform { offset, size } = kernel.resource(instruction.op.resource()?).kind
                else {
                    return None;
                };
                let (width, count) = (access.element.size(), instruction.results.len() as u32);
                let start = u32::try_from(access.address.offset).ok()?;
                // A load that is partly out of range gives zero in all its parts.
                let is_whole = start.is_multiple_of(width) && start < size && width * count <= size - start;
                (is_whole && !matches!(access.bounds, Bounds::Guarded(_)))
                    .then(|| Self::Uniform(offset + start + width * position as u32, access.element))
            }
            _ => None,
        }
    }

    /// Those that a kernel uses as sizes. A seed or a key is not one.
    pub fn all_of(kernel: &Kernel) -> Vec<Self> {
        let (is_index, mut sizes) = (index_values(kernel), Vec::new());
        kernel.body.walk(&mut |instruction| {
            for (position, result) in instruction.results.iter().enumerate() {
                let counts = is_index[result.index()] || matches!(instruction.op, Op::Query(..));
                let size = Self::of(kernel, instruction, position);
                sizes.extend(size.filter(|size| counts && !sizes.contains(size)));
            }
        });
        sizes
    }

    /// Its value in a launch. Uniform bytes that are missing read as zero.
    pub fn read<'a>(self, uniforms: &[u8], extent: impl Fn(u32) -> &'a Extent) -> Constant {
        match self {
            Self::Query(slot, query) => Constant::from_bits(query.result_type(), extent(slot).query(query)),
            Self::Uniform(offset, ty) => {
                let given = uniforms.get(offset as usize..).unwrap_or_default();
                Constant::from_bytes(ty, &given[..given.len().min(ty.size() as usize)])
            }
        }
    }
}

/// For each value, whether arithmetic leads from it to an address, a divisor, or a test of an integer's size.
pub(crate) fn index_values(kernel: &Kernel) -> Vec<bool> {
    use BinaryOp::{Div, MulHigh, Or, Rem, Xor};
    let mut sources: Vec<Vec<Value>> = vec![Vec::new(); kernel.value_count()];
    let mut reached = Vec::new();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        reached.extend(
            op.access()
                .iter()
                .flat_map(|it| &it.address.terms)
                .map(|term| term.index),
        );
        match *op {
            Op::Compare(CompareOp::Lt | CompareOp::Le, a, b) => reached.extend([a, b]),
            Op::Compare(_, a, b) if kernel.constant_of(b).is_some() => reached.push(a),
            Op::Convert(a) if kernel.type_of(results[0]) == Scalar::Bool => reached.push(a),
            Op::Binary(Div | Rem, _, divisor) => reached.push(divisor),
            _ => {}
        }
        if op.is_arithmetic() && !matches!(op, Op::Binary(MulHigh | Or | Xor, ..)) {
            sources[results[0].index()].extend(op.operands());
        }
    });
    for_each_flow(&kernel.body, &mut |receiver, value| {
        sources[receiver.index()].push(value)
    });

    let mut is_index = vec![false; kernel.value_count()];
    while let Some(value) = reached.pop() {
        if kernel.type_of(value).is_integer() && !std::mem::replace(&mut is_index[value.index()], true) {
            reached.append(&mut sources[value.index()]);
        }
    }
    is_index
}
