//! A kernel's arguments: what each one is, its index, and what the host must bind to it.

use std::cell::RefCell;
use std::rc::Rc;

use warpweft_ir::{Address, Layout, ResourceId, ResourceKind, Scalar};

use super::entries::{count, find_attribute, only_argument};
use super::inputs::{self, ThreadInput};
use super::types::{SAMPLER, Texture};
use crate::diagnostic::Diagnostic;
use crate::options::Variant;
use crate::reflection::{BufferKind, Parameter, ParameterKind, place_of};
use crate::semantic::{
    Deferred, Instance, Lowering, Operand, Place, Qualified, ResolvedParameter, Result, ScopeId, Type, Value,
};
use crate::source::Span;
use crate::syntax::ast::{AddressSpace, Attribute, Expr};

/// The attributes that give an index. Each has a table of its own.
const TABLES: [&str; 4] = ["buffer", "texture", "sampler", "threadgroup"];

/// Attributes that change nothing here.
const HINTS: [&str; 8] = [
    "id",
    "maybe_unused",
    "unused",
    "raster_order_group",
    "aligned",
    "alignas",
    "restrict",
    "noalias",
];

/// The most bytes of `constant T&` arguments that travel with a launch. The rest are buffers.
const MOST_UNIFORM_BYTES: u32 = 2048;

/// The most textures or samplers in one array.
const LONGEST_ARRAY: u32 = 1024;

enum Kind<'a> {
    Input(ThreadInput),
    /// A `constant T&` that is given as a plain value.
    Uniform(Qualified),
    Buffer(Qualified),
    Threadgroup(Qualified),
    Texture(Texture),
    Sampler,
    /// A struct that holds resources: an argument buffer. The host sets each field as `argument.field`.
    Fields(Vec<Argument<'a>>),
}

impl Kind<'_> {
    fn table(&self) -> Option<&'static str> {
        match self {
            Self::Input(_) => None,
            Self::Uniform(_) | Self::Buffer(_) | Self::Fields(_) => Some("buffer"),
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
    /// The argument exists only if this function constant holds.
    condition: Option<&'a Expr>,
    scope: ScopeId,
    /// Filled when the kernel first uses the argument.
    resources: RefCell<Vec<ResourceId>>,
}

pub struct Arguments<'a>(Vec<Rc<Argument<'a>>>);

impl<'a> Arguments<'a> {
    pub fn of(cx: &mut Lowering<'a>, instance: &Instance<'a>, variant: &Variant) -> Result<Self> {
        let mut arguments = Vec::new();
        let mut uniform_bytes = 0;
        for parameter in &instance.parameters {
            let mut argument = cx.nested(parameter.syntax.span, |cx| {
                Argument::of_parameter(cx, parameter, instance.scope)
            })?;
            if let (Kind::Buffer(pointee), Type::Reference(_)) = (&argument.kind, &argument.ty)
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
        Ok(Self(arguments.into_iter().map(Rc::new).collect()))
    }

    pub fn deferred(&self) -> Vec<Deferred<'a>> {
        let defer = |argument: &Rc<Argument<'a>>| -> Deferred<'a> {
            let argument = argument.clone();
            Rc::new(move |cx| argument.bind(cx))
        };
        self.0.iter().map(defer).collect()
    }

