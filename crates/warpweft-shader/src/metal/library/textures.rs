//! The methods of textures.

use std::collections::VecDeque;

use warpweft_ir::{
    self as ir, AtomicOp, Axis, BinaryOp, Dimension, MathFn, Query, ResourceId, Sampling, Scalar, Target,
    TextureAction, TextureOp, Values,
};

use super::Samplers;
use crate::metal::types::{Access, SAMPLER, Texture};
use crate::semantic::{Call, Lowering, Operand, Result, Type, Value};

const METHODS: [&str; 12] = [
    "read",
    "write",
    "sample",
    "sample_compare",
    "gather",
    "gather_compare",
    "get_width",
    "get_height",
    "get_depth",
    "get_array_size",
    "get_num_mip_levels",
    "fence",
];

const ATOMICS: [(&str, AtomicOp); 9] = [
    ("atomic_store", AtomicOp::Exchange),
    ("atomic_exchange", AtomicOp::Exchange),
    ("atomic_fetch_add", AtomicOp::Add),
    ("atomic_fetch_sub", AtomicOp::Add),
    ("atomic_fetch_and", AtomicOp::And),
    ("atomic_fetch_or", AtomicOp::Or),
    ("atomic_fetch_xor", AtomicOp::Xor),
    ("atomic_fetch_min", AtomicOp::Min),
    ("atomic_fetch_max", AtomicOp::Max),
];

const FACES: u32 = 6;

/// One call of a method, whose arguments are taken from the front.
struct Method<'m, 'a> {
    cx: &'m mut Lowering<'a>,
    name: &'m str,
    receiver: &'m str,
    texture: Texture,
    target: Target,
    arguments: VecDeque<Operand>,
}

pub fn has_method(name: &str) -> bool {
    METHODS.contains(&name)
}

pub fn call_method(
    cx: &mut Lowering,
    samplers: &Samplers,
    object: &Value,
    receiver: &str,
    call: &Call,
) -> Result<Value> {
    let name = call.name;
    let no_method = |cx: &Lowering| {
        cx.error(format!("a `{}` has no method `{name}`", object.ty))
            .with_suggestion(name, METHODS)
    };
    let texture = Texture::of(&object.ty).ok_or_else(|| no_method(cx))?;
    let (target, arguments) = (target_of(cx, object), call.arguments.iter().cloned().collect());
    let mut method = Method {
        cx,
        name,
        receiver,
        texture,
        target,
        arguments,
    };
    let axes = texture.dimension.axes();
    let result = match name {
        "read" | "atomic_load" => method.read(),
        "write" => method.write(),
        "sample" | "sample_compare" | "gather" | "gather_compare" => method.sample(samplers),
        "get_width" => method.size(Axis::X),
        "get_height" if axes >= 2 => method.size(Axis::Y),
        "get_depth" if axes == 3 => method.size(Axis::Z),
        "get_array_size" if texture.is_array => Ok(method.array_size()),
        "get_num_mip_levels" => Ok(Value::new(
            Type::UINT,
            [method.cx.builder.query(target, Query::Levels)],
        )),
        // A thread always sees its own writes.
        "fence" => Ok(Value::void()),
        _ if let Some(&(_, op)) = ATOMICS.iter().find(|(known, _)| *known == name) => method.atomic(op),
        _ => Err(no_method(method.cx).into()),
    }?;
    match method.arguments.len() {
        0 => Ok(result),
        extra => Err(cx.error(format!(
            "`{name}` takes {} arguments here, not {}",
            call.arguments.len() - extra,
            call.arguments.len()
        ))),
    }
}

pub fn is_null(cx: &mut Lowering, texture: &Value) -> Result<Value> {
    Texture::of(&texture.ty)
        .ok_or_else(|| cx.error(format!("expected a texture, not a `{}`", texture.ty)))?;
    let null = cx.builder.zero(Scalar::U32);
    Ok(Value::new(Type::BOOL, [cx.builder.eq(texture.parts[0], null)]))
}

/// An argument that a function constant has switched off names no resource, and so reads as zeros.
fn target_of(cx: &mut Lowering, object: &Value) -> Target {
    match cx.builder.target(object.parts[0]) {
        Target::Fixed(ResourceId(0)) => Target::Chosen(cx.builder.constant(u32::MAX)),
        target => target,
    }
}

impl Method<'_, '_> {
    fn require(&self, allowed: &[Access]) -> Result<()> {
        let (access, needed) = (self.texture.access, allowed[0].name());
        if allowed.contains(&access) {
            return Ok(());
        }
        let message = format!(
            "cannot `{}` `{}`: it is declared with `{}`",
            self.name,
            self.receiver,
            access.name()
        );
        Err(self
            .cx
            .error(message)
            .with_help(format_args!("declare it with `{needed}`"))
            .into())
    }

