//! Where a buffer's counter starts, and whether it has stayed within the buffer.

use anyhow::{Context, Result, anyhow, bail};
use warpweft::Pending;

use super::resource::Resource;
use super::usage::CounterUsage;
use super::values::Values;
use super::{Contents, Declaration, Origin};

/// Sets the counter as the job says. Data that is loaded to be consumed starts out all there.
pub fn start(
    resource: &Resource,
    declaration: &Declaration,
    usage: CounterUsage,
    values: &Values,
) -> Result<()> {
    let is_loaded = matches!(declaration.contents, Contents::File(_) | Contents::Values(..));
    let start = match (&declaration.counter, usage.first) {
        (Some(start), _) => values.count(start, declaration.scope).context("counter")?,
        (None, Some((_, [false, true]))) if is_loaded => resource.extent()?[0],
        (None, Some((_, [true, true]))) if is_loaded => bail!(
            "its counter goes both up and down, so it may start empty or full: say where, with `--counter {}=COUNT`",
            declaration.name
        ),
        _ => return Ok(()),
    };
    Ok(resource.buffer()?.counter()?.write(&[start])?)
}

/// The counter of an append or consume buffer as a launch left it. A later step could hide an overflow.
pub struct Reading {
    count: Pending<Vec<u32>>,
    name: String,
    room: usize,
    is_consume: bool,
    origin: Origin,
}

impl Reading {
    /// Queues a download, and does not wait for it. Any other resource gives none.
    pub fn start(resource: &Resource, name: &str, origin: &Origin) -> Result<Option<Self>> {
        Ok(match resource {
            Resource::Buffer {
                buffer,
                element,
                counter,
            } if counter.is_append || counter.is_consume => Some(Self {
                count: buffer.counter()?.read_async(..)?,
                name: name.to_owned(),
                room: buffer.len() / element.size,
                is_consume: counter.is_consume,
                origin: origin.clone(),
            }),
            _ => None,
        })
    }

    /// Fails if elements were appended past the end, and so lost, or consumed when there were none.
    pub fn check(self) -> Result<()> {
        let (name, room, count) = (self.name, self.room, self.count.wait()?[0]);
        let fault = match count.cast_signed() {
            _ if count as usize <= room => return Ok(()),
            lack @ ..0 if self.is_consume => anyhow!(
                "the kernels consumed {} more of `{name}` than it held: run fewer threads, or raise `--counter {name}=COUNT`",
                lack.unsigned_abs()
            ),
            _ => anyhow!(
                "`{name}` has room for {room} elements, but its counter reached {count}: make it larger"
            ),
        };
        self.origin.explain(Err(fault))
    }
}
