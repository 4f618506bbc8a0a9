//! Checks that a kernel keeps the IR's rules, so that passes and devices can rely on them.

use crate::{
    Access, AtomicOp, BinaryOp, Block, Bounds, Error, Exit, Instruction, Kernel, Label, MatrixOp, Note, Op,
    ResourceKind, Scalar, SubgroupOp, Target, TextureAction, TextureOp, UnaryOp, Value,
};

/// Checks scopes, types and exits.
pub fn verify(kernel: &Kernel) -> Result<(), Error> {
    let states = vec![State::Undefined; kernel.value_count()];
    let mut verifier = Verifier {
        kernel,
        states,
        labels: Vec::new(),
    };
    let result = require(!kernel.group_size.contains(&0), "the group is empty");
    result
        .and_then(|()| verifier.block(&kernel.body, &[], &[]))
        .map_err(Error::Invalid)
}

type Checked = Result<(), String>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    InScope,
    OutOfScope,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    states: Vec<State>,
    /// The enclosing loops and scopes, with their results.
    labels: Vec<(Label, &'a [Value])>,
}

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

impl<'a> Verifier<'a> {
    fn block(&mut self, block: &'a Block, parameters: &[Value], yields: &[Value]) -> Checked {
        self.define(parameters)?;
        for instruction in &block.instructions {
            self.leaf(instruction)
                .map_err(|rule| self.describe(instruction, &rule))?;
            self.region(instruction)?;
            self.define(&instruction.results)?;
        }
        self.exit(&block.exit, yields)
            .map_err(|rule| format!("{rule}, in the exit {:?}", block.exit))?;
        let results = block
            .instructions
            .iter()
            .flat_map(|instruction| &instruction.results);
        for value in results.chain(parameters) {
            self.states[value.index()] = State::OutOfScope;
        }
        Ok(())
    }

    fn describe(&self, instruction: &Instruction, rule: &str) -> String {
        let place = self
            .kernel
            .place(instruction.span)
            .map(|place| format!(" at {place}"))
            .unwrap_or_default();
        let types = self.types(&instruction.op.operands());
        format!(
            "{rule}, in `{}` on {types:?}{place}",
            self.kernel.headline(instruction)
        )
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for &value in values {
            let is_new =
                self.states[value.index()] == State::Undefined && self.kernel.constant_of(value).is_none();
            require(is_new, "a value is defined twice")?;
            self.states[value.index()] = State::InScope;
        }
        Ok(())
    }

    fn in_scope(&self, value: Value) -> bool {
        self.states[value.index()] == State::InScope || self.kernel.constant_of(value).is_some()
    }

    fn types(&self, values: &[Value]) -> Vec<Scalar> {
        values.iter().map(|&value| self.kernel.type_of(value)).collect()
    }

    fn all_are(&self, values: &[Value], ty: Scalar) -> bool {
        values.iter().all(|&value| self.kernel.type_of(value) == ty)
    }

    fn exit(&self, exit: &Exit, yields: &[Value]) -> Checked {
        require(
            exit.values().iter().all(|&value| self.in_scope(value)),
            "a value is out of scope",
        )?;
        let receivers = match exit {
            Exit::Yield(_) => yields,
            Exit::Break(label, _) => {
                self.labels
                    .iter()
                    .rfind(|(open, _)| open == label)
                    .ok_or("the label is not open")?
                    .1
            }
            Exit::Return => &[],
        };
        require(
            self.types(exit.values()) == self.types(receivers),
            "the region expects other types",
        )
    }

    fn region(&mut self, instruction: &'a Instruction) -> Checked {
        let results = &instruction.results[..];
        let (label, body, parameters, yields) = match &instruction.op {
            Op::If { then, otherwise, .. } => {
                self.block(then, &[], results)?;
                return self.block(otherwise, &[], results);
            }
            Op::Loop {
                label,
                parameters,
                body,
                ..
            } => (label, body, &parameters[..], &parameters[..]),
            Op::Scope { label, body } => (label, body, &[][..], results),
            _ => return Ok(()),
        };
        self.labels.push((*label, results));
        self.block(body, parameters, yields)?;
        self.labels.pop();
        Ok(())
    }

