//! Walks a kernel's body, and writes its steps.

use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_ir::{Block, Exit, Instruction, Kernel, Label, Note, Op, ResourceId, Spaces, Span, Value};

use super::needed;
use super::steps::{Action, Barrier, Computation, Leaf, Moves, Site, Step};
use super::variables::Variable;
use crate::Options;
use crate::run::row_function;

#[derive(Default)]
pub struct Decoded {
    pub steps: Vec<Step>,
    pub sites: Vec<Span>,
    /// The cells that some path reads before it has set them, or may for all that is known.
    pub lasting_cells: FxHashSet<Value>,
}

pub struct Decoder<'a> {
    tables: &'a mut Kernel,
    variables: &'a FxHashMap<ResourceId, Variable>,
    options: Options,
    is_needed: Vec<bool>,
    decoded: Decoded,
    labels: FxHashMap<Label, Destination<'a>>,
    sites: FxHashMap<Span, Site>,
    /// The open blocks, each as the position at which it starts.
    blocks: Vec<usize>,
    /// For each cell, the block that first sets it, as an index into `blocks` and what was there.
    homes: FxHashMap<Value, (usize, usize)>,
    /// What a note has said of the next barrier or fence.
    orders: Option<Spaces>,
}

/// Where a break goes.
#[derive(Clone, Copy)]
struct Destination<'a> {
    depth: usize,
    results: &'a [Value],
    /// Whether this is a scope with nothing after it, as an inlined entry point is. To break is to return.
    ends_kernel: bool,
}

fn moves(to: &[Value], from: &[Value]) -> Moves {
    to.iter().copied().zip(from.iter().copied()).collect()
}

impl<'a> Decoder<'a> {
    pub fn run(
        kernel: &'a Kernel,
        tables: &'a mut Kernel,
        variables: &'a FxHashMap<ResourceId, Variable>,
        options: Options,
    ) -> Decoded {
        let mut decoder = Self {
            tables,
            variables,
            options,
            is_needed: needed::values(kernel),
            decoded: Decoded::default(),
            labels: FxHashMap::default(),
            sites: FxHashMap::default(),
            blocks: Vec::new(),
            homes: FxHashMap::default(),
            orders: None,
        };
        decoder.site(Span::NONE);
        decoder.block(&kernel.body, true, |_| Action::Finish);
        decoder.decoded
    }

    fn push(&mut self, action: Action, span: Span) -> usize {
        self.decoded.steps.push(Step { action, span });
        self.position() - 1
    }

    fn position(&self) -> usize {
        self.decoded.steps.len()
    }

    /// Once the numbers have run out, an access has no place in the source.
    fn site(&mut self, span: Span) -> Site {
        *self.sites.entry(span).or_insert_with(|| {
            self.decoded.sites.push(span);
            Site::try_from(self.decoded.sites.len() - 1).unwrap_or(0)
        })
    }

    /// `is_last` says that the kernel ends when the block yields.
    fn block(&mut self, block: &'a Block, is_last: bool, on_yield: impl FnOnce(&[Value]) -> Action) {
        self.blocks.push(self.position());
        for (index, instruction) in block.instructions.iter().enumerate() {
            let ends_block = index + 1 == block.instructions.len() && block.yields();
            if instruction.op.is_region() {
                self.region(instruction, is_last && ends_block);
            } else {
                self.leaf(instruction);
            }
        }
        self.blocks.pop();
        let action = match &block.exit {
            Exit::Yield(values) => on_yield(values),
            Exit::Break(label, values) if !self.labels[label].ends_kernel => {
                let Destination { depth, results, .. } = self.labels[label];
                Action::Leave {
                    moves: moves(results, values),
                    depth,
                }
            }
            Exit::Break(..) | Exit::Return => Action::Return,
        };
        self.push(action, Span::NONE);
    }

    fn leaf(&mut self, instruction @ Instruction { op, results, span }: &Instruction) {
        if let Some(variable) = op.resource().and_then(|id| self.variables.get(&id)) {
            return self.variable(variable, instruction);
        }
        let action = match op {
            Op::Note(note) => match **note {
                Note::Orders(spaces) => return self.orders = Some(spaces),
                Note::Names(..) if self.options.trace.is_none() => return,
                Note::Unset(_) | Note::Rewrites { .. } | Note::Needed(_) if !self.options.checks => return,
                Note::Unset(variable) if let Some(Variable { cells, .. }) = self.variables.get(&variable) => {
                    let cells: Box<[Value]> = cells.values().copied().collect();
                    cells.iter().for_each(|&cell| self.touch(cell, false));
                    Action::Unset { variable, cells }
                }
                _ => self.general(instruction),
            },
            Op::Barrier => {
                let fence = self
                    .decoded
                    .steps
                    .pop_if(|step| matches!(step.action, Action::Fence(_)));
                let fences = match fence.map(|step| step.action) {
                    Some(Action::Fence(spaces)) => spaces,
                    _ => Spaces::NONE,
                };
                let orders = self.take_orders() | fences;
                Action::Barrier(Barrier { orders, fences })
            }
            Op::SubgroupBarrier => Action::SubgroupBarrier(self.take_orders()),
            Op::Fence => Action::Fence(self.take_orders()),
            _ if op.is_arithmetic() => {
                let operands = op.operands();
                Action::Compute(Computation {
                    op: Box::new(op.clone()),
                    function: row_function(self.tables, op, results[0]),
                    operands: std::array::from_fn(|index| operands[index.min(operands.len() - 1)]),
                    result: results[0],
                })
            }
            _ => self.general(instruction),
        };
        self.push(action, *span);
    }

