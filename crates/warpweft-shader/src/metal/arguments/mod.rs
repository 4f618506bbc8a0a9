//! A kernel's arguments: what each one is, its index, and what the host must bind to it.

mod reader;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use warpweft_ir::{Address, Kernel, Layout, ResourceId, ResourceKind, Scalar};

use self::reader::Reader;
use super::inputs::ThreadInput;
use super::types::Texture;
use crate::diagnostic::Diagnostic;
use crate::options::Variant;
use crate::reflection::{BufferKind, Parameter, ParameterKind, place_of};
use crate::semantic::{
    Deferred, Instance, Lowering, Lvalue, Operand, Qualified, Result, ScopeId, Type, Value,
};
use crate::source::Span;
use crate::syntax::ast::{AddressSpace, Expr};

/// The most bytes of `constant T&` arguments that travel with a launch. The rest are buffers.
const MOST_UNIFORM_BYTES: u32 = 2048;

enum Kind<'a> {
    Input(ThreadInput),
    /// A `constant T&` that is given as a plain value.
    Uniform(Qualified),
    /// With its resource once it has one, which it shares with the arguments that are the same buffer.
    Buffer(Qualified, Rc<Cell<Option<ResourceId>>>),
    Threadgroup(Qualified),
    Texture(Texture),
    Sampler,
    /// An argument buffer, which is a struct that holds resources, or an array in one. The host sets each part,
    /// as `argument.field` or `argument.field[1]`.
    Fields(Vec<Argument<'a>>),
    /// A pointer to as many argument buffers as the host sets, as `argument[1].field`.
    Table(Qualified, Vec<Argument<'a>>),
}

impl Kind<'_> {
    fn table(&self) -> Option<&'static str> {
        match self {
            Self::Input(_) => None,
            Self::Uniform(_) | Self::Buffer(..) | Self::Fields(_) | Self::Table(..) => Some("buffer"),
            Self::Threadgroup(_) => Some("threadgroup"),
            Self::Texture(_) => Some("texture"),
            Self::Sampler => Some("sampler"),
        }
    }
}

struct Argument<'a> {
    name: String,
    span: Span,
    ty: Type,
    kind: Kind<'a>,
    /// For an array of textures or samplers.
    array_length: Option<u32>,
    index: Option<u32>,
    /// Whether its index is written, even if with a function constant that has no value yet.
    has_written_index: bool,
    /// The argument exists only if this function constant holds.
    condition: Option<&'a Expr>,
    scope: ScopeId,
    /// Filled when the kernel first uses the argument.
    resources: RefCell<Vec<ResourceId>>,
}

pub struct Arguments<'a> {
    all: Vec<Rc<Argument<'a>>>,
    open_arrays: Vec<(String, u32)>,
}

impl<'a> Arguments<'a> {
    pub fn of(cx: &mut Lowering<'a>, instance: &Instance<'a>, variant: &Variant) -> Result<Self> {
        let mut arguments = Vec::new();
        let mut uniform_bytes = 0;
        let mut reader = Reader::new(variant, instance.scope);
        for parameter in &instance.parameters {
            let mut argument = cx.nested(parameter.syntax.span, |cx| reader.parameter(cx, parameter))?;
            if let (Kind::Buffer(pointee, _), Type::Reference(_)) = (&argument.kind, &argument.ty)
                && pointee.space == Some(AddressSpace::Constant)
                && !variant.constants_in_buffers.contains(&argument.name)
                && let Ok(layout) = cx.layout(&pointee.ty)
                && uniform_bytes + layout.size <= MOST_UNIFORM_BYTES
            {
                uniform_bytes += layout.size.next_multiple_of(16);
                argument.kind = Kind::Uniform(pointee.clone());
            }
            arguments.push(argument);
        }
        check_indices(&arguments)?;
        assign_indices(&mut arguments);
        if !variant.ranges.is_empty() {
            cx.casts_ignore_ranges = variant.casts_ignore_ranges;
            let starts = cx
                .builder
                .uniform("the starts of ranges", 0, 8 * variant.ranges.len() as u32);
            for argument in &arguments {
                argument.declare_ranges(cx, &variant.ranges, starts)?;
            }
        }
        Ok(Self {
            all: arguments.into_iter().map(Rc::new).collect(),
            open_arrays: reader.open_arrays,
        })
    }