    fn leaf(&self, Instruction { op, results, .. }: &Instruction) -> Checked {
        let in_scope = op.all_operands(|operand| self.in_scope(operand));
        require(in_scope, "an operand is out of scope")?;
        let types = self.types(results);
        match op {
            Op::Input(_) => require(types == [Scalar::U32], "an input is one u32"),
            Op::Query(target, query) => {
                self.target(*target)?;
                require(types == [query.result_type()], "the query has another type")
            }
            Op::Argument(_) => require(types.len() == 1, "an argument is one value"),
            Op::Load(access) => self.access(access, results, false),
            Op::Store(access, values) => self.access(access, values, true),
            Op::Atomic(op, access, operands) => {
                self.access(access, operands, true)?;
                self.atomic(*op, access.element, operands, results)
            }
            Op::Texture(op) => self.texture(op, results),
            Op::Barrier | Op::SubgroupBarrier | Op::Fence => require(types.is_empty(), "it has no result"),
            Op::Subgroup(op, operands) => subgroup(*op, &self.types(operands), &types),
            Op::Matrix(op, operands) => matrix(*op, &self.types(operands), &types),
            Op::LoadMatrices { rows, .. } => self.access(rows, results, false),
            Op::Check {
                condition,
                check,
                details,
            } => {
                require(
                    (*check as usize) < self.kernel.checks.len(),
                    "there is no such check",
                )?;
                require(self.all_are(&[*condition], Scalar::Bool), "a condition is a bool")?;
                require(
                    details.len() <= crate::check::MAX_DETAILS && self.all_are(details, Scalar::U64),
                    "details are a few u64s",
                )
            }
            Op::If { condition, .. } => {
                require(self.all_are(&[*condition], Scalar::Bool), "a condition is a bool")
            }
            Op::Loop {
                parameters, initial, ..
            } => require(
                self.types(parameters) == self.types(initial),
                "the parameters have other types",
            ),
            Op::Scope { .. } => Ok(()),
            Op::Note(note) => self.note(note, &types),
            _ => {
                require(types.len() == 1, "arithmetic has one result")?;
                arithmetic_type_error(self.kernel, op, types[0]).map_or(Ok(()), |rule| Err(rule.into()))
            }
        }
    }

    fn note(&self, note: &Note, types: &[Scalar]) -> Checked {
        match note {
            &Note::Index { index, .. } => {
                let is_word = self.all_are(&[index], Scalar::U32) && types == [Scalar::U32];
                return require(is_word, "a noted index is a u32");
            }
            &Note::Unset(variable) => {
                self.target(variable.into())?;
                require(
                    self.kernel.resource(variable).is_private(),
                    "only a variable is unset",
                )?;
            }
            Note::Rewrites { vector, .. } => self.target(vector.address.target)?,
            Note::Needed(condition) => {
                require(
                    self.all_are(condition.as_slice(), Scalar::Bool),
                    "a condition is a bool",
                )?;
            }
            Note::Orders(_) | Note::Names(..) => {}
        }
        require(types.is_empty(), "it has no result")
    }

    fn target(&self, target: Target) -> Checked {
        match target {
            Target::Fixed(id) => require(
                id.index() < self.kernel.resources.len(),
                "there is no such resource",
            ),
            Target::Chosen(handle) => require(self.all_are(&[handle], Scalar::U32), "a handle is a u32"),
        }
    }

    fn access(&self, access: &Access, values: &[Value], writes: bool) -> Checked {
        self.target(access.address.target)?;
        if let Target::Fixed(id) = access.address.target {
            require(
                !writes || self.kernel.resource(id).is_writable(),
                "the resource is read-only",
            )?;
        }
        for term in &access.address.terms {
            let ty = self.kernel.type_of(term.index);
            require(
                matches!(ty, Scalar::I32 | Scalar::U32 | Scalar::I64),
                "an index is an i32, u32 or i64",
            )?;
        }
        if let Bounds::Guarded(guard) = access.bounds {
            require(self.all_are(&[guard], Scalar::Bool), "a guard is a bool")?;
        }
        let element = access.element;
        require(element != Scalar::Bool, "a bool is stored as an integer")?;
        require(
            (1..=4).contains(&values.len()),
            "an access moves one to four scalars",
        )?;
        let is_extended = element.is_integer() && self.all_are(values, element.widened());
        require(
            self.all_are(values, element) || is_extended,
            "the values are not of the type in memory",
        )
    }

    fn atomic(&self, op: AtomicOp, ty: Scalar, operands: &[Value], results: &[Value]) -> Checked {
        let count = if op == AtomicOp::CompareExchange { 2 } else { 1 };
        require(
            operands.len() == count && self.all_are(operands, ty),
            "the atomic takes other operands",
        )?;
        require(self.types(results) == [ty], "an atomic gives the old value")?;
        let on_float = matches!(
            (op, ty),
            (AtomicOp::Add, Scalar::F32 | Scalar::F64) | (AtomicOp::Exchange, Scalar::F32)
        );
        require(
            on_float || (ty.is_integer() && !ty.is_narrow()),
            "there is no such atomic",
        )
    }

