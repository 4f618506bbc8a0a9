//! Builds a kernel, one instruction at a time.
//!
//! The builder folds constants and identities as it goes. It never fails on the way: code after a break or a
//! return is dropped, and a type error or an exceeded limit is reported by [`Builder::finish`].

mod arithmetic;
mod control;
pub(crate) mod fold;
mod log;
mod matrix;
mod memory;
mod subgroup;

use rustc_hash::FxHashMap;

use self::control::{Frame, Region};
use crate::{
    Block, Constant, Error, Exit, Input, Instruction, Kernel, MAX_DEPTH, MAX_INSTRUCTIONS, Note, Op, Scalar,
    SourceLocation, Span, Value, Values,
};

/// A kernel under construction. Vectors and other aggregates are slices of values, and the
/// [`library`](crate::library) adds the builtins.
pub struct Builder {
    kernel: Kernel,
    /// The open blocks, outermost first.
    frames: Vec<Frame>,
    /// What runs before the body.
    entry: Vec<Instruction>,
    span: Span,
    spans: FxHashMap<SourceLocation, Span>,
    emitted: usize,
    error: Option<Error>,
}

impl Builder {
    pub fn new(name: impl Into<String>, group_size: [u32; 3]) -> Self {
        Self::resume(Kernel::new(name, group_size))
    }

    /// Starts a new body for a kernel that keeps its values and resources.
    pub fn resume(kernel: Kernel) -> Self {
        Self {
            kernel,
            frames: vec![Frame::new(Region::Body)],
            entry: Vec::new(),
            span: Span::NONE,
            spans: FxHashMap::default(),
            emitted: 0,
            error: None,
        }
    }

    /// Appends what `build` makes to a block of `kernel`, for a pass that edits in place.
    pub fn append<T>(kernel: &mut Kernel, block: &mut Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let mut builder = Self::resume(std::mem::replace(kernel, Kernel::new("", [1; 3])));
        let result = build(&mut builder);
        debug_assert!(builder.error.is_none() && builder.frames.len() == 1);
        block.instructions.append(&mut builder.frames[0].instructions);
        *kernel = builder.kernel;
        result
    }

    /// The verified kernel.
    pub fn finish(self) -> Result<Kernel, Error> {
        let kernel = self.finish_unverified()?;
        crate::verify(&kernel)?;
        Ok(kernel)
    }

    pub(crate) fn finish_unverified(mut self) -> Result<Kernel, Error> {
        if self.frames.len() != 1 {
            self.fail("a region was left open");
        }
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut body = self.frames.remove(0).take_block(&[]);
        body.instructions.splice(..0, self.entry);
        self.kernel.body.instructions = body.instructions;
        self.kernel.body.exit = Exit::default();
        Ok(self.kernel)
    }

    /// What [`finish`](Self::finish) will report already. A front end checks it in its loops, to stop a
    /// runaway early.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The kernel's tables. Its body is stale until the builder finishes.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The kernel's tables. Its body is stale until the builder finishes.
    pub fn kernel_mut(&mut self) -> &mut Kernel {
        &mut self.kernel
    }

    pub fn type_of(&self, value: Value) -> Scalar {
        self.kernel.type_of(value)
    }

    pub fn constant_of(&self, value: Value) -> Option<Constant> {
        self.kernel.constant_of(value)
    }

    /// Gives the following instructions this place, and returns its span.
    pub fn set_place(&mut self, place: SourceLocation) -> Span {
        self.span = *self.spans.entry(place).or_insert_with_key(|place| {
            self.kernel.places.push(place.clone());
            Span(self.kernel.places.len() as u32 - 1)
        });
        self.span
    }

    /// Gives the following instructions this span. A front end may fill [`Kernel::places`] afterwards.
    pub fn set_span(&mut self, span: Span) {
        self.span = span;
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        self.kernel.constant(constant.into())
    }

    pub fn zero(&mut self, ty: Scalar) -> Value {
        self.constant(Constant::from_bits(ty, 0))
    }

