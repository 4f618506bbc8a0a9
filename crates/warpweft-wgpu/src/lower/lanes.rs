//! Gives subgroups of 32 to a kernel that was promised them, on an adapter whose own have another width.
//!
//! A wider subgroup acts as two halves. Any other is not used at all: lanes exchange their values through shared
//! memory, between barriers. Translation takes the whole group as one through every region that holds a barrier,
//! so the threads that are running at an exchange are exactly its active lanes.

use warpweft_ir::passes::rewrite;
use warpweft_ir::{
    Access, Address, AtomicOp, BinaryOp, Block, Builder, Error, Input, Instruction, Kernel, Op, ResourceId,
    ResourceKind, Scalar, SubgroupOp, Value, Values, eval,
};

use super::subgroup::takes_in;
use crate::target::Target;

const LANES: u32 = 32;

/// The offers that one round of a reduction reads. With all 32 in line, lavapipe takes seconds to compile a few
/// reductions, and with one a round they use up its iterations.
const OFFERS_A_ROUND: u32 = 8;

/// The values that neighbouring shuffles can offer at once: those of a product of matrices.
const OFFERS_AT_ONCE: usize = 4;

/// Whether the kernel would notice subgroups of another width than the 32 that it needs.
pub(crate) fn relies_on_32_lanes(kernel: &Kernel) -> bool {
    kernel.needs_32_lanes && kernel.body.any(&Op::sees_lanes)
}

pub(super) fn lower(kernel: Kernel, target: &Target) -> Result<Kernel, Error> {
    if !relies_on_32_lanes(&kernel) {
        Ok(kernel)
    } else if !target.has_32_or_64_lanes() {
        emulate(kernel)
    } else if *target.lanes.end() > LANES {
        halve(kernel)
    } else {
        Ok(kernel)
    }
}

/// What a thread knows of its subgroup of 32.
fn input(b: &mut Builder, input: Input) -> Option<Value> {
    let op = match input {
        Input::SubgroupSize => return Some(b.constant(LANES)),
        Input::SubgroupLane => BinaryOp::Rem,
        Input::SubgroupId => BinaryOp::Div,
        _ => return None,
    };
    let index = b.input(Input::LocalIndex);
    Some(b.binary_with(op, index, LANES))
}

/// For subgroups of 32 or 64, whichever the driver picks.
fn halve(mut kernel: Kernel) -> Result<Kernel, Error> {
    kernel.needs_32_lanes = false;
    rewrite(kernel, |b, instruction| {
        let value = match instruction.op {
            Op::Input(asked) => input(b, asked)?,
            Op::Subgroup(op, ref operands) => within_half(b, op, operands),
            _ => return None,
        };
        Some(Values::from_elem(value, 1))
    })
}

fn within_half(b: &mut Builder, op: SubgroupOp, operands: &[Value]) -> Value {
    let (value, lane) = (operands[0], b.input(Input::SubgroupLane));
    let first = b.binary_with(BinaryOp::And, lane, LANES);
    match op {
        SubgroupOp::Ballot => {
            let both = b.ballot(value);
            let own = b.shr(both, first);
            b.binary_with(BinaryOp::And, own, u32::MAX)
        }
        SubgroupOp::Shuffle => {
            let (width, nowhere) = (b.constant(LANES), b.constant(u32::MAX));
            let (exists, source) = (b.lt(operands[1], width), b.add(first, operands[1]));
            let source = b.select(exists, source, nowhere);
            b.shuffle(value, source)
        }
        SubgroupOp::Reduce(operator)
        | SubgroupOp::InclusiveScan(operator)
        | SubgroupOp::ExclusiveScan(operator) => {
            let is_upper = b.convert(first, Scalar::Bool);
            let nothing = b.constant(eval::identity(operator, b.type_of(value)));
            let halves = [
                b.select(is_upper, value, nothing),
                b.select(is_upper, nothing, value),
            ];
            let [upper, lower] = halves.map(|half| b.subgroup(op, half));
            b.select(is_upper, upper, lower)
        }
    }
}

