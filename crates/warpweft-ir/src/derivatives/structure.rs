//! Takes the jumps out of a kernel, so that it can be read backwards.
//!
//! No scope or return is left, and a loop has one break: its last instruction, or the test that it opens with. A block
//! that used to leave yields a *code* that says where to, and the code after it runs only if that is zero. Every value
//! keeps its name.

use crate::analysis::ExitTest;
use crate::{
    Block, Builder, CompareOp, Constant, Exit, Instruction, Kernel, Label, Op, Scalar, Span, Value, Values,
};

pub(super) fn remove_jumps(kernel: &mut Kernel) {
    let body = std::mem::take(&mut kernel.body);
    let mut structurer = Structurer {
        kernel,
        results: Default::default(),
    };
    let outcome = Outcome {
        yields: Vec::new(),
        targets: vec![None],
    };
    let mut body = structurer.block(body, &outcome);
    body.exit = Exit::default();
    kernel.body = body;
}

/// The parts of a loop that has no jumps.
pub(super) struct Plain<'a> {
    pub label: Label,
    pub parameters: &'a [Value],
    pub initial: &'a [Value],
    pub body: &'a [Instruction],
    /// Where in the body the test is, unless it follows it. The code before it is then pure, and gives none of `last`.
    pub opening_test: Option<usize>,
    /// Whether the loop goes on, with `next`. If not, `last` are the results.
    pub goes_on: Value,
    pub next: &'a [Value],
    pub last: &'a [Value],
}

impl<'a> Plain<'a> {
    pub fn of(op: &'a Op) -> Option<Self> {
        let Op::Loop {
            label,
            parameters,
            initial,
            body,
        } = op
        else {
            return None;
        };
        let mut numbered = body.ops().enumerate();
        let (position, condition, otherwise) = numbered.find_map(|(position, op)| match op {
            Op::If {
                condition, otherwise, ..
            } if !otherwise.yields() => Some((position, condition, otherwise)),
            _ => None,
        })?;
        let opening_test = (position + 1 < body.instructions.len()).then_some(position);
        Some(Self {
            label: *label,
            parameters,
            initial,
            body: &body.instructions[..opening_test.map_or(position, |_| body.instructions.len())],
            opening_test,
            goes_on: *condition,
            next: body.exit.values(),
            last: otherwise.exit.values(),
        })
    }
}

/// Where a jump goes: to a label, or out of the kernel.
type Target = Option<Label>;

/// What a block yields: a code if there are targets, its own values, and the values for each target.
struct Outcome {
    yields: Vec<Scalar>,
    targets: Vec<Target>,
}

/// An [`Outcome`]'s values, taken apart.
struct Parts {
    code: Value,
    yields: Values,
    jumps: Vec<(Target, Values)>,
}

struct Structurer<'a> {
    kernel: &'a mut Kernel,
    results: rustc_hash::FxHashMap<Label, Vec<Scalar>>,
}

fn target_of(exit: &Exit) -> Option<Target> {
    match exit {
        Exit::Yield(_) => None,
        Exit::Break(label, _) => Some(Some(*label)),
        Exit::Return => Some(None),
    }
}

/// Where the jumps that leave a region go.
fn escapes(op: &Op) -> Vec<Target> {
    let (mut inner, mut targets) = (Vec::from_iter(op.label()), Vec::new());
    for block in op.blocks() {
        block.walk(&mut |instruction| inner.extend(instruction.op.label()));
        block.walk_exits(&mut |exit| targets.extend(target_of(exit)));
    }
    targets.retain(|target| target.is_none_or(|label| !inner.contains(&label)));
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// The test that a loop opens with, if that is its only way out and gives nothing that the iteration has computed.
pub(super) fn only_exit(label: Label, body: &Block) -> Option<ExitTest<'_>> {
    let test = ExitTest::opening(&body.instructions, usize::MAX)?;
    let is_computed = |value| test.before.iter().any(|it| it.results.contains(value));
    let is_plain = test.leaving.instructions.is_empty()
        && matches!(&test.leaving.exit, Exit::Break(own, last) if *own == label && !last.iter().any(is_computed));
    let stays = body.yields() && test.after.iter().all(|it| escapes(&it.op).is_empty());
    (is_plain && stays && !test.after.is_empty()).then_some(test)
}

fn copies(results: &[Value], values: &[Value]) -> Vec<Instruction> {
    let pairs = results.iter().zip(values);
    pairs
        .map(|(&result, &value)| Instruction::copy(result, value))
        .collect()
}

