//! A kernel's entry: its thread id, and the resources behind its parameters and captures.

use std::rc::Rc;

use warpweft_ir::{self as ir, Axis, Builder, ResourceKind};

use super::call::Callee;
use super::value::{Borrow, Memory, Place, Value, borrow_of};
use super::variables::Storage;
use super::{Flow, Frame, LowerError, Lowering, Stop, caught};
use crate::data::{HostValue, Kind, Type};
use crate::quotation::Function;
use crate::quotation::tree::Pattern;

/// Lowering recurses through the syntax of every call in progress, which a small stack cannot hold.
const STACK_SIZE: usize = 64 << 20;

/// A kernel before it is lowered.
pub struct Entry {
    pub name: String,
    pub function: Function,
    /// The type of the first parameter: an integer, or a vector of two or three.
    pub id: Type,
    /// None gives 256, 16x16 or 8x8x4.
    pub group_size: Option<[u32; 3]>,
    /// One for each further parameter, then one for each capture.
    pub inputs: Vec<Input>,
}

/// Where a parameter or a capture gets its value.
pub enum Input {
    /// From each launch, which supplies these in order:
    /// - a buffer for a reference to a slice, or for a mutable reference to one element;
    /// - a texture for a reference to an image;
    /// - a buffer of items and one of their count for a reference to an append buffer;
    /// - a buffer and uniform bytes for its size, for a reference to an array with axes;
    /// - a sampler's state;
    /// - the same for each field of a struct that holds any of these, where every `&T` is a buffer;
    /// - and for anything else uniform bytes, at the next multiple of the type's alignment.
    Launch(Type),
    /// As `Launch`, for a shared reference to the one element of a buffer.
    Element(Type),
    /// From the host, once.
    Constant(HostValue),
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Uniform,
    Buffer,
}

