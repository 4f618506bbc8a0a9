//! Turns a lowered kernel into a naga module.

mod barriers;
mod control;
mod convergence;
mod expressions;
mod fxc;
mod lavapipe;
mod memory;
mod subgroup;

use std::sync::Arc;

use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, Handle, Span, Statement, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_backend::Result;
use warpweft_ir::analysis::{PackedBytes, Ranges};
use warpweft_ir::{Instruction, Kernel, Op, Physical, ResourceId, Scalar, Value};

use self::control::Jumps;
pub(crate) use self::lavapipe::Alarm;
use crate::lower::{Views, lower};
use crate::target::Target;

/// The name of every shader's entry point, which no language reserves.
pub(crate) const ENTRY_POINT: &str = "run";

/// Buffers are bind group 0. The argument block is all of this group, so that it can change alone.
pub(crate) const ARGUMENT_GROUP: u32 = 1;

pub(crate) struct Shader {
    pub module: naga::Module,
    /// The buffers of group 0.
    pub buffers: Vec<BufferUse>,
    /// The bytes of shared memory in a group.
    pub shared_memory: u64,
    /// The bytes of arrays in a thread.
    pub private_memory: u64,
    /// The bytes of the argument block, if it is read.
    pub argument_size: u32,
}

#[derive(Clone)]
pub(crate) struct BufferUse {
    pub binding: u32,
    pub contents: Contents,
    pub is_written: bool,
}

#[derive(Clone)]
pub(crate) enum Contents {
    Slot(u32),
    Table(Arc<[u8]>),
    /// The device's status, where the shader may raise this alarm.
    Status(Alarm),
}

impl Shader {
    /// Lowers and translates a kernel that reads its launch from memory.
    pub fn new(kernel: Physical, target: &Target) -> Result<Self> {
        let has_fence = kernel.body.any(&|op| *op == Op::Fence);
        let (mut kernel, views) = lower(kernel.into_kernel(), target)?;
        if !barriers::has_subgroup_barrier(&kernel, target) {
            kernel.body.walk_mut(&mut |instruction| {
                if instruction.op == Op::SubgroupBarrier {
                    instruction.op = Op::Barrier;
                }
            });
        }
        let mut translator = Translator::new(&kernel, &views, target);
        if has_fence && !target.has_fences() {
            // Lowering has made a barrier of it.
            translator.ordered |= naga::Barrier::STORAGE;
            translator.settled_barriers.clear();
        }
        translator.declare_resources();
        translator.body();
        Ok(translator.finish())
    }

    pub fn validate(&self, target: &Target) -> Result<ModuleInfo> {
        let mut validator = Validator::new(ValidationFlags::all(), target.capabilities);
        validator
            .validate(&self.module)
            .map_err(|error| internal_error(&error))
    }
}

/// A complaint of naga's about a module that was made here.
pub(crate) fn internal_error(error: &dyn std::error::Error) -> warpweft_backend::Error {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    warpweft_ir::Error::Invalid(causes.join(": ")).into()
}

type Expr = Handle<Expression>;

/// Where a value is found.
#[derive(Clone, Copy)]
enum Home {
    Expression(Expr),
    /// Behind a pointer, for a value that outlives the naga block that computes it.
    Variable(Expr),
}

struct Translator<'a> {
    kernel: &'a Kernel,
    views: &'a Views,
    target: &'a Target,
    shader: Shader,
    function: naga::Function,
    /// The block being written.
    block: naga::Block,
    homes: Vec<Option<Home>>,
    /// The array of each resource that is accessed.
    arrays: FxHashMap<ResourceId, Expr>,
    built_ins: FxHashMap<naga::BuiltIn, Expr>,
    jumps: Jumps,
    /// Present if the target has dot products of bytes.
    bytes: Option<PackedBytes<'a>>,
    /// Present if a device compiles the shader with FXC.
    ranges_for_fxc: Option<Ranges>,
    /// The memory that a barrier orders.
    ordered: naga::Barrier,
    settled_barriers: FxHashSet<*const Op>,
}

impl<'a> Translator<'a> {
    fn new(kernel: &'a Kernel, views: &'a Views, target: &'a Target) -> Self {
        Self {
            kernel,
            views,
            target,
            shader: Shader {
                module: naga::Module::default(),
                buffers: Vec::new(),
                shared_memory: 0,
                private_memory: 0,
                argument_size: 0,
            },
            function: naga::Function::default(),
            block: naga::Block::new(),
            homes: vec![None; kernel.value_count()],
            arrays: FxHashMap::default(),
            built_ins: FxHashMap::default(),
            jumps: Jumps::default(),
            bytes: target.is_nvidia.then(|| PackedBytes::of(kernel)),
            ranges_for_fxc: (target.may_be_fxc() && !target.is_exported)
                .then(|| Ranges::of(kernel, |_, _| None)),
            ordered: barriers::ordered_memory(kernel),
            settled_barriers: barriers::settled_barriers(kernel),
        }
    }

