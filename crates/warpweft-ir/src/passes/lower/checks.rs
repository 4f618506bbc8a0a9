//! Turns checks into a flag, which a thread carries along and reports when it ends.
//!
//! Every operation is defined for every input, so a thread that has failed can go on harmlessly. Its code then
//! has no more branches than before, and it meets every barrier. Only loops have to look at the flag, since
//! they may now have no end.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::analysis::{Cooperation, Counter, ExitTest, Loop, Ranges, Uniformity, shared_size};
use crate::check::{CheckKind, Report, first_word};
use crate::passes::{Rebuild, Rewriter, settle_comparisons, simplify};
use crate::{
    BinaryOp, Block, Builder, Error, Exit, Instruction, Kernel, Label, Op, ResourceId, Scalar, Value, Values,
};

/// A loop of so few iterations ends soon, whatever has failed.
const SHORT_LOOP: u32 = 1 << 15;

/// A longer one looks at the flag after each strip of this many.
const STRIP_LENGTH: u32 = 1 << 12;

/// A loop that waits for other threads asks once in this many iterations whether any has failed.
const POLLING_PERIOD: u32 = 1 << 10;

/// This many conditions are held back, in the hope that only the code that reports has to tell them apart.
const MAX_PENDING: usize = 8;

/// Every device's limit on shared memory is a multiple of this, so a kernel that uses one may have no more.
const SHARED_MEMORY_STEP: u64 = 16 << 10;

/// Drops the checks that an optimised device does not make, and the details of the others.
pub(crate) fn keep_release_checks(kernel: &mut Kernel) {
    if kernel.checks.is_empty() {
        return;
    }
    let holds = kernel.constant(true.into());
    kernel.body.walk_mut(&mut |instruction| {
        if let Op::Check {
            condition,
            check,
            details,
        } = &mut instruction.op
        {
            details.clear();
            if kernel.report.is_none() || kernel.checks[*check as usize].kind == CheckKind::Debug {
                *condition = holds;
            }
        }
    });
}

/// Runs once threads are arranged, so that neither the report's accesses nor the loops' new exits bear on that.
pub(crate) fn defer_checks(kernel: Kernel) -> Result<Kernel, Error> {
    let Some(report) = kernel.report.filter(|_| kernel.body.any(&is_check)) else {
        return Ok(kernel);
    };
    if !kernel.body.ops().any(Op::holds_barrier) {
        return Deferral::run(kernel, report, AtBarriers::Stay);
    }
    let staying = Deferral::run(kernel.clone(), report, AtBarriers::Stay)?;
    let (before, after) = (shared_size(&kernel), shared_size(&staying));
    let has_room = before == after || before == 0 || !before.is_multiple_of(SHARED_MEMORY_STEP);
    let uniformity = Uniformity::within_group(&staying);
    let may_part = staying
        .body
        .any(&|op| uniformity.diverges(op) && op.holds_barrier());
    if has_room && !may_part {
        Ok(staying)
    } else {
        Deferral::run(kernel, report, AtBarriers::Leave)
    }
}

/// In place of a flag, has a thread report and end at the first check that fails. That is cheaper where each thread
/// branches by itself. No other thread may wait for it.
pub fn end_at_checks(mut kernel: Kernel) -> Result<Kernel, Error> {
    let Some(report) = kernel.report.filter(|_| kernel.body.any(&is_check)) else {
        return Ok(kernel);
    };
    let (body, failed) = (std::mem::take(&mut kernel.body), OnceCell::new());
    let mut rewriter = Rewriter::new(kernel, |b: &mut Builder, instruction: &Instruction| {
        let Op::Check { condition, check, .. } = instruction.op else {
            return None;
        };
        let flag = b.constant(check + 1);
        b.break_unless(condition, *failed.get()?, &[flag]);
        Some(Values::new())
    });
    failed.get_or_init(|| rewriter.builder.begin_scope());
    rewriter.copy(&body);
    let mut b = rewriter.builder;
    b.return_from_kernel();
    if let [flag] = b.end_scope(&[])[..] {
        write_report(&mut b, report, flag);
    }
    let mut kernel = simplify(b.finish_unverified()?)?;
    settle_comparisons(&mut kernel);
    simplify(kernel)
}