    pub fn deferred(&self) -> Vec<Deferred<'a>> {
        let defer = |argument: &Rc<Argument<'a>>| -> Deferred<'a> {
            let argument = argument.clone();
            Rc::new(move |cx| argument.bind(cx))
        };
        self.all.iter().map(defer).collect()
    }

    /// The parameters, the size of the uniform block, and the open arrays.
    pub fn finish(self, cx: &mut Lowering<'a>) -> (Vec<Parameter>, u32, Vec<(String, u32)>) {
        let parameters = self.all.iter().flat_map(|argument| argument.describe_all(cx));
        (parameters.collect(), uniform_size(cx), self.open_arrays)
    }
}

/// A `threadgroup` pointer that is only passed on needs no size, and Metal's hosts give it none.
pub fn release_idle_memory(parameters: &mut [Parameter], kernel: &Kernel) {
    for parameter in parameters {
        if let ParameterKind::Threadgroup { resource, .. } = parameter.kind {
            parameter.is_reached &= kernel.body.any(&|op| op.resource() == Some(resource));
        }
    }
}

fn uniform_size(cx: &Lowering) -> u32 {
    let ends = cx
        .builder
        .kernel()
        .resources
        .iter()
        .map(|resource| match resource.kind {
            ResourceKind::Uniform { offset, size } => offset + size,
            _ => 0,
        });
    ends.max().unwrap_or(0)
}

fn check_indices(arguments: &[Argument]) -> Result<()> {
    for (position, later) in arguments
        .iter()
        .enumerate()
        .filter(|(_, later)| later.condition.is_none())
    {
        let Some((table, index)) = later.kind.table().zip(later.index) else {
            continue;
        };
        let mut earlier = arguments[..position]
            .iter()
            .filter(|earlier| earlier.condition.is_none());
        if let Some(earlier) = earlier.find(|earlier| earlier.overlaps(later, index)) {
            let message = format!(
                "`{}` and `{}` both have {table} index {index}",
                earlier.name, later.name
            );
            return Err(Diagnostic::error(later.span, message)
                .with_label(earlier.span, "the first")
                .into());
        }
    }
    Ok(())
}

/// An argument without an index takes the first that is free.
fn assign_indices(arguments: &mut [Argument]) {
    for position in 0..arguments.len() {
        let argument = &arguments[position];
        if !argument.has_written_index && argument.kind.table().is_some() {
            let mut index = 0;
            while let Some(other) = arguments.iter().find(|other| other.overlaps(argument, index)) {
                index = other
                    .index
                    .unwrap_or(index)
                    .saturating_add(other.array_length.unwrap_or(1));
            }
            arguments[position].index = Some(index);
        }
    }
}

impl<'a> Argument<'a> {
    /// Whether this takes any of the indices that another argument would take if it were given `index`.
    fn overlaps(&self, other: &Self, index: u32) -> bool {
        let end =
            |start: u32, argument: &Self| u64::from(start) + u64::from(argument.array_length.unwrap_or(1));
        let meets = |own: u32| u64::from(own) < end(index, other) && u64::from(index) < end(own, self);
        self.kind.table() == other.kind.table() && self.index.is_some_and(meets)
    }

    fn is_switched_off(&self, cx: &mut Lowering<'a>) -> Result<bool> {
        let Some(condition) = self.condition else {
            return Ok(false);
        };
        let holds = cx.in_scope(self.scope, |cx| cx.condition(condition))?;
        Ok(cx
            .builder
            .constant_of(holds)
            .is_some_and(|constant| constant.bits == 0))
    }

    /// Declares those of its buffers that are among `ranges`, since a loop may compare a pointer before it names them.
    fn declare_ranges(&self, cx: &mut Lowering<'a>, ranges: &[String], starts: ResourceId) -> Result<()> {
        match &self.kind {
            Kind::Fields(parts) | Kind::Table(_, parts) => {
                for part in parts {
                    part.declare_ranges(cx, ranges, starts)?;
                }
            }
            Kind::Buffer(pointee, shared)
                if let Some(index) = ranges.iter().position(|it| *it == self.name) =>
            {
                let resource = self.buffer(cx, pointee, shared)?;
                self.resources.borrow_mut().push(resource);
                let start = Address::start_of(starts).offset_by(8 * index as u32);
                cx.range_starts.push((resource, start));
            }
            _ => {}
        }
        Ok(())
    }

