//! Gives one register to variables that are copied to one another, if they never hold different values at once.
//!
//! A loop that keeps its best result so far passes it through every branch inside. Afterwards only the branch that
//! changes it moves anything.

use super::{Code, Instruction, Op, Reg};

/// With more variables than this, finding their conflicts takes too long.
const MAX_VARIABLES: usize = 2048;

/// Of variables, by their numbers.
#[derive(Clone, PartialEq)]
struct Set(Vec<u64>);

impl Set {
    fn new(count: usize) -> Self {
        Self(vec![0; count.div_ceil(64)])
    }

    fn has(&self, member: usize) -> bool {
        self.0[member / 64] >> (member % 64) & 1 == 1
    }

    fn put(&mut self, member: usize, is_in: bool) {
        self.0[member / 64] &= !(1 << (member % 64));
        self.0[member / 64] |= u64::from(is_in) << (member % 64);
    }

    fn add_all(&mut self, others: &Self) {
        self.0
            .iter_mut()
            .zip(&others.0)
            .for_each(|(word, other)| *word |= other);
    }
}

struct Variable {
    reg: Reg,
    /// Where it is first assigned. Before that it holds nothing, even if some path reads it unassigned.
    start: usize,
    is_parameter: bool,
    /// Those that are live where it is assigned.
    conflicts: Set,
    /// Itself and those that have been merged into it.
    members: Vec<usize>,
}

struct Variables {
    all: Vec<Variable>,
    /// For each register, the number of the variable that it is or has been merged into.
    numbers: Vec<Option<usize>>,
}

pub(super) fn coalesce(code: &mut Code) {
    let mut assignments = vec![0; code.registers.len()];
    (code.instructions.iter()).for_each(|instruction| assignments[instruction.result.index()] += 1);
    let joins_variables = |it: &&Instruction| {
        matches!(it.op, Op::Copy(_))
            && assignments[it.result.index()] > 1
            && assignments[it.operands[0].index()] > 1
    };
    let mut copies: Vec<_> = code
        .instructions
        .iter()
        .filter(joins_variables)
        .copied()
        .collect();
    let mut variables = Variables::of(code, &copies);
    if !(1..=MAX_VARIABLES).contains(&variables.all.len()) {
        return;
    }
    variables.find_conflicts(code);
    copies.sort_by_key(|copy| copy.is_cold);
    for copy in copies {
        variables.merge(copy.result, copy.operands[0]);
    }

    let renamed = |reg: Reg| variables.numbers[reg.index()].map_or(reg, |number| variables.all[number].reg);
    for instruction in &mut code.instructions {
        (instruction.result, instruction.operands) =
            (renamed(instruction.result), instruction.operands.map(renamed));
    }
    remove_idle_copies(code);
}

impl Variables {
    fn of(code: &Code, copies: &[Instruction]) -> Self {
        let mut is_copied = vec![false; code.registers.len()];
        for copy in copies {
            (
                is_copied[copy.result.index()],
                is_copied[copy.operands[0].index()],
            ) = (true, true);
        }
        let (mut all, mut numbers) = (Vec::new(), vec![None; code.registers.len()]);
        for (start, &Instruction { op, result, .. }) in code.instructions.iter().enumerate() {
            if std::mem::take(&mut is_copied[result.index()]) {
                numbers[result.index()] = Some(all.len());
                all.push(Variable {
                    reg: result,
                    start,
                    is_parameter: op == Op::Carry,
                    conflicts: Set::new(0),
                    members: vec![all.len()],
                });
            }
        }
        Self { all, numbers }
    }