fn is_check(op: &Op) -> bool {
    op.effects().may_fail
}

/// The test that a counted loop opens with, and its counter.
fn counted<'a>(kernel: &Kernel, parts: Loop<'a>) -> Option<(ExitTest<'a>, Counter)> {
    let test = ExitTest::opening(&parts.body.instructions, usize::MAX)?;
    Some((test, parts.counter(kernel, &test)?))
}

/// What a thread that has failed does at a barrier.
#[derive(Clone, Copy, PartialEq)]
enum AtBarriers {
    /// It waits like any other, and its group votes on leaving a loop. That keeps barriers uniform.
    Stay,
    /// It ends, since its wrong values might lead it to other barriers than the rest of its group.
    Leave,
}

/// How a loop is made to end.
enum Watch<'a> {
    /// It does by itself.
    Never,
    /// The flag cannot change within it.
    OnEntry,
    EachIteration,
    /// Between strips, each of which is still a plain counted loop.
    InStrips(ExitTest<'a>, Counter),
    /// It may wait for another thread, which may be the one that failed.
    Polling {
        holds_barrier: bool,
    },
}

type Keep = fn(&mut Builder, &Instruction) -> Option<Values>;

/// Gives every region that needs it the flag as one more parameter and result.
struct Deferral {
    copier: Rewriter<Keep>,
    report: Report,
    at_barriers: AtBarriers,
    /// Whether the end of a loop may depend on what another thread writes.
    may_wait: bool,
    ranges: Ranges,
    labels: FxHashMap<Label, Label>,
    /// A `u32`: zero, or one more than the index of the first check that failed.
    flag: Value,
    /// The later checks, which the flag does not count yet.
    pending: Vec<(Value, u32)>,
    /// Whether nothing will read the flag any more. Each block then reports its own failures, and yields none.
    is_in_tail: bool,
    /// A word of shared memory that is set once the group is to leave its loops.
    ballot: Option<ResourceId>,
}

impl Deferral {
    fn run(mut kernel: Kernel, report: Report, at_barriers: AtBarriers) -> Result<Kernel, Error> {
        let (ranges, cooperation) = (Ranges::of(&kernel, |_, _| None), Cooperation::of(&kernel));
        let is_uncounted = |op: &Op| Loop::of(op).is_some_and(|parts| counted(&kernel, parts).is_none());
        let may_wait = (cooperation.signals || cooperation.cooperates) && kernel.body.any(&is_uncounted);
        let (body, flag) = (std::mem::take(&mut kernel.body), kernel.constant(0u32.into()));
        let mut this = Self {
            copier: Rewriter::new(kernel, |_, _| None),
            report,
            at_barriers,
            may_wait,
            ranges,
            labels: FxHashMap::default(),
            flag,
            pending: Vec::new(),
            is_in_tail: true,
            ballot: None,
        };
        this.instructions(&body.instructions);
        this.report_failure();
        simplify(this.copier.builder.finish_unverified()?)
    }

    fn b(&mut self) -> &mut Builder {
        &mut self.copier.builder
    }

    fn instructions(&mut self, instructions: &[Instruction]) {
        let was_in_tail = self.is_in_tail;
        let last_reader = instructions.iter().rposition(|each| self.reads_flag(&each.op));
        for (position, instruction) in instructions.iter().enumerate() {
            self.is_in_tail = was_in_tail && last_reader.is_none_or(|last| last <= position);
            match instruction.op {
                Op::Check { condition, check, .. } => {
                    if self.pending.len() == MAX_PENDING {
                        self.settle();
                    }
                    self.pending.push((self.copier.value(condition), check + 1));
                }
                Op::Barrier if self.at_barriers == AtBarriers::Leave => {
                    let has_failed = self.has_failed();
                    self.when(has_failed, |this| {
                        this.write_report();
                        this.b().return_from_kernel();
                    });
                    self.clear();
                    self.copier.copy_instruction(instruction);
                }
                // A thread that gets past it first may wait for this one, and never let it run again.
                Op::Barrier if self.may_wait => {
                    self.report_failure();
                    self.copier.copy_instruction(instruction);
                }
                ref op if self.needs_flag(op) => self.region(instruction),
                _ => self.copier.copy_instruction(instruction),
            }
        }
    }

