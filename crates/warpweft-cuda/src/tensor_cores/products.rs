//! Joins 8×8 products into a tensor core's instructions.
//!
//! Products wait until something needs a result. Two that add to one sum in turn then become one *step* of twice the
//! depth, and two steps with the same right factors one instruction. A step without a partner gets rows of zeros.

use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_ir::analysis::{UseCounts, count_uses};
use warpweft_ir::{
    Builder, Instruction, Kernel, MatrixOp, Op, Scalar, SubgroupMatrix, TensorFormat, Value, Values,
};

use super::fragments::{Factor, Fragments};
use super::numbers::Numbers;
use super::patterns::Patterns;

/// Leaves copies and dead code for `simplify`.
pub(super) fn join(kernel: &mut Kernel) {
    let (numbers, patterns) = (Numbers::of(kernel), Patterns::of(kernel));
    let uses = count_uses(&kernel.body.instructions, None);
    kernel.edit_blocks(&mut |kernel, block| {
        if !block.ops().any(|op| matches!(op, Op::Matrix(..))) {
            return;
        }
        let instructions = block.take_instructions();
        let mut joiner = Joiner {
            numbers: &numbers,
            uses: &uses,
            fragments: Fragments::new(&numbers, &patterns),
            steps: Vec::new(),
            makers: FxHashMap::default(),
        };
        Builder::append(kernel, block, |b| {
            instructions
                .into_iter()
                .for_each(|instruction| joiner.take(b, instruction));
            joiner.flush(b);
        });
    });
}

/// `sum = start + left[0] * right[0] + ...`
struct Step {
    left: Vec<Factor>,
    right: Vec<Factor>,
    format: TensorFormat,
    start: [Value; 2],
    sum: [Value; 2],
    /// How many waiting steps must come before it, one after another.
    level: usize,
}

struct Joiner<'a> {
    numbers: &'a Numbers,
    uses: &'a UseCounts,
    fragments: Fragments<'a>,
    /// Those that wait.
    steps: Vec<Step>,
    /// For each element of their sums, the step.
    makers: FxHashMap<Value, usize>,
}

