//! Makes one access of several that fill an aligned range, such as `a[4 * i]` to `a[4 * i + 3]`, the fields of a
//! struct, or the bytes of a word. It expects [gathered offsets](super::offsets).

mod pieces;
mod runs;

use rustc_hash::{FxHashMap, FxHashSet};

use self::pieces::{Part, Piece};
use self::runs::Run;
pub(crate) use self::runs::{Action, find_runs};
use crate::analysis::{trailing_zeros, used_values};
use crate::{Address, Block, Builder, Instruction, Kernel, Op, ResourceKind, Value};

/// The most bytes that one instruction moves.
const WIDEST: u32 = 16;

/// How much arithmetic is moved up to bring a guard to the first load of its piece.
const GUARD_DEPTH: u32 = 8;

/// Words with different guards are joined too, beside a slower way for when one fails.
/// Leaves copies and dead code for `simplify`.
pub(crate) fn widen_accesses(kernel: &mut Kernel) {
    let (zeros, is_used) = (trailing_zeros(kernel), used_values(kernel));
    kernel.edit_blocks(&mut |kernel, block| {
        let runs = find_runs(block, &is_used);
        if runs.is_empty() {
            return;
        }
        let layout = Layout::of(block);
        let can_join = |piece: &Piece, size: u32| {
            let is_quad = size == WIDEST && piece.parts.iter().all(|part| part.element.size() == 4);
            let has_guards = || {
                piece
                    .guards()
                    .all(|it| layout.is_known(it, piece.position(), GUARD_DEPTH))
            };
            (is_quad || piece.action != Action::Add) && (piece.has_one_guard() || (is_quad && has_guards()))
        };
        let pieces: Vec<_> = (runs.iter())
            .filter(|run| is_in_memory(kernel, run))
            .flat_map(|run| cut(block, run, alignment(&run.first.address, &zeros), can_join))
            .collect();
        if !pieces.is_empty() {
            *block = layout.rebuild(kernel, &pieces);
        }
    });
}

/// Uniforms and tables are left to the host and to folding, and only a buffer has an atomic for four floats.
fn is_in_memory(kernel: &Kernel, run: &Run<'_>) -> bool {
    let resource = run.first.address.target.fixed().map(|id| kernel.resource(id));
    resource.is_some_and(|resource| match resource.kind {
        ResourceKind::Shared { .. } | ResourceKind::Private { .. } => run.action != Action::Add,
        _ => resource.slot().is_some(),
    })
}

/// What the sum of an address's terms is a multiple of, up to the widest access.
fn alignment(address: &Address, zeros: &[u32]) -> u32 {
    let of_terms =
        (address.terms.iter()).map(|term| zeros[term.index.index()] + term.stride.trailing_zeros());
    1 << of_terms.fold(WIDEST.ilog2(), u32::min)
}

/// The pieces that move a run, unless they would take as many instructions as it does now.
fn cut(block: &Block, run: &Run<'_>, alignment: u32, can_join: impl Fn(&Piece, u32) -> bool) -> Vec<Piece> {
    let (mut parts, mut instructions) = (Vec::new(), 0);
    for (position, bytes) in &run.members {
        let instruction = &block.instructions[*position];
        let access = instruction.op.access().expect("a run is of accesses");
        let values = match &instruction.op {
            Op::Atomic(_, _, addend) => addend,
            _ => instruction.moved(),
        };
        let offsets = bytes.clone().step_by(access.element.size() as usize);
        parts.extend(offsets.zip(values).map(|(offset, &value)| Part {
            position: *position,
            offset,
            element: access.element,
            bounds: access.bounds,
            value,
        }));
        instructions += ((bytes.end - bytes.start) as u32).div_ceil(access.align) as usize;
    }
    parts.sort_by_key(|part| part.offset);

    let piece = |parts: &[Part]| Piece {
        action: run.action,
        base: Address {
            offset: 0,
            ..run.first.address.clone()
        },
        parts: parts.to_vec(),
        span: block.instructions[parts[0].position].span,
    };
    let (mut pieces, mut rest) = (Vec::new(), &parts[..]);
    while !rest.is_empty() && instructions > pieces.len() + 1 {
        let mut sizes = [WIDEST, 8, 4, 2].into_iter().filter(|&size| size <= alignment);
        let joined = sizes.find_map(|size| Some(piece(filling(rest, size)?)).filter(|it| can_join(it, size)));
        pieces.push(joined.unwrap_or_else(|| piece(&rest[..1])));
        rest = &rest[pieces[pieces.len() - 1].parts.len()..];
    }
    if rest.is_empty() { pieces } else { Vec::new() }
}

/// The first of `parts`, if they fill an aligned range of `size` bytes.
fn filling(parts: &[Part], size: u32) -> Option<&[Part]> {
    let start = Some(parts[0].offset).filter(|offset| offset % i64::from(size) == 0)?;
    let mut filled = 0;
    for (position, part) in parts.iter().enumerate() {
        if part.offset != start + i64::from(filled) {
            break;
        }
        filled += part.element.size();
        if filled == size {
            return Some(&parts[..=position]);
        }
    }
    None
}

/// Where a block defines its values.
struct Layout<'a> {
    block: &'a Block,
    positions: FxHashMap<Value, usize>,
}

impl<'a> Layout<'a> {
    fn of(block: &'a Block) -> Self {
        let numbered = block.instructions.iter().enumerate();
        let positions =
            numbered.flat_map(|(position, it)| it.results.iter().map(move |&result| (result, position)));
        Self {
            block,
            positions: positions.collect(),
        }
    }

    /// The instruction that defines `value`, if it is at `position` or later.
    fn later(&self, value: Value, position: usize) -> Option<(usize, &'a Instruction)> {
        let &own = self.positions.get(&value).filter(|&&own| own >= position)?;
        Some((own, &self.block.instructions[own]))
    }

    /// Whether `value` can be computed before `position`.
    fn is_known(&self, value: Value, position: usize, depth: u32) -> bool {
        self.later(value, position)
            .is_none_or(|(_, Instruction { op, .. })| {
                depth > 0
                    && op.is_pure()
                    && op.all_operands(|operand| self.is_known(operand, position, depth - 1))
            })
    }

    fn move_up(&self, value: Value, position: usize, done: &mut FxHashSet<usize>, output: &mut Block) {
        if let Some((own, instruction)) = self.later(value, position)
            && done.insert(own)
        {
            (instruction.op).for_each_operand(|operand| self.move_up(operand, position, done, output));
            output.instructions.push(instruction.clone());
        }
    }

    fn rebuild(&self, kernel: &mut Kernel, pieces: &[Piece]) -> Block {
        let mut done: FxHashSet<_> = pieces
            .iter()
            .flat_map(|it| &it.parts)
            .map(|part| part.position)
            .collect();
        let mut pieces: Vec<_> = pieces.iter().collect();
        pieces.sort_by_key(|piece| piece.position());
        let (mut pieces, mut output) = (
            pieces.into_iter().peekable(),
            Block::ending(self.block.exit.clone()),
        );
        for (position, instruction) in self.block.instructions.iter().enumerate() {
            while let Some(piece) = pieces.next_if(|piece| piece.position() == position) {
                (piece.guards()).for_each(|guard| self.move_up(guard, position, &mut done, &mut output));
                Builder::append(kernel, &mut output, |b| piece.build(b));
            }
            if !done.contains(&position) {
                output.instructions.push(instruction.clone());
            }
        }
        output
    }
}