fn emulate(mut kernel: Kernel) -> Result<Kernel, Error> {
    let threads = kernel.group_threads();
    let (lanes, subgroups) = (
        threads.next_multiple_of(OFFERS_A_ROUND).min(LANES),
        threads.div_ceil(LANES),
    );
    let mut words =
        |name: &str, count: u32| kernel.add_resource(name, ResourceKind::Shared { size: 4 * count });
    let exchange = Exchange {
        offers: [
            "lane_offers",
            "high_lane_offers",
            "third_lane_offers",
            "fourth_lane_offers",
        ]
        .map(|name| words(name, subgroups * lanes)),
        votes: words("lane_votes", subgroups),
        lanes,
    };
    kernel.edit_blocks(&mut |kernel, block| exchange.share_among_shuffles(kernel, block));
    rewrite(kernel, |b, instruction| {
        let value = match instruction.op {
            Op::Input(asked) => input(b, asked)?,
            Op::SubgroupBarrier => return Some(b.emit(Op::Barrier, &[])),
            Op::Subgroup(op, ref operands) => match op {
                SubgroupOp::Ballot => exchange.ballot(b, operands[0]),
                SubgroupOp::Shuffle => exchange.shuffle(b, operands[0], operands[1]),
                SubgroupOp::Reduce(operator)
                | SubgroupOp::InclusiveScan(operator)
                | SubgroupOp::ExclusiveScan(operator) => exchange.combine(b, op, operator, operands[0]),
            },
            _ => return None,
        };
        Some(Values::from_elem(value, 1))
    })
}

/// The arrays are zero between exchanges, so zero is what an inactive lane offers and votes.
#[derive(Clone, Copy)]
struct Exchange {
    /// A word for each thread, and more if it offers 64 bits or several values.
    offers: [ResourceId; OFFERS_AT_ONCE],
    /// A word for each subgroup.
    votes: ResourceId,
    /// Fewer than 32 in a group that small.
    lanes: u32,
}

impl Exchange {
    fn ballot(self, b: &mut Builder, condition: Value) -> Value {
        let (index, vote) = (b.input(Input::LocalIndex), b.convert(condition, Scalar::U32));
        let (bit, subgroup) = (b.shl(vote, index), b.binary_with(BinaryOp::Div, index, LANES));
        let word = word(b, self.votes, subgroup);
        let flip = Op::Atomic(AtomicOp::Xor, word.clone(), Values::from_elem(bit, 1));
        b.emit(flip.clone(), &[Scalar::U32]);
        b.barrier();
        let votes = b.load_through(word, 1)[0];
        b.barrier();
        b.emit(flip, &[Scalar::U32]);
        b.convert(votes, Scalar::U64)
    }

    fn shuffle(self, b: &mut Builder, value: Value, lane: Value) -> Value {
        let ty = b.type_of(value);
        self.while_offering(b, &[value], |b, first| self.offer_in_lane(b, first, lane, 0, ty))
    }

    /// Gives one exchange to each run of shuffles that read a few values many times.
    fn share_among_shuffles(self, kernel: &mut Kernel, block: &mut Block) {
        if !block
            .ops()
            .any(|op| matches!(op, Op::Subgroup(SubgroupOp::Shuffle, _)))
        {
            return;
        }
        let instructions = block.take_instructions();
        Builder::append(kernel, block, |b| {
            let mut rest = &instructions[..];
            while let Some(next) = rest.first() {
                let Some((values, length)) = run_of_shuffles(b.kernel(), rest) else {
                    b.push(next.clone());
                    rest = &rest[1..];
                    continue;
                };
                b.set_span(next.span);
                self.while_offering(b, &values, |b, first| {
                    for instruction in &rest[..length] {
                        let Op::Subgroup(_, operands) = &instruction.op else {
                            b.push(instruction.clone());
                            continue;
                        };
                        let array = values.iter().take_while(|&&value| value != operands[0]).count();
                        let found = self.offer_in_lane(b, first, operands[1], array, b.type_of(operands[0]));
                        b.push(Instruction::copy(instruction.results[0], found));
                    }
                });
                rest = &rest[length..];
            }
        });
    }

    fn offer_in_lane(self, b: &mut Builder, first: Value, lane: Value, array: usize, ty: Scalar) -> Value {
        let source = b.binary_with(BinaryOp::Min, lane, self.lanes - 1);
        let source = b.add(first, source);
        let found = self.offer_of(b, source, array, ty);
        let (lanes, zero) = (b.constant(self.lanes), b.zero(ty));
        let exists = b.lt(lane, lanes);
        b.select(exists, found, zero)
    }