    /// The parameters, and the size of the uniform block.
    pub fn finish(self, cx: &mut Lowering<'a>) -> (Vec<Parameter>, u32) {
        (
            self.0
                .iter()
                .flat_map(|argument| argument.describe_all(cx))
                .collect(),
            uniform_size(cx),
        )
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
        if argument.index.is_none() && argument.kind.table().is_some() {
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

/// The element type and length of `array<T, N>`, or else the type itself.
fn split_array(cx: &mut Lowering, ty: &Type) -> Result<(Type, Option<u32>)> {
    Ok(match (ty, cx.struct_fields(ty)?.as_slice()) {
        (Type::Array(element, length), _) | (_, [(_, Type::Array(element, length))]) => {
            (Type::clone(element), Some(*length))
        }
        _ => (ty.clone(), None),
    })
}

impl<'a> Argument<'a> {
    fn of_parameter(
        cx: &mut Lowering<'a>,
        parameter: &ResolvedParameter<'a>,
        scope: ScopeId,
    ) -> Result<Self> {
        let (syntax, mut ty) = (parameter.syntax, parameter.ty.ty.clone());
        let name = syntax
            .name
            .as_ref()
            .map_or_else(|| cx.quote(syntax.span), |name| name.name.to_string());
        // An array of textures has been taken for a pointer.
        if matches!(&ty, Type::Pointer(to) if to.ty.as_object().is_some() && to.space.is_none()) {
            ty = cx.resolve_type(&syntax.ty)?.ty;
        }
        let span = syntax.name.as_ref().map_or(syntax.span, |name| name.span);
        Self::new(cx, name, span, ty, &syntax.attributes, scope)
    }

    fn fields(cx: &mut Lowering<'a>, owner: &str, ty: &Type, scope: ScopeId) -> Result<Kind<'a>> {
        let mut fields = Vec::new();
        for (field, mut ty) in cx.struct_fields(ty)? {
            let name = format!("{owner}.{}", field.name.name);
            let is_plain = !holds_resources(cx, &ty)?;
            let value = Qualified {
                space: Some(AddressSpace::Constant),
                ..ty.clone().into()
            };
            if is_plain {
                ty = Type::Reference(Rc::new(value.clone()));
            }
            let argument = cx.nested(field.span, |cx| {
                Self::new(cx, name, field.name.span, ty, &field.attributes, scope)
            })?;
            fields.push(if is_plain {
                Self {
                    kind: Kind::Uniform(value),
                    ..argument
                }
            } else {
                argument
            });
        }
        Ok(Kind::Fields(fields))
    }

    fn new(
        cx: &mut Lowering<'a>,
        name: String,
        span: Span,
        ty: Type,
        attributes: &'a [Attribute],
        scope: ScopeId,
    ) -> Result<Self> {
        attributes.iter().try_for_each(check_attribute)?;
        let whole = Qualified::from(ty.clone()).referent().ty.clone();
        let (element, array_length) = split_array(cx, &ty)?;
        if array_length.is_some_and(|length| !(1..=LONGEST_ARRAY).contains(&length)) {
            return Err(cx.error(format!(
                "an array of textures or samplers must have 1 to {LONGEST_ARRAY}"
            )));
        }
        let input = attributes
            .iter()
            .find_map(|its| Some((&its.name.name, ThreadInput::named(&its.name.name)?)));
        let kind = match input {
            Some((attribute, input)) => input
                .check_type(cx, attribute, &ty)
                .map(|()| Kind::Input(input))?,
            None if matches!(whole, Type::Struct(_))
                && array_length.is_none()
                && holds_resources(cx, &whole)? =>
            {
                Self::fields(cx, &name, &whole, scope)?
            }
            None => resource_kind(cx, &name, &element, array_length.is_some())?,
        };
        let mut index = None;
        for attribute in attributes
            .iter()
            .filter(|its| TABLES.contains(&its.name.name.as_str()))
        {
            if kind.table() != Some(&attribute.name.name) {
                let message = format!(
                    "`{name}` is a `{ty}`, which cannot be a `{}` argument",
                    attribute.name.name
                );
                return Err(Diagnostic::error(attribute.span, message).into());
            }
            index = Some(count(cx, only_argument(attribute)?)?);
        }
        let condition = find_attribute(attributes, "function_constant")
            .map(only_argument)
            .transpose()?;
        Ok(Self {
            name,
            span,
            ty,
            kind,
            array_length,
            index,
            condition,
            scope,
            resources: RefCell::default(),
        })
    }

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

    /// Declares the argument's resources, and gives its value.
    fn bind(&self, cx: &mut Lowering<'a>) -> Result<Operand> {
        if self.is_switched_off(cx)? {
            return Ok(match &self.ty {
                Type::Reference(referent) => Place::nowhere(referent, cx.span).into(),
                ty => cx.zero(ty)?.into(),
            });
        }
        let name = self.name.as_str();
        let (resource, pointee) = match &self.kind {
            Kind::Input(input) => return Ok(input.value(cx, &self.ty).into()),
            Kind::Texture(_) | Kind::Sampler => return self.bind_objects(cx),
            Kind::Fields(fields) => return self.bind_fields(cx, fields),
            Kind::Uniform(pointee) => {
                let layout = element_layout(cx, pointee)?;
                let offset = uniform_size(cx).next_multiple_of(layout.align.min(16));
                (cx.builder.uniform(name, offset, layout.size), pointee)
            }
            Kind::Buffer(pointee) => {
                let size = element_layout(cx, pointee)?.size;
                (cx.builder.buffer(name, !pointee.is_read_only(), size), pointee)
            }
            Kind::Threadgroup(pointee) => {
                let size = element_layout(cx, pointee)?.size;
                (cx.builder.shared(name, size), pointee)
            }
        };
        self.resources.borrow_mut().push(resource);
        Ok(match self.ty {
            Type::Reference(_) => Place::in_memory(pointee, Address::start_of(resource), cx.span).into(),
            _ => cx.pointer(pointee.clone(), Address::start_of(resource)).into(),
        })
    }

    fn bind_fields(&self, cx: &mut Lowering<'a>, fields: &[Self]) -> Result<Operand> {
        let mut parts = Vec::new();
        for field in fields {
            let operand = field.bind(cx)?;
            let value = if matches!(field.kind, Kind::Buffer(_)) {
                cx.convert(operand, &field.ty)
            } else {
                cx.load(operand)
            };
            parts.extend(value?.parts);
        }
        let whole = Qualified::from(self.ty.clone()).referent().clone();
        if parts.len() != cx.part_types(&whole.ty)?.len() {
            return Err(cx.unsupported(format_args!("a union in the argument buffer `{}`", self.name)));
        }
        let place = Place::frozen(Value::new(whole.ty.clone(), parts), cx.span);
        Ok(Place {
            space: whole.space.unwrap_or(place.space),
            is_const: whole.is_read_only(),
            ..place
        }
        .into())
    }

    fn describe_all(&self, cx: &mut Lowering<'a>) -> Vec<Parameter> {
        match &self.kind {
            Kind::Fields(fields) => fields.iter().flat_map(|field| field.describe_all(cx)).collect(),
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
        Ok(Place::frozen(Value::new(self.ty.clone(), handles), cx.span).into())
    }

    fn describe(&self, cx: &mut Lowering<'a>) -> Option<Parameter> {
        let resources = self.resources.take();
        let (mut slots, mut offset) = (Vec::new(), 0);
        let is_writable = match &self.kind {
            Kind::Buffer(pointee) if pointee.space == Some(AddressSpace::Device) => {
                !pointee.is_const || cx.casts_const_away()
            }
            _ => false,
        };
        for resource in &resources {
            match &mut cx.builder.kernel_mut().resources[resource.index()].kind {
                ResourceKind::Buffer { slot, writable, .. } => {
                    *writable = is_writable;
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
            Kind::Input(_) | Kind::Fields(_) => return None,
            Kind::Uniform(pointee) => ParameterKind::Constant {
                packed: None,
                layout: layout(pointee),
                offset,
                initial: None,
                block: None,
            },
            Kind::Buffer(pointee) => ParameterKind::Buffer {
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
        .map_err(|error| match error.message.ends_with("is not supported") {
            true => error
                .with_help("pass an argument buffer by reference, and set its fields by name")
                .into(),
            false => error,
        })
}

fn check_attribute(attribute: &Attribute) -> Result<()> {
    let name = attribute.name.name.as_str();
    let known = || inputs::names().chain(TABLES).chain(["function_constant"]);
    if known().chain(HINTS).any(|known| known == name.trim_matches('_')) || name.contains("::") {
        return Ok(());
    }
    let error = match name {
        "stage_in" | "grid_origin" | "grid_size" => Diagnostic::unsupported(
            attribute.name.span,
            format_args!("`{name}` (stage input) in a kernel"),
        ),
        _ => Diagnostic::error(
            attribute.name.span,
            format!("`{name}` is not an attribute of a kernel's argument"),
        ),
    };
    Err(error.with_suggestion(name, known()).into())
}

fn holds_resources(cx: &mut Lowering, ty: &Type) -> Result<bool> {
    match ty {
        Type::Pointer(_) | Type::Reference(_) | Type::Object(_) => Ok(true),
        Type::Array(element, _) => holds_resources(cx, element),
        _ => cx
            .struct_fields(ty)?
            .iter()
            .try_fold(false, |found, (field, ty)| {
                Ok(found || cx.nested(field.span, |cx| holds_resources(cx, ty))?)
            }),
    }
}

fn resource_kind<'a>(cx: &Lowering, name: &str, ty: &Type, is_array: bool) -> Result<Kind<'a>> {
    match ty {
        Type::Pointer(pointee) | Type::Reference(pointee) if !is_array => {
            let pointee = Qualified::clone(pointee);
            match pointee.space {
                Some(AddressSpace::Device | AddressSpace::Constant) => Ok(Kind::Buffer(pointee)),
                Some(AddressSpace::Threadgroup) => Ok(Kind::Threadgroup(pointee)),
                _ => Err(cx.error(format!(
                    "`{name}` must point to `device`, `constant` or `threadgroup` memory"
                ))),
            }
        }
        Type::Object(object) if object.name == SAMPLER => Ok(Kind::Sampler),
        _ if let Some(texture) = Texture::of(ty) => Ok(Kind::Texture(texture)),
        Type::Struct(_) | Type::Pointer(_) => {
            Err(cx.unsupported(format_args!("passing `{name}` to a kernel by value")))
        }
        _ => {
            let error = cx.error(format!(
                "the argument `{name}` needs an attribute such as `thread_position_in_grid`"
            ));
            Err(error
                .with_help(format_args!(
                    "for a value from the host, write `constant {ty} &{name}`"
                ))
                .into())
        }
    }
}
