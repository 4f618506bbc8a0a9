//! A kernel, and the blocks and values it is made of.

use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Constant, InputBounds, Op, Resource, ResourceId, ResourceKind, Scalar, SizeArgument};
use crate::check::{Check, Report};
use crate::log::Log;

/// A scalar in SSA form. Its [`Kernel`] knows its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// A number below [`Kernel::value_count`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// The name of a loop or scope, unique in its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// An index into [`Kernel::places`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span(pub u32);

impl Span {
    /// The span of an instruction that has no source.
    pub const NONE: Self = Self(u32::MAX);
}

/// A place in a source file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// The whole line, if the front end has it.
    pub text: Option<Arc<str>>,
    /// The kinds of finding that a comment accepts on this line, with commas between them.
    pub allowed: Option<Arc<str>>,
}

impl SourceLocation {
    /// The list in a comment `warpweft: allow(...)` on a line, or alone on the line above it.
    pub fn allowed_by(above: &str, line: &str) -> Option<Arc<str>> {
        fn list(line: &str) -> Option<&str> {
            let comment = &line[line.find("//").into_iter().chain(line.find("/*")).min()?..];
            let rest = comment
                .split_once("warpweft:")?
                .1
                .trim_start()
                .strip_prefix("allow")?;
            Some(rest.trim_start().strip_prefix('(')?.split_once(')')?.0)
        }
        let above = above.trim();
        let is_alone = above.starts_with("//") || (above.starts_with("/*") && above.ends_with("*/"));
        let lists: Vec<_> = list(above)
            .filter(|_| is_alone)
            .into_iter()
            .chain(list(line))
            .collect();
        (!lists.is_empty()).then(|| lists.join(",").into())
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    pub results: Values,
    pub span: Span,
}

impl Instruction {
    /// An instruction with one result.
    pub fn defining(result: Value, op: Op, span: Span) -> Self {
        Self {
            op,
            results: Values::from_elem(result, 1),
            span,
        }
    }

    /// What a store writes, or else the results.
    pub fn moved(&self) -> &Values {
        match &self.op {
            Op::Store(_, values) => values,
            _ => &self.results,
        }
    }

    /// Makes `result` another name for `value`, until the kernel is next simplified.
    pub fn copy(result: Value, value: Value) -> Self {
        Self::defining(result, Op::Bitcast(value), Span::NONE)
    }
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// Gives values to the region that holds the block. In a loop, starts the next iteration with them.
    Yield(Values),
    /// Leaves an enclosing loop or scope, with its results.
    Break(Label, Values),
    /// Ends the thread.
    Return,
}

impl Default for Exit {
    fn default() -> Self {
        Self::Yield(Values::new())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
}

impl Block {
    /// A block that does nothing but end.
    pub fn ending(exit: Exit) -> Self {
        Self {
            instructions: Vec::new(),
            exit,
        }
    }

    /// Whether the block ends by yielding, not by a break or a return.
    pub fn yields(&self) -> bool {
        matches!(self.exit, Exit::Yield(_))
    }
}

/// One entry point, with every call inlined.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub group_size: [u32; 3],
    /// Whether its language promises subgroups of 32, which a device must then give it whatever its own width.
    pub needs_32_lanes: bool,
    pub body: Block,
    pub resources: Vec<Resource>,
    /// The resources whose [handle](crate::Builder::handle) was taken. No other variable can be chosen.
    pub escaped: FxHashSet<ResourceId>,
    pub places: Vec<SourceLocation>,
    /// Present if the kernel prints or asserts.
    pub log: Option<Log>,
    /// Shared memory that a pass has added for its own use, in a kernel that has no other. Each subgroup reads
    /// only what it has just written there, so it needs no zeroing, and ties no subgroup to another.
    pub scratch: Option<ResourceId>,
    /// Whether a pass has seen to it that no private memory is read before it is written. It then needs no zeroing.
    pub fills_private: bool,
    /// Whether atomic sums of floats may be regrouped, and may flush subnormals: in fast math, and for derivatives.
    pub is_relaxed: bool,
    /// What each [`Op::Check`] tests.
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    pub size_arguments: Vec<SizeArgument>,
    /// What every launch of this kernel keeps to.
    pub input_bounds: InputBounds,
    definitions: Vec<Definition>,
    constants: FxHashMap<Constant, Value>,
    label_count: u32,
}

#[derive(Clone, Copy, Debug)]
enum Definition {
    Constant(Constant),
    Computed(Scalar),
}

impl Kernel {
    /// A kernel that does nothing.
    pub fn new(name: impl Into<String>, group_size: [u32; 3]) -> Self {
        Self {
            name: name.into(),
            group_size,
            needs_32_lanes: false,
            body: Block::default(),
            resources: Vec::new(),
            escaped: FxHashSet::default(),
            places: Vec::new(),
            log: None,
            scratch: None,
            fills_private: false,
            is_relaxed: false,
            checks: Vec::new(),
            report: None,
            size_arguments: Vec::new(),
            input_bounds: InputBounds::default(),
            definitions: Vec::new(),
            constants: FxHashMap::default(),
            label_count: 0,
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Scalar {
        match self.definitions[value.index()] {
            Definition::Constant(constant) => constant.ty,
            Definition::Computed(ty) => ty,
        }
    }

    pub fn constant_of(&self, value: Value) -> Option<Constant> {
        match self.definitions[value.index()] {
            Definition::Constant(constant) => Some(constant),
            Definition::Computed(_) => None,
        }
    }

    /// The one value that stands for `constant`.
    pub fn constant(&mut self, constant: Constant) -> Value {
        *self.constants.entry(constant).or_insert_with(|| {
            self.definitions.push(Definition::Constant(constant));
            Value(self.definitions.len() as u32 - 1)
        })
    }

    /// A value for an instruction or a loop to define.
    pub fn new_value(&mut self, ty: Scalar) -> Value {
        self.definitions.push(Definition::Computed(ty));
        Value(self.definitions.len() as u32 - 1)
    }

    pub fn new_values_like(&mut self, values: &[Value]) -> Values {
        values
            .iter()
            .map(|&value| self.new_value(self.type_of(value)))
            .collect()
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// How many values there are, counting those no longer used.
    pub fn value_count(&self) -> usize {
        self.definitions.len()
    }

    /// Every value, in the order of its index.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.definitions.len() as u32).map(Value)
    }

    pub fn add_resource(&mut self, name: impl Into<String>, kind: ResourceKind) -> ResourceId {
        let name = name.into();
        self.resources.push(Resource { name, kind });
        ResourceId(self.resources.len() as u32 - 1)
    }

    pub fn resource(&self, id: ResourceId) -> &Resource {
        &self.resources[id.index()]
    }

    /// How many bindings a launch supplies.
    pub fn slot_count(&self) -> usize {
        self.resources
            .iter()
            .filter_map(Resource::slot)
            .max()
            .map_or(0, |last| last as usize + 1)
    }

    /// How many uniform bytes a launch supplies.
    pub fn uniform_size(&self) -> u32 {
        let ends = self.resources.iter().map(|resource| match resource.kind {
            ResourceKind::Uniform { offset, size } => offset + size,
            _ => 0,
        });
        ends.max().unwrap_or(0)
    }

    pub fn place(&self, span: Span) -> Option<&SourceLocation> {
        self.places.get(span.0 as usize)
    }

    /// The number of threads in a whole group.
    pub fn group_threads(&self) -> u32 {
        self.group_size
            .iter()
            .fold(1, |threads, &size| size.saturating_mul(threads))
    }
}