    fn reads_flag(&self, op: &Op) -> bool {
        op.any(&|op| matches!(op, Op::Loop { .. }))
            || ((self.at_barriers == AtBarriers::Leave || self.may_wait) && op.holds_barrier())
    }

    fn needs_flag(&self, op: &Op) -> bool {
        let leaves = |op: &Op| op.blocks().any(|block| !block.yields());
        op.any(&|op| is_check(op) || leaves(op)) || self.reads_flag(op)
    }

    /// Appends a block that starts with `flag`. Returns what it yields, and the flag after that.
    fn block(&mut self, block: &Block, flag: Value) -> Values {
        self.flag = flag;
        self.instructions(&block.instructions);
        self.exit(&block.exit)
    }

    fn exit(&mut self, exit: &Exit) -> Values {
        if *exit == Exit::Return || self.is_in_tail {
            self.report_failure();
            self.clear();
        }
        let values = self.with_flag(exit.values());
        match exit {
            Exit::Yield(_) => return values,
            Exit::Break(label, _) => self.copier.builder.break_to(self.labels[label], &values),
            Exit::Return => self.b().return_from_kernel(),
        }
        Values::new()
    }

    /// What the `originals` now are, and then the flag.
    fn with_flag(&mut self, originals: &[Value]) -> Values {
        let mut values = self.copier.values(originals);
        values.push(self.settle());
        values
    }

    /// The reverse of [`with_flag`](Self::with_flag). A region that never ends has no values to give.
    fn receive(&mut self, originals: &[Value], values: &[Value]) {
        self.copier.bind(originals, values);
        self.flag = values.get(originals.len()).copied().unwrap_or(self.flag);
    }

    fn zeros(&mut self, like: &[Value]) -> Values {
        let b = self.b();
        like.iter().map(|&value| b.zero(b.type_of(value))).collect()
    }