impl Joiner<'_> {
    fn take(&mut self, b: &mut Builder, instruction: Instruction) {
        let (op, results) = (&instruction.op, &instruction.results);
        if let Op::Matrix(MatrixOp::MultiplyAdd, operands) = op {
            if operands[..4]
                .iter()
                .any(|factor| self.makers.contains_key(factor))
            {
                self.flush(b);
            }
            return self.add(b.kernel(), operands, [results[0], results[1]]);
        }
        // The lanes of a warp all run this block, so without a store in it, their own barrier changes nothing.
        let effects = op.effects();
        let writes_shared = effects
            .writes
            .and(op.resource())
            .is_some_and(|id| b.kernel().resource(id).is_shared());
        let orders = effects.is_atomic || (effects.is_fence && *op != Op::SubgroupBarrier);
        if op.is_region() || writes_shared || orders {
            self.flush(b);
            self.fragments.loads.forget();
        } else if !op.all_operands(|operand| !self.makers.contains_key(&operand)) {
            self.flush(b);
        }
        self.fragments.loads.note(b.kernel(), &instruction);
        b.push(instruction);
    }

    fn add(&mut self, kernel: &Kernel, operands: &[Value], sum: [Value; 2]) {
        let common = self.numbers.format_of(kernel, &operands[..4]);
        let [left, right] = [0, 2].map(|first| Factor {
            matrix: SubgroupMatrix([operands[first], operands[first + 1]]),
            is_right: first > 0,
            format: common.or_else(|| self.numbers.format_of(kernel, &operands[first..first + 2])),
        });
        let (format, start) = (common.unwrap_or(TensorFormat::Tf32), [operands[4], operands[5]]);
        let earlier = start
            .iter()
            .filter_map(|element| self.makers.get(element).copied());
        let last = earlier.max_by_key(|&index| self.steps[index].level);
        let has_room = |&index: &usize| {
            let step = &self.steps[index];
            Some(step.format) == common
                && step.left.len() == 1
                && step.sum == start
                && start.iter().all(|element| self.uses[element] == 1)
        };
        let index = last.filter(has_room).unwrap_or_else(|| {
            let level = last.map_or(0, |index| self.steps[index].level + 1);
            self.steps.push(Step {
                left: Vec::new(),
                right: Vec::new(),
                format,
                start,
                sum,
                level,
            });
            self.steps.len() - 1
        });
        let step = &mut self.steps[index];
        step.left.push(left);
        step.right.push(right);
        step.sum = sum;
        self.makers.extend(sum.map(|element| (element, index)));
    }

    fn flush(&mut self, b: &mut Builder) {
        self.makers.clear();
        let mut steps = std::mem::take(&mut self.steps);
        steps.sort_by_key(|step| step.level);
        for level in steps.chunk_by(|a, b| a.level == b.level) {
            let tiles = pair(level);
            self.fragments
                .load(b, tiles.iter().flat_map(|tile| left_factors(tile).flatten()));
            self.fragments
                .load(b, tiles.iter().flat_map(|tile| tile[0].right.iter().copied()));
            tiles.iter().for_each(|tile| self.multiply(b, tile));
        }
    }

    /// Computes one or two steps that have the same right factors.
    fn multiply(&mut self, b: &mut Builder, tile: &[&Step]) {
        let (format, zero) = (tile[0].format, b.zero(Scalar::U32));
        let mut sums: Values = tile.iter().flat_map(|step| step.start).collect();
        sums.resize(4, b.zero(Scalar::F32));
        let add_product = |b: &mut Builder, mut operands: Values, sums: &mut Values| {
            operands.extend(sums.drain(..));
            *sums = b.emit(
                Op::Matrix(MatrixOp::TensorProduct(format), operands),
                &[Scalar::F32; 4],
            );
        };
        if format == TensorFormat::Tf32 {
            let right = self.fragments.singles(b, tile[0].right[0]);
            let left: Vec<_> = tile
                .iter()
                .map(|step| self.fragments.singles(b, step.left[0]))
                .collect();
            // The product of the two small parts is below an `f32`'s last bit.
            let rows = [left.first(), left.get(1)];
            let terms = [
                (rows.map(|row| row?.small), Some(right.finite)),
                (rows.map(|row| Some(row?.finite)), right.small),
                (rows.map(|row| Some(row?.large)), Some(right.large)),
            ];
            for (left, right) in terms {
                if let (Some(right), Some(_)) = (right, left[0].or(left[1])) {
                    let [top, bottom] = left.map(|row| row.unwrap_or([zero; 2]));
                    let operands = [top[0], bottom[0], top[1], bottom[1], right[0], right[1]];
                    add_product(b, operands[..].into(), &mut sums);
                }
            }
        } else {
            let factors = left_factors(tile).chain(tile[0].right.iter().copied().map(Some));
            let words = factors.map(|factor| factor.map_or(zero, |it| self.fragments.word(b, it, format)));
            let words = words.collect();
            add_product(b, words, &mut sums);
        }
        for (result, sum) in tile.iter().flat_map(|step| step.sum).zip(sums) {
            b.push(Instruction::copy(result, sum));
        }
    }
}

/// In the order of a tensor core's registers: the top and the bottom one, for each step of depth.
fn left_factors<'s>(tile: &'s [&Step]) -> impl Iterator<Item = Option<Factor>> + 's {
    (0..tile[0].left.len()).flat_map(move |depth| [0, 1].map(|row| Some(tile.get(row)?.left[depth])))
}

/// Puts steps that have the same right factors in twos. Those with the same left factors then meet the same partner.
fn pair(steps: &[Step]) -> Vec<Vec<&Step>> {
    let mut seen = FxHashSet::default();
    let lefts = steps
        .iter()
        .map(|step| &step.left)
        .filter(|&left| seen.insert(left));
    let ranks: FxHashMap<_, _> = lefts.zip(0..).collect();
    let mut ordered: Vec<_> = steps.iter().collect();
    ordered.sort_by_key(|step| ranks[&step.left]);

    let (mut tiles, mut open) = (Vec::<Vec<&Step>>::new(), FxHashMap::<_, usize>::default());
    for step in ordered {
        match open.remove(&(&step.right, step.format)) {
            Some(index) => tiles[index].push(step),
            None => {
                open.insert((&step.right, step.format), tiles.len());
                tiles.push(vec![step]);
            }
        }
    }
    tiles
}