    /// Walks backwards, until what is live at the start of each loop is known at its end.
    fn find_conflicts(&mut self, code: &Code) {
        let none = Set::new(self.all.len());
        self.all
            .iter_mut()
            .for_each(|variable| variable.conflicts = none.clone());
        let (mut at_labels, mut is_settled) = (vec![none.clone(); code.label_count], false);
        while !std::mem::replace(&mut is_settled, true) {
            let (mut live, mut position) = (none.clone(), code.instructions.len());
            // The carries of a loop happen at once.
            let are_together = |a: &Instruction, b: &Instruction| a.op == Op::Carry && b.op == Op::Carry;
            for together in code.instructions.chunk_by(are_together).rev() {
                position -= together.len();
                match together[0].op {
                    Op::Label(label) => at_labels[label.0 as usize] = live.clone(),
                    Op::Loop(label) => {
                        is_settled &= at_labels[label.0 as usize] == live;
                        at_labels[label.0 as usize] = live.clone();
                    }
                    Op::Jump(to) | Op::Repeat(to) => live = self.started(&at_labels[to.0 as usize], position),
                    Op::Branch(.., to) => live.add_all(&self.started(&at_labels[to.0 as usize], position)),
                    _ => {}
                }
                self.pass(together, position, &mut live);
            }
        }
    }

    /// Those of a set that are assigned before `position`.
    fn started(&self, set: &Set, position: usize) -> Set {
        let (mut set, count) = (
            set.clone(),
            self.all.partition_point(|variable| variable.start < position),
        );
        set.0[count.div_ceil(64)..].fill(0);
        if count % 64 != 0 {
            set.0[count / 64] &= (1 << (count % 64)) - 1;
        }
        set
    }

    /// Takes what is live from after some instructions to before them.
    fn pass(&mut self, together: &[Instruction], position: usize, live: &mut Set) {
        for instruction in together {
            let Some(assigned) = self.numbers[instruction.result.index()] else {
                continue;
            };
            let conflicts = &mut self.all[assigned].conflicts;
            // A copy and its source hold the same, for now.
            let source = self.numbers[instruction.operands[0].index()]
                .filter(|&source| matches!(instruction.op, Op::Copy(_)) && !conflicts.has(source));
            conflicts.add_all(live);
            source.into_iter().for_each(|source| conflicts.put(source, false));
        }
        let number = |reg: Reg| self.numbers[reg.index()];
        (together.iter().filter_map(|it| number(it.result))).for_each(|assigned| live.put(assigned, false));
        for read in together.iter().flat_map(Instruction::inputs).filter_map(number) {
            live.put(read, self.all[read].start < position);
        }
    }

    fn merge(&mut self, a: Reg, b: Reg) {
        let (Some(a), Some(b)) = (self.numbers[a.index()], self.numbers[b.index()]) else {
            return;
        };
        let Ok([first, second]) = self.all.get_disjoint_mut([a.min(b), a.max(b)]) else {
            return;
        };
        let disturbs = |a: &Variable, b: &Variable| b.members.iter().any(|&member| a.conflicts.has(member));
        // Allocation expects a parameter to start with its loop.
        if second.is_parameter || disturbs(first, second) || disturbs(second, first) {
            return;
        }
        first.conflicts.add_all(&second.conflicts);
        first.members.extend(&second.members);
        for member in std::mem::take(&mut second.members) {
            self.numbers[self.all[member].reg.index()] = Some(a.min(b));
        }
    }
}

/// A parameter that is carried over as it is becomes a plain variable, which need not have a register.
fn remove_idle_copies(code: &mut Code) {
    let mut is_plain = vec![false; code.registers.len()];
    code.instructions.retain(|instruction| {
        let is_idle = matches!(instruction.op, Op::Copy(_) | Op::Carry)
            && instruction.result == instruction.operands[0];
        is_plain[instruction.result.index()] |= is_idle && instruction.op == Op::Carry;
        !is_idle
    });
    for carries in code
        .instructions
        .chunk_by_mut(|a, b| a.op == Op::Carry && b.op == Op::Carry)
    {
        for carry in carries
            .iter_mut()
            .filter(|it| it.op == Op::Carry && is_plain[it.result.index()])
        {
            carry.op = Op::Copy(code.registers[carry.result.index()].class);
        }
        carries.sort_by_key(|instruction| instruction.op == Op::Carry);
    }
}