    fn buffer(
        &self,
        cx: &mut Lowering<'a>,
        pointee: &Qualified,
        shared: &Cell<Option<ResourceId>>,
    ) -> Result<ResourceId> {
        let size = element_layout(cx, pointee)?.size;
        let resource = shared.get().unwrap_or_else(|| {
            cx.builder
                .buffer(self.name.as_str(), !pointee.is_read_only(), size)
        });
        shared.set(Some(resource));
        Ok(resource)
    }

    /// Declares the argument's resources, and gives its value.
    fn bind(&self, cx: &mut Lowering<'a>) -> Result<Operand> {
        if self.is_switched_off(cx)? {
            return Ok(match &self.ty {
                Type::Reference(referent) => Lvalue::nowhere(referent, cx.span).into(),
                ty => cx.zero(ty)?.into(),
            });
        }
        let name = self.name.as_str();
        let (resource, pointee) = match &self.kind {
            Kind::Input(input) => return Ok(input.value(cx, &self.ty).into()),
            Kind::Texture(_) | Kind::Sampler => return self.bind_objects(cx),
            Kind::Fields(fields) => return self.bind_fields(cx, fields),
            Kind::Table(pointee, elements) => return Self::bind_table(cx, name, pointee, elements),
            Kind::Uniform(pointee) => {
                let layout = element_layout(cx, pointee)?;
                let offset = uniform_size(cx).next_multiple_of(layout.align.min(16));
                (cx.builder.uniform(name, offset, layout.size), pointee)
            }
            Kind::Buffer(pointee, shared) => (self.buffer(cx, pointee, shared)?, pointee),
            Kind::Threadgroup(pointee) => {
                let size = element_layout(cx, pointee)?.size;
                (cx.builder.shared(name, size), pointee)
            }
        };
        self.resources.borrow_mut().push(resource);
        Ok(match (&self.ty, &self.kind) {
            (Type::Reference(_), _) | (_, Kind::Uniform(_)) => {
                Lvalue::in_memory(pointee, Address::start_of(resource), cx.span).into()
            }
            _ => cx.pointer(pointee.clone(), Address::start_of(resource)).into(),
        })
    }

    /// The parts of some arguments' values, one after another.
    fn bind_all(cx: &mut Lowering<'a>, fields: &[Self]) -> Result<Vec<warpweft_ir::Value>> {
        let mut parts = Vec::new();
        for field in fields {
            let operand = cx.nested(field.span, |cx| field.bind(cx))?;
            let value = match field.kind {
                Kind::Uniform(_) | Kind::Texture(_) | Kind::Sampler => cx.load(operand),
                _ => cx.convert(operand, &field.ty),
            };
            parts.extend(value?.parts);
        }
        Ok(parts)
    }

    fn bind_table(
        cx: &mut Lowering<'a>,
        name: &str,
        pointee: &Qualified,
        elements: &[Self],
    ) -> Result<Operand> {
        let ty = Type::Array(Rc::new(pointee.ty.clone()), elements.len() as u32);
        let value = Value::new(ty, Self::bind_all(cx, elements)?);
        let table = cx.private_copy(name, value)?;
        let address = cx.address_of(&table)?;
        Ok(cx.pointer(pointee.clone(), address).into())
    }

    fn bind_fields(&self, cx: &mut Lowering<'a>, fields: &[Self]) -> Result<Operand> {
        let parts = Self::bind_all(cx, fields)?;
        let whole = Qualified::from(self.ty.clone()).referent().clone();
        if parts.len() != cx.part_types(&whole.ty)?.len() {
            return Err(cx.unsupported(format_args!("a union in the argument buffer `{}`", self.name)));
        }
        let lvalue = Lvalue::frozen(Value::new(whole.ty.clone(), parts), cx.span);
        let space = whole.space.unwrap_or(lvalue.space);
        Ok(lvalue.in_space(space).const_if(whole.is_read_only()).into())
    }