    /// `number` as a constant of the same type as `like`.
    pub fn constant_like(&mut self, like: Value, number: f64) -> Value {
        self.constant(Constant::from_f64(self.type_of(like), number))
    }

    pub fn input(&mut self, input: Input) -> Value {
        self.pure(Op::Input(input), Scalar::U32)
    }

    /// Appends a pure operation, unless it folds. Unlike the named methods, it does not widen narrow types.
    pub fn pure(&mut self, op: Op, ty: Scalar) -> Value {
        match fold::fold(&mut self.kernel, &op, ty) {
            Some(value) => value,
            None => self.emit(op, &[ty])[0],
        }
    }

    /// Appends an operation as it is, and returns new values for its results.
    pub fn emit(&mut self, op: Op, types: &[Scalar]) -> Values {
        let results: Values = types.iter().map(|&ty| self.kernel.new_value(ty)).collect();
        self.push(Instruction {
            op,
            results: results.clone(),
            span: self.span,
        });
        results
    }

    /// Appends an operation whose results have the types of `like`, unless it folds.
    pub fn emit_like(&mut self, op: Op, like: &[Value]) -> Values {
        match like {
            &[only] if op.is_pure() => Values::from_elem(self.pure(op, self.type_of(only)), 1),
            _ => self.emit(op, &self.types_of(like)),
        }
    }

    /// Appends a note that has no result.
    pub fn note(&mut self, note: Note) {
        self.emit(Op::Note(Box::new(note)), &[]);
    }

    /// Makes room in the open block for this many more instructions.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.frame().instructions.reserve(count);
    }

    /// Appends an instruction as it is.
    pub fn push(&mut self, instruction: Instruction) {
        self.emitted += 1;
        if self.emitted > MAX_INSTRUCTIONS {
            self.error.get_or_insert(Error::TooLarge);
        }
        if self.is_reachable() && self.error.is_none() {
            self.frame().instructions.push(instruction);
        }
    }

    /// Runs `build` as if at the start of the kernel, after what earlier calls put there. Its values are in
    /// scope everywhere, which suits what is set up on first use.
    pub fn at_entry<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let suspended = self.begin_entry();
        let result = build(self);
        self.end_entry(suspended);
        result
    }

    /// The first half of [`at_entry`](Self::at_entry), for a caller that cannot pass a closure.
    pub fn begin_entry(&mut self) -> Suspended {
        // What an enclosing call has built so far must come first, in case this one uses it.
        if matches!(self.frames[0].region, Region::Entry) {
            self.entry.append(&mut self.frames[0].instructions);
        }
        Suspended(std::mem::replace(
            &mut self.frames,
            vec![Frame::new(Region::Entry)],
        ))
    }

    /// Goes back to where [`begin_entry`](Self::begin_entry) was called.
    pub fn end_entry(&mut self, suspended: Suspended) {
        let mut frames = std::mem::replace(&mut self.frames, suspended.0);
        if frames.len() != 1 {
            self.fail("a region was left open at the kernel's entry");
        }
        self.entry.append(&mut frames[0].instructions);
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("the outermost frame is never closed")
    }

    fn open(&mut self, region: Region) {
        if self.frames.len() > MAX_DEPTH {
            self.error.get_or_insert(Error::TooDeep);
        }
        let mut frame = Frame::new(region);
        frame.span = self.span;
        frame.exit = (!self.is_reachable()).then_some(Exit::Return);
        self.frames.push(frame);
    }

    fn fail(&mut self, reason: &str) {
        self.error.get_or_insert_with(|| Error::Invalid(reason.into()));
    }

    pub(crate) fn types_of(&self, values: &[Value]) -> smallvec::SmallVec<[Scalar; 4]> {
        values.iter().map(|&value| self.type_of(value)).collect()
    }
}

/// The blocks that were open when [`Builder::begin_entry`] was called.
#[must_use]
pub struct Suspended(Vec<Frame>);
