//! One launch. Its arguments are read and checked with the interpreter's lock, and then set and run without it.

use std::ops::Range;

use pyo3::prelude::*;
use smallvec::SmallVec;
use warpweft::{DeviceKind, Error, Format, Result, ScalarType, ShaderKernel, TextureShape};

use super::constant::Numbers;
use super::signature::Role;
use super::tape::{Subject, Tape, Taped};
use crate::array::{Array, Operand, Staged};
use crate::buffer::Buffer;
use crate::device::{Handle, Streams};
use crate::dtype::{Item, describe};
use crate::error::{refusal, type_name};
use crate::grid::Grid;
use crate::process::interruptibly;
use crate::recording::{self, Held};
use crate::sampler::Sampler;
use crate::texture::Texture;
use crate::texture::layout::{self, Formats};

#[derive(Clone, Copy)]
enum Bytes<'a> {
    Own(&'a warpweft::Buffer<u8>),
    /// An index among the operands.
    Array(usize),
}

impl<'a> Bytes<'a> {
    /// None if the kernel has them already.
    fn on_device(self, staged: &'a Staged) -> Option<&'a warpweft::Buffer<u8>> {
        match self {
            Self::Own(buffer) => Some(buffer),
            Self::Array(index) => staged.buffers[index].as_ref(),
        }
    }
}

enum Value<'a> {
    Numbers(Numbers),
    Buffer(Bytes<'a>),
    Texture(&'a warpweft::Texture),
    Texels(Bytes<'a>, TextureShape, Format),
    Sampler(warpweft::Sampler),
    ThreadgroupBytes(usize),
}

/// The arrays that a kernel's last launch has left set. A loop mostly passes the same ones again.
#[derive(Default)]
pub struct Leftovers {
    device: Option<warpweft::Device>,
    /// For each value, its addresses if it was an array.
    spans: Vec<Option<Range<usize>>>,
}

#[derive(Default)]
pub struct Call<'a, 'py> {
    values: SmallVec<[(&'a str, Value<'a>); 6]>,
    counts: Option<Bytes<'a>>,
    operands: SmallVec<[Operand; 4]>,
    /// For each operand, its name and the value that it describes.
    sources: SmallVec<[(&'a str, &'a Bound<'py, PyAny>); 4]>,
    /// Our own buffers and textures, each with its name and its device.
    resources: SmallVec<[(&'a str, &'a Bound<'py, PyAny>, &'a Handle); 4]>,
    streams: Streams,
}

impl<'a, 'py> Call<'a, 'py> {
    pub fn add(&mut self, name: &'a str, role: &Role, value: &'a Bound<'py, PyAny>) -> PyResult<()> {
        let unsuitable =
            |expected: &str| refusal(format!("`{name}` takes {expected}, not a `{}`", type_name(value)));
        let converted = match role {
            Role::Settled | Role::Compound => return Ok(()),
            // Setting it fails, and says which name may have been meant.
            Role::Unknown => Value::Numbers(Numbers::new()),
            Role::Constant(_, element) if let Ok(buffer) = value.cast::<Buffer>() => {
                if let Some(element) = element {
                    element.check_item(value.py(), name, &buffer.get().item)?;
                }
                Value::Buffer(self.own(name, value, buffer.get())?)
            }
            Role::Constant(form, _) => Value::Numbers(form.numbers(name, value)?),
            Role::Buffer {
                element,
                form,
                is_written,
                is_counted,
            } => {
                let check = |item: &Item, shape: &[usize]| match element {
                    Some(element) => element.check(value.py(), name, item, shape),
                    None => Ok(()),
                };
                match self.memory(name, value, *is_written, check)? {
                    Some((Bytes::Array(_), ())) if *is_counted => {
                        return Err(unsuitable(
                            "a `warpweft.Buffer`, since the kernel moves its counter",
                        ));
                    }
                    Some((bytes, ())) => Value::Buffer(bytes),
                    None if *is_written => return Err(unsuitable("an array that the kernel can write")),
                    None => Value::Numbers(form.numbers(name, value)?),
                }
            }
            Role::Texture { .. } if let Ok(texture) = value.cast::<Texture>() => {
                self.own(name, value, &texture.get().texels)?;
                Value::Texture(&texture.get().texture)
            }
            &Role::Texture {
                kind,
                has_integers,
                is_written,
            } => {
                let formats = Formats::Integers(has_integers);
                let interpret =
                    |item: &Item, shape: &[usize]| layout::of_array(name, kind, formats, item, shape);
                let texels = self.memory(name, value, is_written, interpret)?;
                let (bytes, (shape, format)) = texels.ok_or_else(|| unsuitable("a texture or an array"))?;
                Value::Texels(bytes, shape, format)
            }
            Role::Sampler => {
                let sampler = value
                    .cast::<Sampler>()
                    .map_err(|_| unsuitable("a `warpweft.Sampler`"))?;
                Value::Sampler(sampler.get().0)
            }
            Role::Threadgroup => {
                let bytes = value
                    .extract()
                    .map_err(|_| unsuitable("a size in bytes, of zero or more"))?;
                Value::ThreadgroupBytes(bytes)
            }
        };
        self.values.push((name, converted));
        Ok(())
    }

    /// Takes the group counts of an indirect launch.
    pub fn add_counts(&mut self, value: &'a Bound<'py, PyAny>) -> PyResult<()> {
        let refuse = |given| refusal(format!("`counts` takes an array of uint32 or int32, not {given}"));
        let check = |item: &Item, shape: &[usize]| match item.scalar() {
            Some(ScalarType::U32 | ScalarType::I32) => Ok(()),
            _ => Err(refuse(describe(item, shape))),
        };
        let counts = self.memory("counts", value, false, check)?;
        self.counts = Some(
            counts
                .ok_or_else(|| refuse(format!("a `{}`", type_name(value))))?
                .0,
        );
        Ok(())
    }

    /// The bytes of a buffer, a texture or an array, and what `interpret` makes of its dtype and shape.
    fn memory<T>(
        &mut self,
        name: &'a str,
        value: &'a Bound<'py, PyAny>,
        is_written: bool,
        interpret: impl FnOnce(&Item, &[usize]) -> PyResult<T>,
    ) -> PyResult<Option<(Bytes<'a>, T)>> {
        let texels = || {
            value
                .cast_exact::<Texture>()
                .ok()
                .map(|texture| &texture.get().texels)
        };
        if let Some(buffer) = value.cast_exact::<Buffer>().ok().map(Bound::get).or_else(texels) {
            let meaning = interpret(&buffer.item, &buffer.shape)?;
            return Ok(Some((self.own(name, value, buffer)?, meaning)));
        }
        let Some(array) = Array::of(value, name)? else {
            return Ok(None);
        };
        let meaning = interpret(&array.item, &array.shape)?;
        if is_written {
            array.check_output(value, name)?;
            array.note_write(value)?;
        }
        self.operands
            .push(Operand::new(value.py(), array, is_written, &mut self.streams)?);
        self.sources.push((name, value));
        Ok(Some((Bytes::Array(self.operands.len() - 1), meaning)))
    }

    fn own(
        &mut self,
        name: &'a str,
        value: &'a Bound<'py, PyAny>,
        buffer: &'a Buffer,
    ) -> PyResult<Bytes<'a>> {
        buffer.prepare(value.py(), &mut self.streams)?;
        self.resources.push((name, value, &buffer.device));
        Ok(Bytes::Own(&buffer.bytes))
    }

    /// The device of our own resources, or else the one that all the arrays are on.
    fn implied_device(&self, py: Python<'_>) -> PyResult<&'a Handle> {
        if let Some(&(.., device)) = self.resources.first() {
            return Ok(device);
        }
        let mut arrays = self
            .operands
            .iter()
            .zip(&self.sources)
            .filter(|(it, _)| it.array.size() > 0);
        let Some((first, (first_name, _))) = arrays.next() else {
            return Handle::shared(py, DeviceKind::Cpu, 0);
        };
        match arrays.find(|(other, _)| **other.home != **first.home) {
            None => Ok(first.home),
            Some((other, (name, _))) => Err(refusal(format!(
                "`{first_name}` is on {} and `{name}` is on {}: move one, or pass `device=` to have them copied",
                first.home.info().id(),
                other.home.info().id()
            ))),
        }
    }

    fn check_recordable(&self, recorded: &Handle, device: &Handle) -> PyResult<()> {
        let id = recorded.info().id();
        if **recorded != **device {
            return Err(refusal(format!(
                "a recording on {id} cannot hold a launch on {}",
                device.info().id()
            )));
        }
        match self
            .operands
            .iter()
            .zip(&self.sources)
            .find(|(it, _)| it.needs_transfer(device))
        {
            Some((operand, (name, _))) => Err(refusal(format!(
                "`{name}` is on {}, and a recording on {id} copies nothing: pass a `warpweft.Buffer`",
                operand.home.info().id()
            ))),
            None => Ok(()),
        }
    }

    /// For a kernel that compares pointers, to which it matters where in one array its slices lie.
    fn place_slices(&mut self, rebuilds_pointers: bool) -> PyResult<()> {
        for operand in &mut self.operands {
            operand.keeps_place = true;
        }
        if !rebuilds_pointers && self.operands.iter().all(|it| it.array.size() > 0) {
            return Ok(());
        }
        let mut slices = SmallVec::<[_; 4]>::new();
        for (name, value) in &self.values {
            if let Value::Buffer(Bytes::Array(index)) = *value {
                let array = &self.operands[index].array;
                slices.push((name, array, array.base_span(self.sources[index].1)?));
            }
        }
        for (name, array, base) in &slices {
            for (other_name, other, _) in slices.iter().filter(|it| it.2 == *base && it.1.size() > 0) {
                if array.size() == 0 {
                    return Err(refusal(format!(
                        "the kernel compares pointers, and `{name}` is an empty slice, whose library does not say \
                         where it lies: pass a slice of a `warpweft.Buffer`, or one that is not empty"
                    )));
                }
                // A strided array is gathered into a buffer of its own.
                let are_ranges = array.is_contiguous() && other.is_contiguous();
                if rebuilds_pointers && are_ranges && array.span() != other.span() {
                    return Err(refusal(format!(
                        "the kernel casts pointers to integers and back, so `{name}` and `{other_name}` cannot be \
                         different slices of one array: give both the same slice, or use pointer arithmetic"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Marks the arrays that the kernel still has, and notes the others for the next launch.
    fn reuse(&mut self, leftovers: &mut Leftovers, device: &warpweft::Device) {
        if leftovers.device.as_ref() != Some(device) {
            leftovers.device = Some(device.clone());
            leftovers.spans.clear();
        }
        leftovers.spans.resize(self.values.len(), None);
        for ((_, value), last) in self.values.iter().zip(&mut leftovers.spans) {
            let Value::Buffer(Bytes::Array(index)) = *value else {
                *last = None;
                continue;
            };
            let operand = &mut self.operands[index];
            let span = operand.is_free_on(device).then(|| operand.array.span());
            operand.is_set = span.is_some() && span == *last;
            *last = span;
        }
    }

    pub fn run(
        &mut self,
        py: Python<'_>,
        kernel: &ShaderKernel,
        leftovers: &mut Leftovers,
        grid: &Grid,
        chosen: Option<&Handle>,
        tracked: &[String],
    ) -> PyResult<Option<Tape>> {
        let recorded = recording::device();
        let device = match chosen.or(recorded.as_ref()) {
            Some(device) => device,
            None => self.implied_device(py)?,
        };
        device.check(py)?;
        if let Some(recorded) = &recorded {
            self.check_recordable(recorded, device)?;
        }
        if self.operands.len() > 1 && kernel.compares_pointers() {
            self.place_slices(kernel.rebuilds_pointers())?;
        }
        if !tracked.is_empty() {
            // A tape needs a buffer for each.
            leftovers.spans.clear();
        }
        self.reuse(leftovers, device);
        let (values, counts, operands, streams) = (&self.values, self.counts, &self.operands, &self.streams);
        let holds_memory = !self.resources.is_empty() || !operands.iter().all(|it| it.is_free_on(device));
        let launch = || {
            // SAFETY: all work is given here, inside the streams, and a recording or a tape keeps the arrays. The
            // kernel may keep a buffer, but uses it again only for an array at the same addresses.
            let staged = unsafe { Staged::new(device, operands) }?;
            let grid = grid.resolve(counts.and_then(|counts| counts.on_device(&staged)))?;
            let dispatch = || kernel.dispatch(device, grid);
            let outcome = set_all(kernel, values, &staged).and_then(|()| match tracked {
                [] => dispatch().map(|()| None),
                _ => {
                    let subjects = Subject::of_each(kernel, |name| subject(name, values, &staged))?;
                    Taped::record(device, subjects, tracked, dispatch).map(Some)
                }
            });
            if holds_memory {
                kernel.unset_resources();
            }
            if let Ok(_) | Err(Error::Findings(_)) = outcome {
                staged.write_back()?;
            }
            // On the host the launch is over, so this costs nothing, and reports a failed assertion at once.
            let is_over = !device.info().kind.is_gpu() && recorded.is_none();
            let waited = if is_over { device.wait() } else { Ok(()) };
            outcome.and_then(|taped| waited.map(|()| taped))
        };
        let outcome = interruptibly(py, device, || streams.run(launch));
        if holds_memory || outcome.is_err() {
            leftovers.spans.clear();
        }
        if recorded.is_some() {
            self.give_to_recording();
            return outcome.map(|_| None);
        }
        Ok(outcome?.map(|taped| {
            let arrays = self.operands.drain(..).zip(&self.sources);
            let arrays = arrays.map(|(operand, (_, value))| operand.array.keeping(value));
            Tape::new(taped, device.clone(), arrays.collect())
        }))
    }

    fn give_to_recording(&mut self) {
        let arrays = self.sources.drain(..).zip(self.operands.drain(..));
        let arrays = arrays.map(|((name, value), operand)| (name, value, Some(operand)));
        let own = self
            .resources
            .drain(..)
            .map(|(name, value, _)| (name, value, None));
        for (name, value, operand) in arrays.chain(own) {
            recording::hold(Held {
                name: name.to_owned(),
                value: value.clone().unbind(),
                is_written: operand.as_ref().is_some_and(|operand| operand.is_written),
                array: operand.map(|operand| operand.array),
            });
        }
    }
}

/// The buffer or texture of this name.
fn subject(name: &str, values: &[(&str, Value<'_>)], staged: &Staged) -> Result<Option<Subject>> {
    Ok(match values.iter().find(|it| it.0 == name).map(|it| &it.1) {
        Some(Value::Buffer(bytes)) => bytes
            .on_device(staged)
            .map(|buffer| Subject::Buffer(buffer.clone(), None)),
        Some(&Value::Texels(bytes, shape, format)) if let Some(buffer) = bytes.on_device(staged) => {
            Some(Subject::Texture(buffer.as_texture(shape, format)?))
        }
        _ => None,
    })
}

fn set_all(kernel: &ShaderKernel, values: &[(&str, Value<'_>)], staged: &Staged) -> Result<()> {
    for &(name, ref value) in values {
        match *value {
            Value::Numbers(ref numbers) => kernel.set_numbers(name, numbers),
            Value::Buffer(bytes) if let Some(buffer) = bytes.on_device(staged) => {
                kernel.set_buffer(name, buffer)
            }
            Value::Texels(bytes, shape, format) if let Some(buffer) = bytes.on_device(staged) => {
                kernel.set_texture(name, &buffer.as_texture(shape, format)?)
            }
            Value::Buffer(_) | Value::Texels(..) => continue,
            Value::Texture(texture) => kernel.set_texture(name, texture),
            Value::Sampler(sampler) => kernel.set_sampler(name, sampler),
            Value::ThreadgroupBytes(bytes) => kernel.set_threadgroup_bytes(name, bytes),
        }?;
    }
    Ok(())
}
