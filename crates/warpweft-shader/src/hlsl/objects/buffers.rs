//! Structured, typed, byte-address, append and consume buffers.

use std::ops::Range;

use warpweft_ir::{self as ir, Address, AtomicOp, Axis, BinaryOp, Query, Scalar, Target, Values};

use super::{Texture, integer, wrong_count};
use crate::hlsl::bindings::Bindings;
use crate::hlsl::intrinsics::{atomics, write_argument};
use crate::hlsl::types;
use crate::reflection::BufferKind;
use crate::semantic::maths::exactly;
use crate::semantic::{Call, Lowering, Lvalue, Operand, Result, Storage, Type, Value};
use crate::syntax::ast::AddressSpace;

pub struct Buffer<'b> {
    bindings: &'b Bindings,
    target: Target,
    element: Type,
    kind: BufferKind,
    writable: bool,
    /// What a typed buffer is, if it has a format.
    texture: Option<Value>,
}

impl<'b> Buffer<'b> {
    pub fn new(
        cx: &Lowering,
        bindings: &'b Bindings,
        object: &Value,
        kind: BufferKind,
        writable: bool,
    ) -> Result<Self> {
        let (target, element) = (cx.builder.target(object.parts[0]), types::element_of(&object.ty));
        let texture = match kind == BufferKind::Typed && bindings.is_in_texture(cx, &object.ty, target)? {
            true => Some(Value::new(
                types::row_of_texels(cx, &object.ty, writable)?,
                object.parts.clone(),
            )),
            false => None,
        };
        Ok(Self {
            bindings,
            target,
            element,
            kind,
            writable,
            texture,
        })
    }

    pub fn can_be_indexed(&self) -> bool {
        matches!(self.kind, BufferKind::Structured | BufferKind::Typed)
    }