    fn region(&mut self, Instruction { op, results, span }: &Instruction) {
        let is_in_tail = self.is_in_tail;
        if is_in_tail && !self.reads_flag(op) {
            self.report_failure();
            self.clear();
        }
        let flag = self.settle();
        self.b().set_span(*span);
        let values = match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.copier.value(*condition);
                self.b().begin_if(condition);
                let yielded = self.block(then, flag);
                self.b().begin_else(&yielded);
                let yielded = self.block(otherwise, flag);
                self.b().end_if(&yielded)
            }
            Op::Scope { label, body } => {
                self.labels.insert(*label, self.copier.builder.begin_scope());
                let yielded = self.block(body, flag);
                self.b().end_scope(&yielded)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let parts = Loop {
                    label: *label,
                    parameters,
                    initial,
                    body,
                };
                self.is_in_tail = false;
                self.watched_loop(parts, results)
            }
            _ => unreachable!("only a region needs the flag"),
        };
        self.receive(results, &values);
        self.is_in_tail = is_in_tail;
    }

    fn watch_for<'a>(&self, parts: Loop<'a>) -> Watch<'a> {
        let (kernel, body) = (self.copier.builder.kernel(), parts.body);
        if !body.yields() || parts.trip_count(kernel, 64).is_some() {
            return Watch::Never;
        }
        let holds_barrier = body.ops().any(Op::holds_barrier);
        match counted(kernel, parts) {
            Some((_, counter)) if self.is_short(parts, counter) => Watch::Never,
            _ if holds_barrier => Watch::Polling { holds_barrier },
            None if self.may_wait => Watch::Polling { holds_barrier },
            _ if !body.any(&is_check) && !self.may_wait => Watch::OnEntry,
            // Beside an inner loop a test costs nothing, and strips would double the depth of the nest.
            _ if body.holds_loop() => Watch::EachIteration,
            Some((test, counter)) if counter.step == 1 && !counter.includes_end => {
                Watch::InStrips(test, counter)
            }
            _ => Watch::EachIteration,
        }
    }

    fn is_short(&self, parts: Loop<'_>, counter: Counter) -> bool {
        let mut starts = parts.parameters.iter().zip(parts.initial);
        let start = starts.find(|(parameter, _)| **parameter == counter.parameter);
        let (end, step) = (self.ranges[counter.end].high, counter.step as f64);
        let never_wraps = end + step <= f64::from(i32::MAX);
        never_wraps
            && start.is_some_and(|(_, &start)| (end - self.ranges[start].low) / step <= SHORT_LOOP.into())
    }

    /// Appends a loop that a thread which has failed leaves, with zeros for its `results`.
    fn watched_loop(&mut self, parts: Loop<'_>, results: &[Value]) -> Values {
        let (watch, zeros) = (self.watch_for(parts), self.zeros(results));
        let abandoned = |flag| Values::from_iter(zeros.iter().copied().chain([flag]));
        let skips = matches!(watch, Watch::OnEntry);
        if skips {
            let (has_failed, flag) = (self.has_failed(), self.flag);
            self.b().begin_if(has_failed);
            self.b().begin_else(&abandoned(flag));
            self.flag = self.b().zero(Scalar::U32);
        }

        let mut initial = self.with_flag(parts.initial);
        if let Watch::Polling { .. } = watch {
            initial.push(self.b().zero(Scalar::U32));
        }
        let (label, parameters) = self.b().begin_loop(&initial);
        self.labels.insert(parts.label, label);
        self.receive(parts.parameters, &parameters);
        let mut next = match watch {
            Watch::InStrips(test, counter) => self.strip(parts, test, counter, &parameters),
            _ => self.block(parts.body, self.flag),
        };
        match watch {
            Watch::Never | Watch::OnEntry => {}
            Watch::EachIteration | Watch::InStrips(..) => {
                let has_failed = self.has_failed();
                self.when(has_failed, |this| {
                    this.copier.builder.break_to(label, &abandoned(this.flag));
                });
            }
            Watch::Polling { holds_barrier } => {
                let count = self
                    .b()
                    .binary_with(BinaryOp::Add, parameters[initial.len() - 1], 1);
                next.push(count);
                // The report is taken by then, so any number will do for the flag.
                let taken = self.b().constant(1u32);
                self.poll(count, holds_barrier, label, &abandoned(taken));
            }
        }
        let values = self.b().end_loop(&next);
        if !skips {
            return values;
        }
        if values.is_empty() {
            self.b().return_from_kernel();
        }
        self.b().end_if(&values)
    }

    /// Appends a loop's test, and an inner loop over its next iterations. Returns the parameters after those.
    fn strip(
        &mut self,
        parts: Loop<'_>,
        test: ExitTest<'_>,
        counter: Counter,
        parameters: &[Value],
    ) -> Values {
        self.instructions(&parts.body.instructions[..=test.before.len()]);
        let (start, end) = (
            self.copier.value(counter.parameter),
            self.copier.value(counter.end),
        );
        let b = self.b();
        let (ty, left) = (b.type_of(start), b.sub(end, start));
        let left = b.convert(left, ty.unsigned());
        let length = b.binary_with(BinaryOp::Min, left, STRIP_LENGTH);
        let length = b.convert(length, ty);
        let stop = b.add(start, length);

        let (label, inner) = b.begin_loop(parameters);
        self.receive(parts.parameters, &inner);
        let position = self.copier.value(counter.parameter);
        let goes_on = self.b().lt(position, stop);
        self.b().break_unless(goes_on, label, &inner);
        self.instructions(test.before);
        self.instructions(test.after);
        let next = self.exit(&parts.body.exit);
        let reached = self.b().end_loop(&next);
        self.receive(parts.parameters, &reached);
        reached
    }

    /// Now and then, leaves the loop at `label` with `results` if any thread has failed.
    fn poll(&mut self, count: Value, holds_barrier: bool, label: Label, results: &[Value]) {
        let zero = self.b().zero(Scalar::U32);
        let phase = self.b().binary_with(BinaryOp::Rem, count, POLLING_PERIOD);
        let is_due = self.b().eq(phase, zero);
        self.when(is_due, |this| {
            this.report_failure();
            let mut stops = is_reported(&mut this.copier.builder, this.report);
            if holds_barrier && this.at_barriers == AtBarriers::Stay {
                stops = this.vote(stops);
            }
            let ends = holds_barrier && this.at_barriers == AtBarriers::Leave;
            this.b().when(stops, |b| {
                if ends {
                    b.return_from_kernel();
                } else {
                    b.break_to(label, results);
                }
            });
        });
    }

    /// Whether `wish` holds, or once held, in any thread of the group.
    fn vote(&mut self, wish: Value) -> Value {
        let b = &mut self.copier.builder;
        let set = |b: &mut Builder, ballot, word: u32| {
            let word = Values::from_elem(b.constant(word), 1);
            b.emit(Op::Store(first_word(ballot), word), &[]);
        };
        let ballot = *self.ballot.get_or_insert_with(|| {
            let ballot = b.shared("the ballot", 4);
            b.at_entry(|b| set(b, ballot, 0));
            ballot
        });
        b.barrier();
        b.when(wish, |b| set(b, ballot, 1));
        b.barrier();
        let (outcome, zero) = (b.load_through(first_word(ballot), 1)[0], b.zero(Scalar::U32));
        b.ne(outcome, zero)
    }

    /// Appends code that runs if `condition` holds, and leaves the flag as it is.
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let (flag, pending) = (self.flag, self.pending.clone());
        self.b().begin_if(condition);
        then(self);
        self.b().end_if(&[]);
        (self.flag, self.pending) = (flag, pending);
    }

    fn clear(&mut self) {
        self.pending.clear();
        self.flag = self.b().zero(Scalar::U32);
    }

    /// The flag, with the pending checks counted.
    fn settle(&mut self) -> Value {
        if self.pending.is_empty() {
            return self.flag;
        }
        let b = &mut self.copier.builder;
        let zero = b.zero(Scalar::U32);
        let first_failed = self.pending.drain(..).rfold(zero, |later, (holds, number)| {
            let number = b.constant(number);
            b.select(holds, later, number)
        });
        let was_clear = b.eq(self.flag, zero);
        self.flag = b.select(was_clear, first_failed, self.flag);
        self.flag
    }

    fn has_failed(&mut self) -> Value {
        let b = &mut self.copier.builder;
        let zero = b.zero(Scalar::U32);
        let is_clear = b.eq(self.flag, zero);
        let all_hold = (self.pending.iter()).fold(is_clear, |all, &(holds, _)| b.and(all, holds));
        b.not(all_hold)
    }

    fn report_failure(&mut self) {
        let has_failed = self.has_failed();
        self.when(has_failed, Self::write_report);
    }

    fn write_report(&mut self) {
        let (flag, report) = (self.settle(), self.report);
        write_report(self.b(), report, flag);
    }
}

fn is_reported(b: &mut Builder, report: Report) -> Value {
    let (number, zero) = (b.load_through(report.number_word(), 1)[0], b.zero(Scalar::U32));
    b.ne(number, zero)
}

/// Threads of one launch may overwrite each other's reports, but not that of an earlier launch.
fn write_report(b: &mut Builder, report: Report, flag: Value) {
    let is_reported = is_reported(b, report);
    let is_free = b.not(is_reported);
    b.when(is_free, |b| {
        let first = b.load_through(first_word(report.first_number), 1)[0];
        let before_first = b.binary_with(BinaryOp::Sub, first, 1);
        let number = Values::from_elem(b.add(before_first, flag), 1);
        b.emit(Op::Store(report.number_word(), number), &[]);
    });
}