impl Structurer<'_> {
    fn code(&mut self, target: Option<Target>) -> Value {
        let code = target.map_or(0, |target| target.map_or(1, |label| label.0 + 2));
        self.kernel.constant(code.into())
    }

    fn types(&self, values: &[Value]) -> Vec<Scalar> {
        values.iter().map(|&value| self.kernel.type_of(value)).collect()
    }

    fn carried_by(&self, target: Target) -> Vec<Scalar> {
        target.map_or(Vec::new(), |label| self.results[&label].clone())
    }

    fn zeros(&mut self, types: &[Scalar]) -> Values {
        types
            .iter()
            .map(|&ty| self.kernel.constant(Constant::from_bits(ty, 0)))
            .collect()
    }

    /// Zeros stand for the parts that are missing.
    fn join(&mut self, outcome: &Outcome, parts: &Parts) -> Values {
        let mut values = Values::from_iter((!outcome.targets.is_empty()).then_some(parts.code));
        match parts.yields.is_empty() {
            true => values.extend(self.zeros(&outcome.yields)),
            false => values.extend(parts.yields.iter().copied()),
        }
        for &target in &outcome.targets {
            match parts.jumps.iter().find(|(own, _)| *own == target) {
                Some((_, carried)) => values.extend(carried.iter().copied()),
                None => values.extend(self.zeros(&self.carried_by(target))),
            }
        }
        values
    }

    fn split(&mut self, outcome: &Outcome, values: &[Value]) -> Parts {
        let mut values = values.iter().copied();
        let code = (!outcome.targets.is_empty()).then(|| values.next()).flatten();
        let yields = values.by_ref().take(outcome.yields.len()).collect();
        let jump = |&target: &Target| {
            (
                target,
                values.by_ref().take(self.carried_by(target).len()).collect(),
            )
        };
        let jumps = outcome.targets.iter().map(jump).collect();
        Parts {
            code: code.unwrap_or_else(|| self.code(None)),
            yields,
            jumps,
        }
    }

    /// Appends a region that gives values like `like`.
    fn append(&mut self, block: &mut Block, op: Op, like: &[Value], span: Span) -> Values {
        let results = self.kernel.new_values_like(like);
        block.instructions.push(Instruction {
            op,
            results: results.clone(),
            span,
        });
        results
    }

    /// Appends a branch that gives what its sides yield.
    fn append_if(
        &mut self,
        block: &mut Block,
        condition: Value,
        [then, otherwise]: [Block; 2],
        span: Span,
    ) -> Values {
        let like = Values::from(then.exit.values());
        let branch = Op::If {
            condition,
            then,
            otherwise,
        };
        self.append(block, branch, &like, span)
    }

    fn is_code(&mut self, block: &mut Block, code: Value, target: Option<Target>) -> Value {
        let wanted = self.code(target);
        Builder::append(self.kernel, block, |b| b.compare(CompareOp::Eq, code, wanted))
    }

    fn block(&mut self, source: Block, outcome: &Outcome) -> Block {
        let mut block = Block::default();
        let mut instructions = source.instructions.into_iter();
        while let Some(Instruction { op, results, span }) = instructions.next() {
            if !op.is_region() {
                block.instructions.push(Instruction { op, results, span });
                continue;
            }
            let targets = escapes(&op);
            if targets.is_empty() {
                self.region(&mut block, Instruction { op, results, span }, targets);
                continue;
            }
            let rest = Block {
                instructions: instructions.collect(),
                exit: source.exit,
            };
            let (condition, then, otherwise) = match op {
                // If one side always leaves, the rest belongs to the other, and no code has to be tested.
                Op::If {
                    condition,
                    then,
                    otherwise,
                } if !then.yields() || !otherwise.yields() => {
                    let mut rest = Some(rest);
                    let [then, otherwise] = [then, otherwise].map(|mut side| {
                        if let Some(rest) = rest.take_if(|_| side.yields()) {
                            side.instructions.extend(copies(&results, side.exit.values()));
                            side.instructions.extend(rest.instructions);
                            side.exit = rest.exit;
                        }
                        self.block(side, outcome)
                    });
                    (condition, then, otherwise)
                }
                op => {
                    let mut parts = self.region(&mut block, Instruction { op, results, span }, targets);
                    parts.yields.clear();
                    let leaving = Block::ending(Exit::Yield(self.join(outcome, &parts)));
                    (
                        self.is_code(&mut block, parts.code, None),
                        self.block(rest, outcome),
                        leaving,
                    )
                }
            };
            block.exit = Exit::Yield(self.append_if(&mut block, condition, [then, otherwise], span));
            return block;
        }
        let (target, values) = (target_of(&source.exit), Values::from(source.exit.values()));
        let parts = Parts {
            code: self.code(target),
            yields: if target.is_none() {
                values.clone()
            } else {
                Values::new()
            },
            jumps: Vec::from_iter(target.map(|target| (target, values))),
        };
        block.exit = Exit::Yield(self.join(outcome, &parts));
        block
    }

    /// Appends a region whose jumps out go to `targets`.
    fn region(
        &mut self,
        block: &mut Block,
        Instruction { op, results, span }: Instruction,
        targets: Vec<Target>,
    ) -> Parts {
        let outcome = Outcome {
            yields: self.types(&results),
            targets,
        };
        self.results
            .extend(op.label().map(|label| (label, outcome.yields.clone())));
        let parts = match op {
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } if only_exit(label, &body).is_some() => {
                let repeated = Op::Loop {
                    label,
                    body: self.tested_first(label, body, self.types(&parameters), span),
                    parameters,
                    initial,
                };
                let values = self.append(block, repeated, &results, span);
                self.split(&outcome, &values)
            }
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let (then, otherwise) = (self.block(then, &outcome), self.block(otherwise, &outcome));
                let values = self.append_if(block, condition, [then, otherwise], span);
                self.split(&outcome, &values)
            }
            Op::Scope { label, body } => {
                let (inner, mut parts) = self.body(label, body, outcome.yields.clone(), &outcome);
                block.instructions.extend(inner.instructions);
                let (is_own, (_, broken)) = (
                    self.is_code(block, parts.code, Some(Some(label))),
                    parts.jumps.remove(0),
                );
                Builder::append(self.kernel, block, |b| {
                    for (yielded, broken) in parts.yields.iter_mut().zip(broken) {
                        *yielded = b.select(is_own, broken, *yielded);
                    }
                });
                self.arrive(block, label, parts)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let (mut body, mut parts) = self.body(label, body, self.types(&parameters), &outcome);
                let next = std::mem::replace(&mut parts.yields, parts.jumps.remove(0).1);
                let last = self.join(&outcome, &parts);
                let test = Op::If {
                    condition: self.is_code(&mut body, parts.code, None),
                    then: Block::default(),
                    otherwise: Block::ending(Exit::Break(label, last.clone())),
                };
                self.append(&mut body, test, &[], span);
                body.exit = Exit::Yield(next);
                let values = self.append(
                    block,
                    Op::Loop {
                        label,
                        parameters,
                        initial,
                        body,
                    },
                    &last,
                    span,
                );
                let parts = self.split(&outcome, &values);
                self.arrive(block, label, parts)
            }
            _ => unreachable!("only regions come here"),
        };
        block.instructions.extend(copies(&results, &parts.yields));
        parts
    }

    /// The body of a loop that has an [`only_exit`].
    fn tested_first(&mut self, label: Label, mut body: Block, yields: Vec<Scalar>, span: Span) -> Block {
        let test = only_exit(label, &body).expect("the caller has found it");
        let (position, condition, stays_if) = (test.before.len(), test.condition, test.stays_if);
        let otherwise = test.leaving.clone();
        let rest = Block {
            instructions: body.instructions.split_off(position + 1),
            exit: std::mem::take(&mut body.exit),
        };
        body.instructions.pop();
        let test = Op::If {
            condition: Builder::append(self.kernel, &mut body, |b| {
                if stays_if { condition } else { b.not(condition) }
            }),
            then: Block::default(),
            otherwise,
        };
        self.append(&mut body, test, &[], span);
        let targets = Vec::new();
        let rest = self.block(rest, &Outcome { yields, targets });
        body.instructions.extend(rest.instructions);
        body.exit = rest.exit;
        body
    }

    /// The body of a loop or scope, whose first jump is the one to its own label.
    fn body(&mut self, label: Label, body: Block, yields: Vec<Scalar>, outer: &Outcome) -> (Block, Parts) {
        let targets = [Some(label)]
            .into_iter()
            .chain(outer.targets.iter().copied())
            .collect();
        let outcome = Outcome { yields, targets };
        let body = self.block(body, &outcome);
        let parts = self.split(&outcome, body.exit.values());
        (body, parts)
    }

    /// Ends a jump to `label`.
    fn arrive(&mut self, block: &mut Block, label: Label, mut parts: Parts) -> Parts {
        let (is_own, zero) = (
            self.is_code(block, parts.code, Some(Some(label))),
            self.code(None),
        );
        parts.code = Builder::append(self.kernel, block, |b| b.select(is_own, zero, parts.code));
        parts
    }
}