    pub fn methods(&self) -> Vec<&'static str> {
        let mut methods = vec!["GetDimensions"];
        methods.extend_from_slice(match self.kind {
            BufferKind::Append => &["Append"],
            BufferKind::Consume => &["Consume"],
            BufferKind::Bytes => &["Load", "Load2", "Load3", "Load4"],
            BufferKind::Structured if self.writable => &["Load", "IncrementCounter", "DecrementCounter"],
            _ => &["Load"],
        });
        if self.kind == BufferKind::Bytes && self.writable {
            methods.extend(["Store", "Store2", "Store3", "Store4"]);
            methods.extend(atomics::method_names());
        }
        methods
    }

    /// Calls one of the [`methods`](Self::methods).
    pub fn call(&self, cx: &mut Lowering, call: &Call) -> Result<Value> {
        let arguments = call.arguments.to_vec();
        match call.name {
            "GetDimensions" => self.dimensions(cx, call),
            _ if call.name.starts_with("Load") && arguments.len() == 2 => {
                Err(cx.unsupported("the status of a load (tiled resources)"))
            }
            _ if self.kind == BufferKind::Bytes => self.call_on_bytes(cx, call),
            "Load" => {
                let [index] = exactly(cx, call.name, arguments)?;
                let element = self.element(cx, index)?;
                cx.load(element)
            }
            "Append" => {
                let [value] = exactly(cx, call.name, arguments)?;
                let value = cx.convert(value, &self.element)?;
                let index = self.count(cx, true);
                let element = self.element(cx, index.into())?;
                cx.store(&element, value).map(|_| Value::void())
            }
            _ => {
                let [] = exactly(cx, call.name, arguments)?;
                let index = self.count(cx, call.name == "IncrementCounter");
                if call.name != "Consume" {
                    return Ok(index);
                }
                let element = self.element(cx, index.into())?;
                cx.load(element)
            }
        }
    }

    pub fn element(&self, cx: &mut Lowering, index: Operand) -> Result<Lvalue> {
        if let Some(texture) = &self.texture {
            let index = Value::new(Type::UINT, [integer(cx, &index)?]);
            return Texture::of(cx, texture)?.texel(cx, texture.clone(), index);
        }
        let (stride, index) = (cx.size_of(&self.element)?, integer(cx, &index)?);
        Ok(self.lvalue(cx, index, stride, self.element.clone()))
    }

    fn lvalue(&self, cx: &mut Lowering, index: ir::Value, stride: u32, ty: Type) -> Lvalue {
        let address = cx
            .builder
            .element(&Address::start_of(self.target), index, stride, None);
        Lvalue {
            is_const: !self.writable,
            is_volatile: self.bindings.is_coherent(self.target),
            ..Lvalue::new(ty, Storage::Memory(address), AddressSpace::Device, cx.span)
        }
    }

    /// Moves the counter by one, and gives the index of the element that this adds or removes.
    fn count(&self, cx: &mut Lowering, goes_up: bool) -> Value {
        let counter = self.bindings.counter(&mut cx.builder, self.target);
        let change = cx.builder.constant(if goes_up { 1 } else { u32::MAX });
        let before = cx.builder.atomic(AtomicOp::Add, &counter, change);
        Value::new(
            Type::UINT,
            [cx.builder.binary_with(BinaryOp::Sub, before, u32::from(!goes_up))],
        )
    }

    pub fn length(&self, cx: &mut Lowering, stride: u32) -> ir::Value {
        match self.texture {
            Some(_) => cx.builder.query(self.target, Query::Texels(Axis::X)),
            None => cx.builder.length(self.target, stride),
        }
    }

    fn dimensions(&self, cx: &mut Lowering, call: &Call) -> Result<Value> {
        let stride = if self.kind == BufferKind::Bytes {
            1
        } else {
            cx.size_of(&self.element)?
        };
        let results = [self.length(cx, stride), cx.builder.constant(stride)];
        let has_stride = !matches!(self.kind, BufferKind::Bytes | BufferKind::Typed);
        if call.arguments.len() != 1 + usize::from(has_stride) {
            return Err(wrong_count(
                cx,
                call,
                if has_stride {
                    "a count and a stride"
                } else {
                    "a size"
                },
            ));
        }
        for (argument, result) in call.arguments.iter().zip(results) {
            write_argument(cx, call.name, argument, Value::new(Type::UINT, [result]))?;
        }
        Ok(Value::void())
    }

    fn call_on_bytes(&self, cx: &mut Lowering, call: &Call) -> Result<Value> {
        let words = call
            .name
            .chars()
            .last()
            .and_then(|digit| digit.to_digit(10))
            .unwrap_or(1);
        let written = call
            .template_arguments
            .first()
            .and_then(|argument| argument.as_type())
            .cloned();
        match call.arguments {
            [offset, operands @ ..] if call.name.starts_with("Interlocked") => {
                let ty = atomics::type_in_bytes(cx, call.name, operands);
                let offset = integer(cx, offset)?;
                let destination = self.lvalue(cx, offset, 1, ty);
                atomics::update(cx, call.name, &destination, operands)
            }
            [offset] if call.name.starts_with("Load") => {
                let ty = self.plain(cx, written.unwrap_or(Type::numeric(Scalar::U32, words)))?;
                let offset = integer(cx, offset)?;
                let lvalue = self.lvalue(cx, offset, 1, ty);
                let parts = in_pieces(cx, &lvalue, offset, |cx, piece, _| Ok(cx.load(piece)?.parts))?;
                Ok(Value::new(lvalue.ty, parts))
            }
            [offset, value] if call.name.starts_with("Store") => {
                let keeps_type = call.name == "Store" && cx.rules.stores_any_type;
                let own = keeps_type.then(|| value.ty().clone());
                let ty = self.plain(cx, written.or(own).unwrap_or(Type::numeric(Scalar::U32, words)))?;
                let (offset, value) = (integer(cx, offset)?, cx.load(value.clone())?);
                let (value, lvalue) = (cx.convert(value, &ty)?, self.lvalue(cx, offset, 1, ty));
                in_pieces(cx, &lvalue, offset, |cx, piece, parts| {
                    let part = Value::new(piece.ty.clone(), value.parts[parts].iter().copied());
                    cx.store(&piece, part).map(|_| Values::new())
                })?;
                Ok(Value::void())
            }
            _ if call.name.starts_with("Load") => Err(wrong_count(cx, call, "a byte offset")),
            _ => Err(wrong_count(cx, call, "a byte offset and a value")),
        }
    }

    fn plain(&self, cx: &mut Lowering, ty: Type) -> Result<Type> {
        if cx.contents(&ty)?.handles {
            return Err(cx.error(format!("a buffer cannot hold a `{ty}`")));
        }
        Ok(ty)
    }
}

/// Calls `access` on an lvalue in a byte-address buffer, or on each of its scalars if it runs past the end, since
/// those in range still count. `access` is told which parts of the whole it has, and its results are joined.
fn in_pieces(
    cx: &mut Lowering,
    lvalue: &Lvalue,
    offset: ir::Value,
    access: impl Fn(&mut Lowering, Lvalue, Range<usize>) -> Result<Values>,
) -> Result<Values> {
    let leaves = cx.leaves(&lvalue.ty)?;
    if leaves.len() <= 1 {
        return access(cx, lvalue.clone(), 0..leaves.len());
    }
    let (address, size) = (cx.address_of(lvalue)?, cx.size_of(&lvalue.ty)?);
    let offset = cx.builder.convert(offset, Scalar::U64);
    let (end, limit) = (
        cx.builder.binary_with(BinaryOp::Add, offset, size),
        cx.builder.query(address.target, Query::Size),
    );
    let fits = cx.builder.le(end, limit);
    cx.builder.begin_if(fits);
    let whole = access(cx, lvalue.clone(), 0..leaves.len())?;
    cx.builder.begin_else(&whole);
    let mut joined = Values::new();
    for (index, leaf) in leaves.iter().enumerate() {
        let scalar = Lvalue {
            ty: Type::Scalar(leaf.ty),
            storage: Storage::Memory(address.offset_by(leaf.offset)),
            ..lvalue.clone()
        };
        joined.extend(access(cx, scalar, index..index + 1)?);
    }
    Ok(cx.builder.end_if(&joined))
}