/// The IR of a kernel. A resource that it never writes is read-only, whatever its parameter says.
pub fn lower(entry: Entry) -> Result<ir::Kernel, LowerError> {
    let thread = std::thread::Builder::new()
        .name("warpweft lowering".into())
        .stack_size(STACK_SIZE);
    let thread = thread
        .spawn(|| lower_here(entry))
        .map_err(|error| unplaced(format!("cannot start a thread: {error}")))?;
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn unplaced(message: String) -> LowerError {
    LowerError { place: None, message }
}

fn lower_here(entry: Entry) -> Result<ir::Kernel, LowerError> {
    let Entry {
        name,
        function,
        id,
        group_size,
        inputs,
    } = entry;
    let group_size = group_size.unwrap_or(match id.scalar_count() {
        1 => [256, 1, 1],
        2 => [16, 16, 1],
        _ => [8, 8, 4],
    });
    let (callee, mut storage) = (Rc::new(Callee::new(function)), Storage::default());
    loop {
        let mut lowering = Lowering {
            builder: Builder::new(&name, group_size),
            frame: Frame {
                callee: callee.clone(),
                locals: Vec::new(),
            },
            exits: Vec::new(),
            calls: Vec::new(),
            callees: Default::default(),
            tables: Default::default(),
            written: Default::default(),
            borrowers: Vec::new(),
            storage,
            iterations: Vec::new(),
        };
        match lowering.kernel(&id, &inputs) {
            Err(Stop::Restart) => storage = lowering.storage,
            Err(Stop::Failed(error)) => return Err(*error),
            _ => return (lowering.builder.finish()).map_err(|error| unplaced(error.to_string())),
        }
    }
}

fn name_of(parameter: &Pattern) -> Option<&str> {
    match parameter {
        Pattern::Bind { name, .. } | Pattern::Capture { name, .. } => Some(name),
        Pattern::Typed { inner, .. } => name_of(inner),
        _ => None,
    }
}

impl Lowering {
    fn kernel(&mut self, id: &Type, inputs: &[Input]) -> Flow<()> {
        let callee = self.frame.callee.clone();
        let routine = &callee.definition.routine;
        self.learn_iterations(&callee.function);
        let axes = Axis::ALL[..id.scalar_count()].iter();
        let coordinates: Vec<_> = axes
            .map(|&axis| self.builder.input(ir::Input::GlobalId(axis)))
            .collect();
        let id = self.unflatten(id, &coordinates)?;
        self.match_pattern(&routine.parameters[0], Place::Value(id))?;

        let mut uniform_size = 0;
        for (position, (pattern, input)) in routine.parameters[1..].iter().zip(inputs).enumerate() {
            let name = name_of(pattern).map_or_else(|| format!("argument {}", position + 1), String::from);
            let place = match input {
                Input::Launch(ty) => self.parameter(&name, ty, Source::Uniform, &mut uniform_size)?,
                Input::Element(ty) => self.parameter(&name, ty, Source::Buffer, &mut uniform_size)?,
                Input::Constant(constant) => self.place_of_constant(constant),
            };
            self.match_pattern(pattern, place)?;
        }
        let bound = self.builder.kernel().resources.len();
        caught(self.run(routine))?;
        self.seal_unwritten(bound);
        Ok(())
    }

    /// `source` says where a `&T` of plain data leads.
    fn parameter(&mut self, name: &str, ty: &Type, source: Source, uniform_size: &mut usize) -> Flow<Place> {
        let Some(referent) = ty.referent() else {
            return self.value_parameter(name, ty, uniform_size);
        };
        let borrow = borrow_of(ty);
        let target = match &referent.kind {
            &Kind::Image(texture) => {
                let texture = self.builder.texture(name, borrow == Borrow::Mutable, texture);
                Place::Value(Value::Resource(referent.clone(), texture.into()))
            }
            Kind::Append | Kind::Shaped => {
                let [elements, other] = [0, 1].map(|position| &referent.fields[position]);
                let slice = elements.ty.innermost();
                let elements = self.buffer(name, borrow, slice.element().unwrap_or(slice), slice);
                let other_name = format!("the {} of {name}", other.name);
                let other = self.parameter(&other_name, &other.ty, Source::Buffer, uniform_size)?;
                let parts = [Value::reference(Borrow::Mutable, elements), self.read(&other)?];
                Place::Fields(referent.clone(), parts.map(Place::Value).into())
            }
            Kind::Slice(element) => self.buffer(name, borrow, element, referent),
            _ if referent.is_data() && (borrow == Borrow::Mutable || source == Source::Buffer) => {
                self.buffer(name, borrow, referent, referent)
            }
            _ => self.parameter(name, referent, source, uniform_size)?,
        };
        Ok(Place::Value(Value::reference(borrow, target)))
    }

    fn value_parameter(&mut self, name: &str, ty: &Type, uniform_size: &mut usize) -> Flow<Place> {
        if let Kind::Sampler(_) = ty.kind {
            let sampler = self.builder.sampler(name, None);
            return Ok(Place::Value(Value::Resource(ty.clone(), sampler.into())));
        }
        if !ty.is_data() {
            let fields = ty.fields.iter().map(|field| {
                self.parameter(
                    &format!("{name}.{}", field.name),
                    &field.ty,
                    Source::Buffer,
                    uniform_size,
                )
            });
            return Ok(Place::Fields(ty.clone(), fields.collect::<Flow<_>>()?));
        }
        let offset = uniform_size.next_multiple_of(ty.align);
        *uniform_size = offset + ty.size;
        self.note_sizes(ty, offset);
        let uniform = self.builder.uniform(name, offset as u32, ty.size as u32);
        Ok(Place::Memory(Memory::whole(uniform, ty.clone())))
    }

    /// Notes where the `usize`s and `isize`s lie in a uniform value, outside its arrays.
    fn note_sizes(&mut self, ty: &Type, offset: usize) {
        let offsets = match ty.name {
            "usize" | "isize" if ty.number().is_some() => vec![0],
            name if ty.kind == Kind::Vector && name.starts_with("USize") => {
                ty.parts().map(|part| part.0).collect()
            }
            _ => {
                return (ty.fields.iter())
                    .for_each(|field| self.note_sizes(&field.ty, offset + field.offset));
            }
        };
        let arguments = offsets.into_iter().map(|within| ir::SizeArgument {
            offset: (offset + within) as u32,
            is_signed: ty.name == "isize",
        });
        self.builder.kernel_mut().size_arguments.extend(arguments);
    }

    fn buffer(&mut self, name: &str, borrow: Borrow, element: &Type, ty: &Type) -> Place {
        let buffer = self
            .builder
            .buffer(name, borrow == Borrow::Mutable, element.size as u32);
        Place::Memory(Memory::whole(buffer, ty.clone()))
    }

    /// Makes those of the first `count` resources read-only that nothing can have written.
    fn seal_unwritten(&mut self, count: usize) {
        if self.written.iter().any(|target| target.fixed().is_none()) {
            return;
        }
        for (id, resource) in (0..).zip(&mut self.builder.kernel_mut().resources[..count]) {
            if let ResourceKind::Buffer { writable, .. } | ResourceKind::Texture { writable, .. } =
                &mut resource.kind
            {
                *writable &= self.written.contains(&ir::ResourceId(id).into());
            }
        }
    }
}
