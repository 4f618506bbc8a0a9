//! Puts gaps into the shared arrays whose accesses would queue at the same banks.
//!
//! Tiles that suit Apple's memory often fill four times slower here. The [patterns](super::patterns) of their addresses
//! tell which lanes collide, and so which gaps part them. A gap moves whole lines, so rows and alignments stay.

use rustc_hash::FxHashMap;
use warpweft_ir::analysis::shared_size;
use warpweft_ir::{Address, BinaryOp, Block, Builder, Kernel, Op, ResourceId, ResourceKind, Scalar, Term};

use super::patterns::{Pattern, Patterns};

/// The bytes that all the banks serve at once.
const LINE: u32 = 128;

/// The shared memory that every GPU gives a group.
const MOST_SHARED: u64 = (48 << 10) - crate::ptx::RESERVED_SHARED as u64;

/// How much more an access in a loop is taken to run than one around it.
const ROUNDS: u64 = 16;

/// So many `bytes` are left out after every `1 << period`.
#[derive(Clone, Copy)]
struct Gap {
    period: u32,
    bytes: u32,
}

/// An access of a whole warp.
struct Sweep {
    addresses: [u32; 32],
    /// The bytes at each address.
    width: u32,
    weight: u64,
}

/// Leaves repeated arithmetic for `simplify`.
pub(super) fn spread(kernel: &mut Kernel) {
    let (patterns, mut sweeps) = (Patterns::of(kernel), FxHashMap::default());
    collect(kernel, &patterns, &kernel.body, 1, &mut sweeps);
    let (mut total, mut chosen) = (shared_size(kernel), FxHashMap::default());
    for (id, resource) in (0..).map(ResourceId).zip(&mut kernel.resources) {
        if let (ResourceKind::Shared { size }, Some(Some(sweeps))) = (&mut resource.kind, sweeps.get(&id)) {
            let gaps = best_gaps(sweeps);
            let added = moved(*size, &gaps) - *size;
            if added > 0 && total + u64::from(added) <= MOST_SHARED {
                (*size, total) = (*size + added, total + u64::from(added));
                chosen.insert(id, gaps);
            }
        }
    }
    kernel.edit_blocks(&mut |kernel, block| {
        let instructions = block.take_instructions();
        Builder::append(kernel, block, |b| {
            for mut instruction in instructions {
                let gaps = instruction.op.resource().and_then(|id| chosen.get(&id));
                if let Some((gaps, access)) = gaps.zip(instruction.op.access_mut()) {
                    move_address(b, patterns.of_terms(&access.address), &mut access.address, gaps);
                }
                b.push(instruction);
            }
        });
    });
}

/// Finds the sweeps of each array. It has none if an access may straddle two lines.
fn collect(
    kernel: &Kernel,
    patterns: &Patterns,
    block: &Block,
    weight: u64,
    found: &mut FxHashMap<ResourceId, Option<Vec<Sweep>>>,
) {
    for instruction in &block.instructions {
        let op = &instruction.op;
        let rounds = if matches!(op, Op::Loop { .. }) { ROUNDS } else { 1 };
        for inner in op.blocks() {
            collect(
                kernel,
                patterns,
                inner,
                (weight * rounds).min(ROUNDS.pow(4)),
                found,
            );
        }
        let Some((id, access)) = op
            .resource()
            .filter(|&id| kernel.resource(id).is_shared())
            .zip(op.access())
        else {
            continue;
        };
        let (width, lanes) = match op {
            Op::LoadMatrices { .. } => (16, 8 * instruction.results.len()),
            _ => (access.element.size() * instruction.moved().len() as u32, 32),
        };
        let sweeps = found.entry(id).or_insert(Some(Vec::new()));
        sweeps.take_if(|_| width > access.align);
        if let Some((sweeps, pattern)) = sweeps.as_mut().zip(patterns.of_terms(&access.address)) {
            sweeps.push(Sweep {
                addresses: pattern
                    .lanes
                    .map(|own| own.wrapping_add(access.address.offset as u32)),
                width,
                weight: weight * lanes as u64,
            });
        }
    }
}