    fn texture(&self, op: &TextureOp, results: &[Value]) -> Checked {
        self.target(op.texture)?;
        let (channels, coordinate) = match &op.action {
            TextureAction::Read => (results, Scalar::U32),
            TextureAction::Write(channels) => (&channels[..], Scalar::U32),
            TextureAction::Atomic(atomic, operands) => {
                let ty = results
                    .first()
                    .map_or(Scalar::Bool, |&old| self.kernel.type_of(old));
                self.atomic(*atomic, ty, operands, results)?;
                (&[][..], Scalar::U32)
            }
            TextureAction::Sample(sampling) | TextureAction::Gather(sampling, _) => {
                self.target(sampling.sampler)?;
                require(self.all_are(&sampling.offset, Scalar::I32), "an offset is i32")?;
                require(
                    self.all_are(sampling.reference.as_slice(), Scalar::F32),
                    "a reference is an f32",
                )?;
                (results, Scalar::F32)
            }
        };
        require(
            channels.len() == 4 || matches!(op.action, TextureAction::Atomic(..)),
            "a texel has four channels",
        )?;
        require(
            (1..=3).contains(&op.coordinates.len()),
            "a texture has one to three axes",
        )?;
        require(
            self.all_are(&op.coordinates, coordinate),
            "the coordinates have another type",
        )?;
        require(
            self.all_are(op.level.as_slice(), coordinate),
            "the level has another type",
        )?;
        require(self.all_are(op.layer.as_slice(), Scalar::U32), "a layer is a u32")?;
        match op.texture.fixed().map(|id| &self.kernel.resource(id).kind) {
            Some(ResourceKind::Texture { ty, writable, .. }) => {
                let writes = matches!(op.action, TextureAction::Write(_) | TextureAction::Atomic(..));
                require(*writable || !writes, "the texture is read-only")?;
                require(
                    self.all_are(channels, ty.texel),
                    "the channels are not of the texel type",
                )
            }
            Some(_) => Err("the resource is no texture".into()),
            None => Ok(()),
        }
    }
}

fn subgroup(op: SubgroupOp, operands: &[Scalar], results: &[Scalar]) -> Checked {
    let is_number = |ty: Scalar| ty != Scalar::Bool && !ty.is_narrow();
    let fits = match (op, operands, results) {
        (SubgroupOp::Ballot, [Scalar::Bool], [Scalar::U64]) => true,
        (SubgroupOp::Shuffle, [value, Scalar::U32], [result]) => value == result && is_number(*value),
        (
            SubgroupOp::Reduce(op) | SubgroupOp::InclusiveScan(op) | SubgroupOp::ExclusiveScan(op),
            [value],
            [result],
        ) => value == result && is_number(*value) && op.is_commutative() && binary_applies(op, *value),
        _ => false,
    };
    require(fits, "the subgroup operation takes other types")
}

fn matrix(op: MatrixOp, operands: &[Scalar], results: &[Scalar]) -> Checked {
    use Scalar::{F32, U32};
    let fits = match op {
        MatrixOp::MultiplyAdd => operands == [F32; 6] && results == [F32; 2],
        MatrixOp::TensorProduct(_) => {
            let factors = operands.strip_suffix(&[F32; 4]);
            factors.is_some_and(|factors| factors == [U32; 3] || factors == [U32; 6]) && results == [F32; 4]
        }
        MatrixOp::Transpose => operands == [U32] && results == [U32],
    };
    require(fits, "the matrix operation takes other types")
}

/// What is wrong with the types of an arithmetic operation whose result is a `ty`.
pub(crate) fn arithmetic_type_error(kernel: &Kernel, op: &Op, ty: Scalar) -> Option<&'static str> {
    let type_of = |value| kernel.type_of(value);
    let same_as_result = !ty.is_narrow() && op.all_operands(|operand| type_of(operand) == ty);
    let fits = match *op {
        Op::Unary(op, _) => same_as_result && unary_applies(op, ty),
        Op::Binary(op, ..) => same_as_result && binary_applies(op, ty),
        Op::Fma(..) => same_as_result && ty.is_float(),
        Op::Math(function, ref operands) => {
            same_as_result && ty.is_float() && operands.len() == function.arity()
        }
        Op::Compare(_, a, b) => {
            ty == Scalar::Bool && type_of(a) == type_of(b) && type_of(a) != ty && !type_of(a).is_narrow()
        }
        Op::Select(condition, a, b) => {
            type_of(condition) == Scalar::Bool && type_of(a) == ty && type_of(b) == ty
        }
        Op::Bitcast(a) => type_of(a).bits() == ty.bits(),
        Op::PackHalf(a) => type_of(a) == Scalar::F32 && ty == Scalar::U32,
        Op::UnpackHalf(a) => type_of(a) == Scalar::U32 && ty == Scalar::F32,
        _ => true,
    };
    (!fits).then_some("the operation does not apply to these types")
}

fn unary_applies(op: UnaryOp, ty: Scalar) -> bool {
    match op {
        UnaryOp::Neg => ty != Scalar::Bool,
        UnaryOp::Not => !ty.is_float(),
        UnaryOp::Abs => ty.is_float() || ty.is_signed(),
        UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven => ty.is_float(),
        UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::ReverseBits => {
            ty.is_integer()
        }
    }
}

fn binary_applies(op: BinaryOp, ty: Scalar) -> bool {
    match op {
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::Min | BinaryOp::Max => {
            ty != Scalar::Bool
        }
        BinaryOp::MulHigh => matches!(ty, Scalar::I32 | Scalar::U32),
        BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr => ty.is_integer(),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !ty.is_float(),
    }
}
