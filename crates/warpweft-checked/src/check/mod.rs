//! Watches a launch, and words what it finds.

mod bounds;
mod budget;
mod races;

use rustc_hash::FxHashMap;
use warpweft_backend::{Error, Finding, FindingKind};
use warpweft_ir::{Constant, Op, ResourceId, ResourceKind, Span, Term, Value};

pub use self::bounds::Miss;
use self::races::{Clock, Shadow, Stamp, Trouble};
use crate::run::Context;

/// A thread, as its group's place in the launch's order and its local index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    pub group: u32,
    pub local: u16,
}

/// What an operation does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Read,
    Write,
    Update,
}

impl Verb {
    fn text(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Update => "atomically updates",
        }
    }
}

/// One thread's run of an operation on memory.
pub struct Event {
    pub thread: Thread,
    pub span: Span,
    pub verb: Verb,
    pub resource: Option<ResourceId>,
}

/// The bytes that an event has reached, counted from the start of their memory.
pub struct Touch {
    pub offset: usize,
    pub size: usize,
    pub is_atomic: bool,
    /// Whether the bytes now differ from what they were.
    pub changed: bool,
    /// How the access indexes its outermost array.
    pub array: Option<Term>,
}

/// The source lines of a finding's places. Findings are grouped by these, by kind and by resource.
type Lines = [Option<(std::sync::Arc<str>, u32)>; 2];

pub struct Checker<'a> {
    context: &'a Context<'a>,
    clock: Clock,
    /// One for each memory of the launch, then one for shared memory.
    shadows: Vec<Shadow>,
    /// For each resource, its shadow, unless nothing can go wrong between threads there.
    watched: Vec<Option<usize>>,
    findings: Vec<Finding>,
    /// Which finding counts what happens at these spans. There is none past the cap.
    by_spans: FxHashMap<(FindingKind, Option<ResourceId>, [Span; 2]), Option<usize>>,
    by_lines: FxHashMap<(FindingKind, Option<ResourceId>, Lines), usize>,
    has_seen_nan: bool,
    /// Why the checks could not go on.
    failure: Option<Error>,
}

