//! Commands as a CUDA graph.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use warpweft_backend::{Command, Memory, Replay, Result, Threads, Transfer, lock};

use super::Cuda;
use super::guests::{Guests, uses_borrowed_memory};
use super::operation::Sink;
use super::program::Variant;
use crate::driver::{Allocation, Graph, Stream};

struct Recording {
    graph: Mutex<Graph>,
    stream: Arc<Stream>,
    guests: Arc<Guests>,
    uses_borrowed_memory: bool,
    _kept: Kept,
}

/// Everything whose address the graph holds.
#[derive(Default)]
struct Kept {
    memories: Vec<Arc<dyn Memory>>,
    variants: Vec<Arc<Variant>>,
    scratch: Vec<Allocation>,
}

struct Capture<'a> {
    stream: &'a Stream,
    kept: RefCell<&'a mut Kept>,
}

impl Sink for Capture<'_> {
    fn stream(&self) -> &Stream {
        self.stream
    }

    fn keep(&self, variant: &Arc<Variant>, scratch: Option<Allocation>) {
        let mut kept = self.kept.borrow_mut();
        kept.variants.push(variant.clone());
        kept.scratch.extend(scratch);
    }
}

/// Gives none if a command needs the host each time it runs.
pub fn record(device: &Cuda, commands: &[Command<'_>]) -> Result<Option<Box<dyn Replay>>> {
    let mut kept = Kept::default();
    for command in commands {
        match command {
            Command::Launch(launch) => {
                kept.memories
                    .extend(launch.bindings.iter().map(|binding| binding.memory.clone()));
                if let Threads::Indirect { ref memory, .. } = launch.threads {
                    if !device.compiled(launch)?.can_loop {
                        return Ok(None);
                    }
                    kept.memories.push(memory.clone());
                }
            }
            Command::Transfer(Transfer::Fill { memory, .. }) => kept.memories.push(memory.clone()),
            Command::Transfer(Transfer::Copy { from, to, .. }) => {
                kept.memories.extend([from.clone(), to.clone()])
            }
        }
    }
    let graph = Graph::capture(device.stream.context(), |stream| {
        let capture = Capture {
            stream,
            kept: RefCell::new(&mut kept),
        };
        commands
            .iter()
            .try_for_each(|command| device.lower(command, &capture))
    })?;
    Ok(Some(Box::new(Recording {
        graph: Mutex::new(graph),
        stream: device.stream.clone(),
        guests: device.guests.clone(),
        uses_borrowed_memory: commands.iter().any(uses_borrowed_memory),
        _kept: kept,
    })))
}

impl Replay for Recording {
    fn replay(&self) -> Result<()> {
        self.guests.join(self.uses_borrowed_memory)?;
        lock(&self.graph).launch(&self.stream)
    }
}
