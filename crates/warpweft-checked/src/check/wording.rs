//! Words each kind of finding.

use warpweft_backend::FindingKind;
use warpweft_ir::{Constant, Op, Space, Span, Term, Value};

use super::bounds::name_of_byte;
use super::order::Order;
use super::races::Stamp;
use super::{Event, Findings, Miss, Sweep, Thread, Verb};

const USED: &str = "its value is used here";

impl Findings<'_> {
    /// A lane of a sweep, at an offset, races with an earlier access.
    #[cold]
    pub fn race(&mut self, order: &Order, space: Space, access: (&Sweep<'_>, usize, usize), earlier: Stamp) {
        let (context, (sweep, lane, offset)) = (self.context, access);
        let spans = [sweep.span, context.code.sites[usize::from(earlier.site())]];
        self.report(FindingKind::DataRace, sweep.resource, spans, || {
            let (thread, other) = (sweep.thread(lane), order.thread_of(earlier));
            let actors = [(thread, sweep.verb), (other, earlier.verb())];
            let [actor, second] =
                actors.map(|(thread, verb)| format!("{} {}", context.describe(thread), verb.text()));
            let place = name_of_byte(context, sweep.resource, offset, sweep.array.copied());
            let why = match space {
                _ if other.group != thread.group => "and no barrier can order two groups",
                _ if !order.has_met_since(earlier) => "with no barrier between them",
                Space::Shared => "and the barrier between them does not order shared memory",
                Space::Buffers => "and the barrier between them does not order buffers",
                Space::Textures => "and the barrier between them does not order textures",
            };
            let note = |(thread, verb): (Thread, Verb)| match verb {
                Verb::Rewrite => format!(
                    "{} writes a part of its vector here, for which Metal may write back the whole",
                    context.describe(thread)
                ),
                _ => format!("{} {} it here", context.describe(thread), verb.text()),
            };
            (
                format!("{actor} {place} and {second} it, {why}"),
                actors.map(note),
            )
        });
    }

    /// `used` is where the value of a read is used.
    pub fn bad_access(&mut self, event: &Event, miss: &Miss, used: Option<Span>) {
        let (context, spans) = (self.context, [event.span, used.unwrap_or(Span::NONE)]);
        self.report(miss.kind(), event.resource, spans, || {
            let outcome = match (miss, event.verb) {
                (Miss::Misaligned { .. }, _) => "this address is rounded down",
                (_, Verb::Read) => "this read gives zero",
                _ => "this write is dropped",
            };
            (miss.describe(context, event), [outcome.into(), USED.into()])
        });
    }

    pub fn unwritten(&mut self, read: &Event, offset: usize, array: Option<Term>, used: Span) {
        let context = self.context;
        self.report(
            FindingKind::UninitialisedRead,
            read.resource,
            [read.span, used],
            || {
                let (thread, place) = (
                    context.describe(read.thread),
                    name_of_byte(context, read.resource, offset, array),
                );
                let message = format!(
                    "{thread} {} {place}, which no thread of its group has written",
                    read.verb.text()
                );
                (message, ["read here".into(), USED.into()])
            },
        );
    }

    /// `user` uses what was read from a variable.
    pub fn unset(&mut self, read: &Event, user: Thread, used: Span) {
        let context = self.context;
        // Each call of a function has variables of its own, which are one to the reader.
        self.report(FindingKind::UninitialisedRead, None, [read.span, used], || {
            let name = read
                .resource
                .map_or("", |id| &context.code.kernel.resource(id).name);
            let message = format!(
                "{} uses a value of `{name}` that was never set",
                context.describe(user)
            );
            (message, ["read here".into(), USED.into()])
        });
    }

    /// One thread waits at a barrier, and another has parted from it at a branch or a loop.
    pub fn divergent_barrier(
        &mut self,
        (waiting, barrier): (Thread, Span),
        (absent, parting): (Thread, Span),
    ) {
        let context = self.context;
        self.report(FindingKind::DivergentBarrier, None, [barrier, parting], || {
            let [waiting, absent] = [waiting, absent].map(|thread| context.describe(thread));
            let message = format!("{waiting} waits at a barrier that {absent} of its group passes by");
            (
                message,
                [
                    "the barrier".into(),
                    "the threads of the group take different paths here".into(),
                ],
            )
        });
    }

    pub fn partial_product(&mut self, thread: Thread, lanes: u32, span: Span) {
        let context = self.context;
        self.report(FindingKind::DivergentBarrier, None, [span, Span::NONE], || {
            let thread = context.describe(thread);
            let message =
                format!("{thread} multiplies matrices with only {lanes} of the 32 threads that hold them");
            (
                message,
                ["the whole subgroup must come here".into(), String::new()],
            )
        });
    }

    pub fn out_of_steps(&mut self, thread: Thread, span: Span) {
        let context = self.context;
        self.report(FindingKind::StepBudget, None, [span, Span::NONE], || {
            let (thread, budget) = (context.describe(thread), context.code.options.step_budget);
            let message =
                format!("{thread} is still looping after {budget} iterations, so the launch was stopped");
            (message, ["this loop may never end".into(), String::new()])
        });
    }

    /// Reports the launch's first operation that makes a NaN from operands that are none.
    pub fn computed(
        &mut self,
        thread: Thread,
        span: Span,
        op: &Op,
        result: Value,
        bits: &dyn Fn(Value) -> u64,
    ) {
        let context = self.context;
        let constant = |value| Constant {
            ty: context.code.kernel.type_of(value),
            bits: bits(value),
        };
        let is_nan = |constant: &Constant| constant.ty.is_float() && constant.as_f64().is_nan();
        if self.has_seen_nan || !is_nan(&constant(result)) {
            return;
        }
        let name = match op {
            Op::Unary(op, _) => format!("{op:?}"),
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Math(function, _) => format!("{function:?}"),
            Op::Fma(..) => "fma".into(),
            _ => return,
        };
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(constant(operand)));
        if operands.iter().any(is_nan) {
            return;
        }
        self.has_seen_nan = self.report(FindingKind::Nan, None, [span, Span::NONE], || {
            let operands = operands
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(", ");
            let message = format!(
                "{} computes {}({operands})",
                context.describe(thread),
                name.to_lowercase()
            );
            (
                message,
                ["the launch's first NaN is made here".into(), String::new()],
            )
        });
    }
}