    fn body(&mut self) {
        let body = &self.kernel.body;
        let may_be_cut = self.target.is_lavapipe && body.holds_loop();
        if barriers::may_diverge(self.kernel) || barriers::seems_to_diverge(self.kernel, self.target) {
            self.converged_body();
        } else if may_be_cut {
            self.jumps.defers_returns = true;
            let once = self.once();
            self.in_frame(None, once, |this| this.plain_block(body, &[]));
        } else {
            self.plain_block(body, &[]);
        }
        if may_be_cut {
            self.raise_alarm_if_loops_were_cut();
        }
    }

    fn finish(mut self) -> Shader {
        self.function.name = Some(ENTRY_POINT.into());
        self.function.body = self.block;
        self.shader.module.entry_points.push(naga::EntryPoint {
            name: ENTRY_POINT.into(),
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size: self.kernel.group_size,
            workgroup_size_overrides: None,
            function: self.function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        self.shader
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let results = &instruction.results;
        match &instruction.op {
            op if op.is_region() => self.plain_region(instruction),
            Op::Load(access) => self.load(access, results),
            Op::Store(access, values) => self.store(access, values),
            Op::Atomic(op, access, operands) => self.atomic(*op, access, operands, results[0]),
            Op::Subgroup(op, operands) => self.subgroup(*op, operands, results[0]),
            op @ Op::Barrier => {
                let is_settled = self.settled_barriers.contains(&std::ptr::from_ref(op));
                self.push(Statement::ControlBarrier(if is_settled {
                    naga::Barrier::WORK_GROUP
                } else {
                    self.ordered
                }));
            }
            Op::SubgroupBarrier => self.subgroup_barrier(),
            Op::Fence => self.push(Statement::MemoryBarrier(
                naga::Barrier::STORAGE | naga::Barrier::WORK_GROUP,
            )),
            op => {
                let expression = match self.scaled_byte(op, results[0]) {
                    Some(product) => product,
                    None => self.pure(op, self.kernel.type_of(results[0])),
                };
                let expression = self.hide_wrapping(op, results[0], expression);
                self.define(results[0], expression);
            }
        }
    }

    fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    /// The statements that `write` pushes, as a block of their own.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> naga::Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Self)) {
        let (accept, reject) = (self.nested(write), naga::Block::new());
        if !accept.is_empty() {
            self.push(Statement::If {
                condition,
                accept,
                reject,
            });
        }
    }

    /// Adds an expression that needs no evaluation, or that a statement evaluates.
    fn append(&mut self, expression: Expression) -> Expr {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    /// Evaluates an expression here.
    fn emit(&mut self, expression: Expression) -> Expr {
        let handle = self.append(expression);
        self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        handle
    }

    /// A name keeps naga's writers from nesting a long chain of values into one expression.
    fn define(&mut self, value: Value, expression: Expr) {
        if !self.function.expressions[expression].needs_pre_emit() {
            let name = self.function.named_expressions.entry(expression);
            name.or_insert_with(|| format!("v{}", value.index()));
        }
        self.homes[value.index()] = Some(Home::Expression(expression));
    }

    fn value(&mut self, value: Value) -> Expr {
        match (self.kernel.constant_of(value), self.homes[value.index()]) {
            (Some(constant), _) => self.constant(constant),
            (_, Some(Home::Expression(expression))) => expression,
            (_, Some(Home::Variable(pointer))) => self.read(pointer),
            (None, None) => unreachable!("a verified kernel defines a value before it uses it"),
        }
    }

    fn read(&mut self, pointer: Expr) -> Expr {
        self.emit(Expression::Load { pointer })
    }

    fn write(&mut self, pointer: Expr, value: Expr) {
        self.push(Statement::Store { pointer, value });
    }

    /// A pointer to a new variable, which starts as zero.
    fn variable(&mut self, name: String, ty: Handle<naga::Type>) -> Expr {
        let variable = naga::LocalVariable {
            name: Some(name),
            ty,
            init: None,
        };
        let handle = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.append(Expression::LocalVariable(handle))
    }

    fn variables_for(&mut self, values: &[Value]) -> Vec<Expr> {
        let declare = |value: &Value| {
            let ty = self.vector_type(self.kernel.type_of(*value), 1);
            self.variable(format!("carried{}", value.index()), ty)
        };
        values.iter().map(declare).collect()
    }

    fn type_of(&mut self, inner: TypeInner) -> Handle<naga::Type> {
        let ty = naga::Type { name: None, inner };
        self.shader.module.types.insert(ty, Span::UNDEFINED)
    }

    /// A scalar if `lanes` is 1.
    fn vector_type(&mut self, ty: Scalar, lanes: u32) -> Handle<naga::Type> {
        let scalar = naga_scalar(ty);
        let size = match lanes {
            1 => return self.type_of(TypeInner::Scalar(scalar)),
            2 => naga::VectorSize::Bi,
            3 => naga::VectorSize::Tri,
            _ => naga::VectorSize::Quad,
        };
        self.type_of(TypeInner::Vector { size, scalar })
    }
}

fn naga_scalar(ty: Scalar) -> naga::Scalar {
    let kind = match ty {
        Scalar::Bool => return naga::Scalar::BOOL,
        _ if ty.is_float() => naga::ScalarKind::Float,
        _ if ty.is_signed() => naga::ScalarKind::Sint,
        _ => naga::ScalarKind::Uint,
    };
    naga::Scalar {
        kind,
        width: ty.size() as u8,
    }
}
