//! Launches that are recorded once and replayed as one.

use std::cell::RefCell;

use pyo3::prelude::*;
use warpweft::Error;

use crate::array::Array;
use crate::buffer::Buffer;
use crate::device::{Handle, Streams};
use crate::error::{exception, refusal};
use crate::process::{Inherited, interruptibly};
use crate::texture::Texture;

thread_local! {
    /// The recording that this thread is making.
    static OPEN: RefCell<Option<(Handle, Vec<Held>)>> = const { RefCell::new(None) };
}

/// An argument whose memory a recording uses.
pub struct Held {
    pub name: String,
    pub value: Py<PyAny>,
    /// None for one of our own buffers or textures.
    pub array: Option<Array>,
    /// Whether a launch writes that array.
    pub is_written: bool,
}

/// Launches that run as one: on `cuda`, a graph. `Device.record` makes one.
///
/// It keeps its arrays alive, and sees their contents as they are at each replay. Every other argument is as it was.
#[pyclass(frozen, module = "warpweft")]
pub struct Recording {
    recording: Inherited<warpweft::Recording>,
    device: Inherited<Handle>,
    held: Vec<Held>,
}

/// Ends the recording, even by a panic.
struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        let _held = OPEN.take();
    }
}

impl Recording {
    pub fn of(device: &Handle, work: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = work.py();
        device.check(py)?;
        if self::device().is_some() {
            return Err(refusal("a recording cannot be made inside another"));
        }
        OPEN.set(Some((device.clone(), Vec::new())));
        let _open = Open;
        let (work, mut raised) = (work.as_unbound(), None);
        let recorded = py.detach(|| {
            device.record(|| {
                raised = Python::attach(|py| work.call0(py).err());
                if raised.is_some() {
                    Err(Error::Interrupted)
                } else {
                    Ok(())
                }
            })
        });
        let recording = recorded.map_err(|error| raised.unwrap_or_else(|| exception(py, error)))?;
        Ok(Self {
            recording: Inherited::new(recording),
            device: Inherited::new(device.clone()),
            held: OPEN.take().map(|(_, held)| held).unwrap_or_default(),
        })
    }
}

#[pymethods]
impl Recording {
    /// Queues the recorded launches, in order with the current streams of their arrays.
    fn replay(&self, py: Python<'_>) -> PyResult<()> {
        self.device.check(py)?;
        if device().is_some() {
            return Err(refusal("a recording cannot be replayed inside another"));
        }
        let mut streams = Streams::default();
        for Held {
            name,
            value,
            array,
            is_written,
        } in &self.held
        {
            let value = value.bind(py);
            if let Ok(buffer) = value.cast::<Buffer>() {
                buffer.get().prepare(py, &mut streams)?;
            } else if let Ok(texture) = value.cast::<Texture>() {
                texture.get().texels.prepare(py, &mut streams)?;
            } else {
                let now =
                    Array::of(value, name)?.filter(|now| Some(now.span()) == array.as_ref().map(Array::span));
                let now = now.ok_or_else(|| {
                    refusal(format!(
                        "`{name}` has moved or been resized since it was recorded"
                    ))
                })?;
                now.add_stream(now.home(py)?, &mut streams);
                if *is_written {
                    now.note_write(value)?;
                }
            }
        }
        interruptibly(py, &self.device, || streams.run(|| self.recording.replay()))
    }
}

/// The device that this thread is recording on.
pub fn device() -> Option<Handle> {
    OPEN.with_borrow(|open| open.as_ref().map(|(device, _)| device.clone()))
}

/// Keeps an argument for as long as the open recording lives.
pub fn hold(argument: Held) {
    let span = |held: &Held| held.array.as_ref().map(Array::span);
    let _repeated = OPEN.with_borrow_mut(|open| {
        let (_, held) = open.as_mut()?;
        let is_same = |known: &&mut Held| known.value.is(&argument.value) && span(known) == span(&argument);
        if let Some(known) = held.iter_mut().find(is_same) {
            known.is_written |= argument.is_written;
            return Some(argument);
        }
        held.push(argument);
        None
    });
}

pub fn refuse_transfer() -> PyResult<()> {
    match device() {
        Some(_) => Err(refusal(
            "cannot copy an array inside `Device.record`, where nothing runs until it is replayed",
        )),
        None => Ok(()),
    }
}