    /// The next argument, as numbers of a type. Any integer type will do for integers.
    fn take(&mut self, what: &str, scalar: Scalar, count: usize) -> Result<Values> {
        let ty = Type::numeric(scalar, count as u32);
        let argument = self.arguments.pop_front();
        let argument =
            argument.ok_or_else(|| self.cx.error(format!("`{}` needs {what}, a `{ty}`", self.name)))?;
        let is_integer_vector =
            argument.ty().is_vector() && argument.ty().scalar().is_some_and(Scalar::is_integer);
        let value = match argument.ty() {
            Type::Enum(_) => self.cx.cast(argument, &ty),
            _ if is_integer_vector && scalar.is_integer() => self.cx.cast(argument, &ty),
            _ => self.cx.convert(argument, &ty),
        };
        Ok(value
            .map_err(|error| error.with_note(format_args!("`{}` needs {what} here", self.name)))?
            .parts)
    }

    fn take_index(&mut self, what: &str, is_present: bool) -> Result<Option<ir::Value>> {
        is_present
            .then(|| Ok(self.take(what, Scalar::U32, 1)?[0]))
            .transpose()
    }

    /// An operation on the texel that the next arguments name.
    fn texel(&mut self, has_level: bool) -> Result<TextureOp> {
        let Texture {
            dimension, is_array, ..
        } = self.texture;
        let coordinates = self.take("a position", Scalar::U32, dimension.axes())?;
        let face = self.take_index("a face", dimension == Dimension::Cube)?;
        let layer = match (face, self.take_index("an array index", is_array)?) {
            (Some(face), Some(cube)) => {
                let faces = self.cx.builder.constant(FACES);
                Some(self.cx.builder.fma(cube, faces, face))
            }
            (face, layer) => face.or(layer),
        };
        let level = self.take_index("a level", has_level && !self.arguments.is_empty())?;
        Ok(TextureOp {
            texture: self.target,
            action: TextureAction::Read,
            coordinates,
            layer,
            level,
        })
    }

    fn take_colour(&mut self) -> Result<Values> {
        let colour = self.take("a colour", self.texture.component, 4)?;
        Ok(colour
            .into_iter()
            .map(|channel| self.cx.builder.widen(channel))
            .collect())
    }

    /// Runs an operation, and gives `count` channels of the texture's own type.
    fn run(&mut self, op: TextureOp, count: u32) -> Value {
        let (builder, component) = (&mut self.cx.builder, self.texture.component);
        let channels = builder.texture_op(op, component.widened());
        let channels = channels.into_iter().cycle().take(count as usize);
        Value::new(
            Type::numeric(component, count),
            channels.map(|channel| builder.convert(channel, component)),
        )
    }

    fn read(&mut self) -> Result<Value> {
        self.require(&[Access::Read, Access::Sample, Access::ReadWrite])?;
        let op = self.texel(true)?;
        Ok(self.run(op, self.texture.channels().into()))
    }

    fn write(&mut self) -> Result<Value> {
        self.require(&[Access::Write, Access::ReadWrite])?;
        let action = TextureAction::Write(self.take_colour()?);
        let op = TextureOp {
            action,
            ..self.texel(true)?
        };
        self.cx.builder.texture_op(op, self.texture.component.widened());
        Ok(Value::void())
    }

    fn atomic(&mut self, op: AtomicOp) -> Result<Value> {
        self.require(&[Access::ReadWrite])?;
        if !matches!(self.texture.component, Scalar::I32 | Scalar::U32) {
            return Err(self
                .cx
                .error(format!("`{}` needs a texture of `int` or `uint`", self.name)));
        }
        let texel = self.texel(false)?;
        let operand = self.take_colour()?[0];
        let operand = if self.name == "atomic_fetch_sub" {
            self.cx.builder.neg(operand)
        } else {
            operand
        };
        Ok(self.run(
            TextureOp {
                action: TextureAction::Atomic(op, Values::from_elem(operand, 1)),
                ..texel
            },
            4,
        ))
    }

    fn size(&mut self, axis: Axis) -> Result<Value> {
        let mut size = self.cx.builder.query(self.target, Query::Texels(axis));
        if let Some(level) = self.take_index("a level", !self.arguments.is_empty())? {
            let halved = self.cx.builder.shr(size, level);
            size = self.cx.builder.binary_with(BinaryOp::Max, halved, 1);
        }
        Ok(Value::new(Type::UINT, [size]))
    }