impl<'a> Checker<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let (code, shared) = (context.code, context.memories.len());
        let mut granules = vec![16; shared + 1];
        let mut is_written = vec![false; shared];
        is_written.push(true);
        let log = code.kernel.log.as_ref().map(|log| log.buffer.index());
        let mut watched = Vec::new();
        for (index, resource) in code.kernel.resources.iter().enumerate() {
            let usage = code.resources[ResourceId(index as u32)];
            let slot = resource
                .slot()
                .filter(|_| log != Some(index))
                .map(|slot| slot as usize);
            let memory = match resource.kind {
                ResourceKind::Shared { .. } => Some(shared),
                _ => slot.map(|slot| context.bindings[slot].memory),
            };
            if let Some(memory) = memory {
                let format = slot.and_then(|slot| code.specialisation.slots.get(slot)?.format);
                let smallest: u64 =
                    1 << (usage.scalar_sizes | format.map_or(16, |format| format.size())).trailing_zeros();
                let shift = slot.map_or(0, |slot| context.bindings[slot].extent.shift);
                granules[memory] = granules[memory].min(1 << (smallest | shift).trailing_zeros());
                is_written[memory] |= usage.is_written;
            }
            watched.push(memory);
        }
        Self {
            context,
            clock: Clock::new(code.kernel.group_threads(), code.options.subgroup_size),
            shadows: (granules.iter().enumerate())
                .map(|(memory, &granule)| Shadow::new(granule, memory == shared))
                .collect(),
            watched: watched
                .into_iter()
                .map(|memory| memory.filter(|&memory| is_written[memory]))
                .collect(),
            findings: Vec::new(),
            by_spans: FxHashMap::default(),
            by_lines: FxHashMap::default(),
            has_seen_nan: false,
            failure: None,
        }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// Why the checks could not go on, which ends the launch.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    pub fn begin_group(&mut self) {
        self.clock.begin_group();
        self.shadows.iter_mut().for_each(Shadow::begin_group);
    }

    pub fn pass_barrier(&mut self) {
        self.clock.pass_barrier();
    }

    /// The threads with these local indices meet at a subgroup barrier.
    pub fn pass_subgroup_barrier(&mut self, threads: impl Iterator<Item = usize>) {
        self.clock.pass_subgroup_barrier(threads);
    }

    #[inline]
    pub fn touched(&mut self, event: &Event, touch: Touch) {
        let Some(resource) = event.resource else { return };
        let Some(shadow) = self.watched[resource.index()] else {
            return;
        };
        let slot = self.context.code.kernel.resource(resource).slot();
        let shift = slot.map_or(0, |slot| self.context.bindings[slot as usize].extent.shift);
        let in_shadow = Touch {
            offset: touch.offset + shift as usize,
            ..touch
        };
        match self.shadows[shadow].record(&self.clock, event, &in_shadow) {
            Ok(None) => {}
            Ok(Some(trouble)) => self.report_trouble(event, resource, &touch, trouble),
            Err(error) => {
                // The rest of the group still needs a little memory to run.
                self.shadows.clear();
                self.watched.fill(None);
                self.failure = Some(error);
            }
        }
    }

    fn report_trouble(&mut self, event: &Event, resource: ResourceId, touch: &Touch, trouble: Trouble) {
        let context = self.context;
        let place = || bounds::name_of_byte(context, resource, touch);
        let actor = || format!("{} {}", context.describe(event.thread), event.verb.text());
        match trouble {
            Trouble::Uninitialised => self.report(
                FindingKind::UninitialisedRead,
                event.resource,
                [event.span, Span::NONE],
                || {
                    let message = format!(
                        "{} {}, which no thread of its group has written",
                        actor(),
                        place()
                    );
                    (message, ["read here".into(), String::new()])
                },
            ),
            Trouble::Race(Stamp {
                thread, span, verb, ..
            }) => {
                self.report(FindingKind::DataRace, event.resource, [event.span, span], || {
                    let other = format!("{} {}", context.describe(thread), verb.text());
                    let why = if thread.group == event.thread.group {
                        "with no barrier between them"
                    } else {
                        "and no barrier can order two groups"
                    };
                    let message = format!("{} {} and {other} it, {why}", actor(), place());
                    (
                        message,
                        [format!("{} it here", actor()), format!("{other} it here")],
                    )
                });
            }
        }
    }

    pub fn out_of_bounds(&mut self, event: &Event, miss: &Miss) {
        let context = self.context;
        self.report(
            FindingKind::OutOfBounds,
            event.resource,
            [event.span, Span::NONE],
            || {
                let outcome = if event.verb == Verb::Read {
                    "this read gives zero"
                } else {
                    "this write is dropped"
                };
                (miss.describe(context, event), [outcome.into(), String::new()])
            },
        );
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
        self.has_seen_nan = true;
        self.report(FindingKind::Nan, None, [span, Span::NONE], || {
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

    /// Counts a finding. Only the first of its group is worded: a message, and a note for each span.
    fn report(
        &mut self,
        kind: FindingKind,
        resource: Option<ResourceId>,
        spans: [Span; 2],
        word: impl FnOnce() -> (String, [String; 2]),
    ) {
        let code = self.context.code;
        let index = *self.by_spans.entry((kind, resource, spans)).or_insert_with(|| {
            let places = spans.map(|span| code.kernel.place(span));
            let mut lines = places.map(|place| place.map(|place| (place.file.clone(), place.line)));
            lines.sort();
            let key = (kind, resource, lines);
            if let Some(&index) = self.by_lines.get(&key) {
                return Some(index);
            }
            // A stopped launch always says why.
            if self.findings.len() >= code.options.max_findings.max(1) && kind != FindingKind::StepBudget {
                return None;
            }
            let (message, notes) = word();
            let places = places
                .into_iter()
                .zip(notes)
                .filter_map(|(place, note)| Some((place?.clone(), note)));
            self.findings.push(Finding {
                kind,
                message,
                places: places.collect(),
                count: 0,
            });
            self.by_lines.insert(key, self.findings.len() - 1);
            Some(self.findings.len() - 1)
        });
        if let Some(index) = index {
            self.findings[index].count += 1;
        }
    }
}