    fn take_orders(&mut self) -> Spaces {
        self.orders.take().unwrap_or(Spaces::ALL)
    }

    fn general(&mut self, Instruction { op, results, span }: &Instruction) -> Action {
        let is_private = op
            .resource()
            .is_some_and(|id| self.tables.resource(id).is_private());
        Action::Leaf(Box::new(Leaf {
            op: op.clone(),
            results: results.clone(),
            site: self.site(if is_private || op.is_pure() {
                Span::NONE
            } else {
                *span
            }),
            is_blind: results.iter().all(|result| !self.is_needed[result.index()]),
        }))
    }

    fn variable(&mut self, variable: &Variable, instruction: &Instruction) {
        let start = instruction.op.access().map_or(0, |access| access.address.offset);
        let is_store = matches!(instruction.op, Op::Store(..));
        let cells = variable.cells.range(start as u32..);
        for (&value, (_, &cell)) in instruction.moved().iter().zip(cells) {
            self.touch(cell, is_store);
            let action = match is_store {
                true => Action::Set { cell, value },
                false => Action::Get {
                    result: value,
                    cell,
                    may_be_unset: variable.may_be_unset,
                },
            };
            self.push(action, instruction.span);
        }
    }

    /// A cell needs no register outside the block that first sets it, if nothing there touches it.
    fn touch(&mut self, cell: Value, is_store: bool) {
        let depth = self.blocks.len() - 1;
        match self.homes.get(&cell) {
            Some(&(depth, start)) if self.blocks.get(depth) == Some(&start) => {}
            None if is_store => _ = self.homes.insert(cell, (depth, self.blocks[depth])),
            _ => _ = self.decoded.lasting_cells.insert(cell),
        }
    }

    fn region(&mut self, Instruction { op, results, span }: &'a Instruction, is_last: bool) {
        let depth = self.blocks.len() - 1;
        let leave = |values: &[Value]| Action::Leave {
            moves: moves(results, values),
            depth,
        };
        if let Some(label) = op.label() {
            let destination = Destination {
                depth,
                results,
                ends_kernel: is_last && matches!(op, Op::Scope { .. }),
            };
            self.labels.insert(label, destination);
        }
        // The region's first step is filled in once its end is known.
        let start = self.push(Action::End, *span);
        self.decoded.steps[start].action = match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                // Lanes that return in the other branch have to do so before these reach their barrier.
                let first = !then.ops().any(Op::holds_barrier);
                let blocks = if first {
                    [then, otherwise]
                } else {
                    [otherwise, then]
                };
                self.block(blocks[0], is_last, leave);
                let second = self.push(Action::End, *span);
                self.block(blocks[1], is_last, leave);
                self.decoded.steps[second].action = Action::Else { end: self.position() };
                Action::If {
                    condition: *condition,
                    first,
                    second,
                }
            }
            Op::Loop {
                parameters,
                initial,
                body,
                ..
            } => {
                let moves_back = self.moves_back(parameters, body);
                self.block(body, false, |_| Action::Repeat {
                    moves: moves_back,
                    start: start + 1,
                });
                Action::Enter {
                    moves: moves(parameters, initial),
                    end: self.position(),
                }
            }
            Op::Scope { body, .. } => {
                self.block(body, is_last, leave);
                Action::Enter {
                    moves: Moves::default(),
                    end: self.position(),
                }
            }
            _ => unreachable!("only regions get here"),
        };
        self.push(Action::End, *span);
    }

    /// The moves that start a loop's next iteration. It may swap its parameters, which then go by way of copies.
    fn moves_back(&mut self, parameters: &[Value], body: &Block) -> Moves {
        let (mut saves, mut moves) = (Vec::new(), Vec::new());
        for (&parameter, &next) in parameters.iter().zip(body.exit.values()) {
            // One that stays as it is still moves, so that it keeps its register to the end of the loop.
            if next == parameter || !parameters.contains(&next) {
                moves.push((parameter, next));
            } else {
                let copy = self.tables.new_value(self.tables.type_of(next));
                saves.push((copy, next));
                moves.push((parameter, copy));
            }
        }
        saves.into_iter().chain(moves).collect()
    }
}