    fn array_size(&mut self) -> Value {
        let layers = self.cx.builder.query(self.target, Query::Layers);
        let each = if self.texture.dimension == Dimension::Cube {
            FACES
        } else {
            1
        };
        Value::new(
            Type::UINT,
            [self.cx.builder.binary_with(BinaryOp::Div, layers, each)],
        )
    }

    fn take_sampler(&mut self) -> Result<Target> {
        let is_sampler = |argument: &Operand| {
            argument
                .ty()
                .as_object()
                .is_some_and(|object| object.name == SAMPLER)
        };
        let argument = self.arguments.pop_front().filter(is_sampler);
        let sampler = self
            .cx
            .load(argument.ok_or_else(|| self.cx.error(format!("`{}` needs a sampler first", self.name)))?)?;
        Ok(target_of(self.cx, &sampler))
    }

    fn sample(&mut self, samplers: &Samplers) -> Result<Value> {
        self.require(&[Access::Sample])?;
        let Texture {
            dimension,
            is_array,
            is_depth,
            ..
        } = self.texture;
        let (gathers, compares) = (self.name.starts_with("gather"), self.name.ends_with("compare"));
        if (compares && !is_depth) || (gathers && dimension.axes() != 2) {
            return Err(self
                .cx
                .error(format!("`{}` has no method `{}`", self.receiver, self.name)));
        }
        let is_cube = dimension == Dimension::Cube;
        let sampler = self.take_sampler()?;
        let coordinates = self.take(
            "coordinates",
            Scalar::F32,
            if is_cube { 3 } else { dimension.axes() },
        )?;
        let layer = self.take_index("an array index", is_array)?;
        let reference = compares
            .then(|| self.take("a value to compare with", Scalar::F32, 1))
            .transpose()?;
        let (sampler, level) = match self.take_level()? {
            None if gathers => (sampler, None),
            level => samplers.resolve(self.cx, sampler, level),
        };
        let has_offset = !is_cube && !self.arguments.is_empty();
        let offset = has_offset
            .then(|| self.take("an offset", Scalar::I32, dimension.axes()))
            .transpose()?;
        let sampling = Sampling {
            sampler,
            offset: offset.unwrap_or_default(),
            reference: reference.map(|its| its[0]),
        };
        let (action, count) = match gathers {
            true => (TextureAction::Gather(sampling, self.take_component()?), 4),
            false => (TextureAction::Sample(sampling), self.texture.channels().into()),
        };
        Ok(self.run(
            TextureOp {
                texture: self.target,
                action,
                coordinates,
                layer,
                level,
            },
            count,
        ))
    }

    fn take_component(&mut self) -> Result<u8> {
        let Some(component) = self.take_index("a component", !self.arguments.is_empty())? else {
            return Ok(0);
        };
        let constant = self
            .cx
            .builder
            .constant_of(component)
            .filter(|constant| constant.bits < 4);
        constant
            .map(|constant| constant.bits as u8)
            .ok_or_else(|| self.cx.error("the component must be a constant"))
    }

    /// The level that options such as `level(2)` ask for. Without one, a kernel samples level 0.
    fn take_level(&mut self) -> Result<Option<ir::Value>> {
        let mut level = None;
        while let Some(option) = self
            .arguments
            .pop_front_if(|next| matches!(next.ty(), Type::Struct(_)))
        {
            let option = self.cx.load(option)?;
            let axes = self.texture.dimension.axes();
            level = Some(match (option.ty.to_string().as_str(), &option.parts[..]) {
                ("level" | "bias", &[wanted]) => wanted,
                ("min_lod_clamp", &[least]) => level.map_or(least, |level| self.cx.builder.max(level, least)),
                ("gradient2d" | "gradient3d", slopes) if slopes.len() == 2 * axes => {
                    self.level_of_gradients(slopes)
                }
                (other, _) => return Err(self.cx.unsupported(format_args!("sampling with a `{other}`"))),
            });
        }
        Ok(level)
    }

    /// The base-2 logarithm of the longer of two steps, in texels.
    fn level_of_gradients(&mut self, slopes: &[ir::Value]) -> ir::Value {
        let builder = &mut self.cx.builder;
        let size = Axis::ALL.map(|axis| {
            let texels = builder.query(self.target, Query::Texels(axis));
            builder.convert(texels, Scalar::F32)
        });
        let (across, down) = slopes.split_at(slopes.len() / 2);
        let [across, down] = [across, down].map(|slope| {
            let step = builder.zip(BinaryOp::Mul, slope, &size[..slope.len()]);
            builder.magnitude(&step)
        });
        let longer = builder.max(across, down);
        builder.math(MathFn::Log2, &[longer])
    }
}