    fn describe_all(&self, cx: &mut Lowering<'a>) -> Vec<Parameter> {
        match &self.kind {
            Kind::Fields(fields) | Kind::Table(_, fields) => {
                fields.iter().flat_map(|field| field.describe_all(cx)).collect()
            }
            _ => self.describe(cx).into_iter().collect(),
        }
    }

    fn bind_objects(&self, cx: &mut Lowering<'a>) -> Result<Operand> {
        let mut handles = Vec::new();
        for position in 0..self.array_length.unwrap_or(1) {
            let name = self
                .array_length
                .map_or(self.name.clone(), |_| format!("{}[{position}]", self.name));
            let resource = match &self.kind {
                Kind::Texture(texture) => cx.builder.texture(name, texture.can_write(), texture.ir_type()),
                _ => cx.builder.sampler(name, None),
            };
            self.resources.borrow_mut().push(resource);
            handles.push(cx.builder.handle(resource.into()));
        }
        Ok(Lvalue::frozen(Value::new(self.ty.clone(), handles), cx.span).into())
    }

    fn describe(&self, cx: &mut Lowering<'a>) -> Option<Parameter> {
        let mut resources = self.resources.take();
        resources.dedup();
        let (mut slots, mut offset) = (Vec::new(), 0);
        let is_writable = match &self.kind {
            Kind::Buffer(pointee, _) if pointee.space == Some(AddressSpace::Device) => {
                !pointee.is_const || cx.pointer_use.casts_const_away
            }
            _ => false,
        };
        for resource in &resources {
            match &mut cx.builder.kernel_mut().resources[resource.index()].kind {
                ResourceKind::Buffer { slot, writable, .. } => {
                    *writable |= is_writable;
                    slots.push(*slot);
                }
                ResourceKind::Texture { slot, .. } | ResourceKind::Sampler { index: slot } => {
                    slots.push(*slot)
                }
                ResourceKind::Uniform { offset: start, .. } => offset = *start,
                _ => {}
            }
        }
        // An element that the host could not fill is an error only where the kernel uses it.
        let mut layout = |pointee| element_layout(cx, pointee).unwrap_or_else(|_| Layout::scalar(Scalar::U8));
        let array_length = self.array_length;
        let kind = match &self.kind {
            Kind::Input(_) | Kind::Fields(_) | Kind::Table(..) => return None,
            Kind::Uniform(pointee) => ParameterKind::Constant {
                packed: None,
                layout: layout(pointee),
                offset,
                initial: None,
                block: None,
            },
            Kind::Buffer(pointee, _) => ParameterKind::Buffer {
                element: layout(pointee),
                kind: match (&pointee.ty, pointee.space) {
                    (_, Some(AddressSpace::Constant)) => BufferKind::Constant,
                    (Type::Void, _) => BufferKind::Bytes,
                    _ => BufferKind::Structured,
                },
                writable: is_writable,
                array_length,
                slots,
                counter_slots: Vec::new(),
            },
            Kind::Threadgroup(pointee) => ParameterKind::Threadgroup {
                element: layout(pointee),
                is_reference: matches!(self.ty, Type::Reference(_)),
                resource: resources.first().copied().unwrap_or(ResourceId(0)),
            },
            Kind::Texture(texture) => ParameterKind::Texture {
                ty: texture.ir_type(),
                channels: texture.channels(),
                encoding: None,
                writable: texture.can_write(),
                array_length,
                slots,
            },
            Kind::Sampler => ParameterKind::Sampler {
                default: None,
                texture: None,
                array_length,
                slots,
            },
        };
        Some(Parameter {
            name: self.name.clone(),
            type_name: self.ty.to_string(),
            index: self.index,
            place: place_of(self.span, cx.sources),
            is_reached: !resources.is_empty(),
            kind,
        })
    }
}

fn element_layout(cx: &mut Lowering, pointee: &Qualified) -> Result<Layout> {
    if pointee.ty == Type::Void {
        return Ok(Layout::scalar(Scalar::U8));
    }
    cx.layout(&pointee.ty)
}