    fn combine(self, b: &mut Builder, op: SubgroupOp, operator: BinaryOp, value: Value) -> Value {
        let (ty, own) = (b.type_of(value), b.input(Input::LocalIndex));
        let nothing = b.constant(eval::identity(operator, ty));
        // Offers are relative to the identity, so that an inactive lane's zero stands for it.
        let flip = |b: &mut Builder, value: Value| {
            let [bits, flips] = [value, nothing].map(|number| b.bitcast(number, ty.unsigned()));
            let flipped = b.binary(BinaryOp::Xor, bits, flips);
            b.bitcast(flipped, ty)
        };
        let take_in = |b: &mut Builder, total: Value, thread: Value| {
            let counts = takes_in(b, op, own, thread);
            let offer = self.offer_of(b, thread, 0, ty);
            let theirs = flip(b, offer);
            let combined = b.binary(operator, total, theirs);
            b.select(counts, combined, total)
        };
        let offer = flip(b, value);
        self.while_offering(b, &[offer], |b, first| {
            let end = b.binary_with(BinaryOp::Add, first, self.lanes);
            let (label, state) = b.begin_loop(&[first, nothing]);
            let total = (0..OFFERS_A_ROUND).fold(state[1], |total, step| {
                let thread = b.binary_with(BinaryOp::Add, state[0], step);
                take_in(b, total, thread)
            });
            let next = b.binary_with(BinaryOp::Add, state[0], OFFERS_A_ROUND);
            let goes_on = b.lt(next, end);
            b.break_unless(goes_on, label, &[total]);
            b.end_loop(&[next, total])[0]
        })
    }

    /// Runs `read` while every active lane offers its `values`, and gives it the local index of lane 0.
    fn while_offering<T>(
        self,
        b: &mut Builder,
        values: &[Value],
        read: impl FnOnce(&mut Builder, Value) -> T,
    ) -> T {
        let (own, zero) = (b.input(Input::LocalIndex), b.constant(0u32));
        let write = |b: &mut Builder, words: &[Value]| {
            for (array, &bits) in self.offers.into_iter().zip(words) {
                let place = word(b, array, own);
                b.emit(Op::Store(place, Values::from_elem(bits, 1)), &[]);
            }
        };
        let words: Values = values
            .iter()
            .flat_map(|&value| b.reinterpret(&[value], Scalar::U32))
            .collect();
        write(b, &words);
        b.barrier();
        let first = b.binary_with(BinaryOp::And, own, !(LANES - 1));
        let result = read(b, first);
        b.barrier();
        write(b, &[zero; OFFERS_AT_ONCE][..words.len()]);
        result
    }

    fn offer_of(self, b: &mut Builder, thread: Value, array: usize, ty: Scalar) -> Value {
        let read = |&array: &ResourceId| {
            let place = word(b, array, thread);
            b.load_through(place, 1)[0]
        };
        let words: Values = self.offers[array..][..ty.size() as usize / 4]
            .iter()
            .map(read)
            .collect();
        b.reinterpret(&words, ty)[0]
    }
}

/// The words that the shuffles at the start of `instructions` read, and where the last of those ends. Only arithmetic
/// lies between them, and it makes none of the words. None unless the run reads each word twice on average, since
/// every word takes shared memory.
fn run_of_shuffles(kernel: &Kernel, instructions: &[Instruction]) -> Option<(Values, usize)> {
    let (mut values, mut shuffles, mut length) = (Values::new(), 0, 0);
    for (position, instruction) in instructions.iter().enumerate() {
        match &instruction.op {
            Op::Subgroup(SubgroupOp::Shuffle, operands) if kernel.type_of(operands[0]).size() == 4 => {
                if !values.contains(&operands[0]) {
                    let is_made_here = instructions[..position]
                        .iter()
                        .any(|it| it.results.contains(&operands[0]));
                    if is_made_here || values.len() == OFFERS_AT_ONCE {
                        break;
                    }
                    values.push(operands[0]);
                }
                (shuffles, length) = (shuffles + 1, position + 1);
            }
            op if op.is_pure() && position > 0 => {}
            _ => break,
        }
    }
    (shuffles > 0 && shuffles >= 2 * values.len()).then_some((values, length))
}

fn word(b: &mut Builder, array: ResourceId, index: Value) -> Access {
    Access::proved(b.element(&Address::start_of(array), index, 4, None), Scalar::U32)
}

#[cfg(test)]
mod tests {
    use warpweft_checked::Options;
    use warpweft_differential::{Abilities, generate};

    use super::*;

    /// No adapter at hand has 64 lanes, so the interpreter stands in for one.
    #[test]
    fn each_half_of_a_wide_subgroup_acts_as_one_of_32() {
        let [narrow, wide] = [32, 64].map(|subgroup_size| {
            warpweft_checked::open(Options {
                subgroup_size,
                ..Options::unchecked()
            })
        });
        let abilities = Abilities::of(narrow.info()).on_integers_and_32_lanes();
        let cases = (0..).map(|seed| generate(seed, abilities));
        for mut case in cases.filter(|case| relies_on_32_lanes(&case.kernel)).take(40) {
            let expected = case.run(&*narrow).unwrap();
            case.kernel = halve(case.kernel).unwrap();
            for device in [&narrow, &wide] {
                let difference = case.difference(&expected, &case.run(&**device).unwrap());
                assert_eq!(difference, None, "{}", case.kernel.name);
            }
        }
    }
}