/// At most two, each of which saves a tenth or more.
fn best_gaps(sweeps: &[Sweep]) -> Vec<Gap> {
    let cost = |gaps: &[Gap]| {
        sweeps
            .iter()
            .map(|sweep| sweep.weight * sweep.turns(gaps))
            .sum::<u64>()
    };
    let periods = (LINE.ilog2()..=12).rev();
    let candidates = periods.flat_map(|period| [16, 32, 64].map(|bytes| Gap { period, bytes }));
    let mut gaps = Vec::new();
    for _ in 0..2 {
        let modest = candidates
            .clone()
            .filter(|gap| gap.bytes <= 1 << (gap.period - 3));
        let best = modest
            .map(|gap| [&gaps[..], &[gap]].concat())
            .min_by_key(|more| cost(more));
        match best.filter(|more| cost(more) * 10 < cost(&gaps) * 9) {
            Some(more) => gaps = more,
            None => break,
        }
    }
    gaps
}

impl Sweep {
    /// How often the banks are asked. The lanes go in batches that move a line, and a bank gives one word at a time.
    fn turns(&self, gaps: &[Gap]) -> u64 {
        let unit = self.width.next_power_of_two().max(4);
        let turns_of = |batch: &[u32]| {
            let mut units: Vec<_> = batch.iter().map(|&address| moved(address, gaps) / unit).collect();
            units.sort_unstable();
            units.dedup();
            let mut queues = [0; 32];
            units
                .iter()
                .for_each(|index| queues[(index % (LINE / unit)) as usize] += 1);
            queues.into_iter().max().unwrap_or(0)
        };
        self.addresses.chunks((LINE / unit) as usize).map(turns_of).sum()
    }
}

fn moved(address: u32, gaps: &[Gap]) -> u32 {
    let added = gaps
        .iter()
        .map(|gap| ((address as i32 >> gap.period) as u32).wrapping_mul(gap.bytes));
    added.fold(address, u32::wrapping_add)
}

/// As much of the offset as cannot carry a lane past a gap stays an offset, so that neighbours share their arithmetic.
fn move_address(b: &mut Builder, pattern: Option<Pattern>, address: &mut Address, gaps: &[Gap]) {
    let offset = address.offset as u32;
    let longest = gaps.iter().map(|gap| gap.period).max().unwrap_or(0);
    let periods = offset >> longest << longest;
    let in_line =
        Some(offset % LINE).filter(|own| pattern.is_some_and(|it| it.highest_in(LINE) + own < LINE));
    let kept = periods + in_line.unwrap_or(0);

    let mut start = b.constant((offset - kept) as i32);
    for term in address.terms.drain(..) {
        let index = b.convert(term.index, Scalar::I32);
        let bytes = b.binary_with(BinaryOp::Mul, index, term.stride);
        start = b.add(start, bytes);
    }
    let sum = gaps.iter().fold(start, |sum, gap| {
        let count = b.binary_with(BinaryOp::Shr, start, gap.period);
        let added = b.binary_with(BinaryOp::Mul, count, gap.bytes);
        b.add(sum, added)
    });
    address.offset = (moved(kept, gaps) as i32).into();
    address.terms.push(Term {
        index: b.convert(sum, Scalar::U32),
        stride: 1,
        limit: None,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_lands_where_its_byte_has_moved_however_it_is_made_up() {
        let gaps = [
            Gap { period: 7, bytes: 16 },
            Gap {
                period: 11,
                bytes: 32,
            },
        ];
        for (index, offset) in [
            (0, 0),
            (60, 112),
            (7, 112),
            (1000, 2100),
            (2100, -4096),
            (-8, 48),
            (1100, -130),
        ] {
            let mut b = Builder::new("", [32, 1, 1]);
            let mut address = Address::start_of(b.shared("tile", 8192)).offset_by(offset);
            address.terms.push(Term {
                index: b.constant(index as u32),
                stride: 2,
                limit: None,
            });
            let pattern = Pattern {
                zeros: 32,
                lanes: [(2 * index) as u32; 32],
            };
            move_address(&mut b, Some(pattern), &mut address, &gaps);
            let start = b.constant_of(address.terms[0].index).unwrap().bits as u32;
            assert_eq!(
                start.wrapping_add(address.offset as u32),
                moved((2 * index + offset) as u32, &gaps)
            );
        }
    }
}
