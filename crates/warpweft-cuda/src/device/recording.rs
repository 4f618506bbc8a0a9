//! Commands as a CUDA graph.

use std::any::Any;
use std::cell::RefCell;
use std::num::NonZeroU32;
use std::sync::Arc;

use warpweft_backend::{Backend, Binding, Command, Launch, Memory, Replay, Result, Stop, Threads, downcast};

use super::Cuda;
use super::guests::{Guests, as_borrowed};
use super::operation::Sink;
use super::program::Variant;
use crate::driver::{Allocation, Function, Graph, Node, Stream};
use crate::ptx;

/// A graph, and everything whose address it holds.
struct Recording {
    graph: Graph,
    /// One for each command.
    parts: Vec<Part>,
    _memories: Vec<Arc<dyn Memory>>,
    end_of_round: Option<EndOfRound>,
    uses_borrowed_memory: bool,
    stream: Arc<Stream>,
    guests: Arc<Guests>,
}

/// What one command has become.
#[derive(Default)]
struct Part {
    launches: Vec<Node>,
    /// All that the launches have ever run, since unloading one would wait for the device.
    variants: Vec<Arc<Variant>>,
    scratch: Vec<Allocation>,
}

impl Part {
    fn hold(&mut self, variant: &Arc<Variant>) {
        if !self.variants.iter().any(|held| Arc::ptr_eq(held, variant)) {
            self.variants.push(variant.clone());
        }
    }
}

/// The last launch in the body of a loop, which decides whether there is another round.
struct EndOfRound {
    test: Arc<Function>,
    rounds_left: Allocation,
    words: [u64; 2],
}

impl EndOfRound {
    fn new(device: &Cuda, stop: &Stop) -> Result<Option<Self>> {
        let Some(test) = &device.loop_test else {
            return Ok(None);
        };
        let load = || Function::load(&device.stream, &ptx::loop_test(), [1; 3]).map(Arc::new);
        let address = |word: &Binding| device.address(&word.memory, word.extent.offset, 4);
        let failure = stop.failure.as_ref().unwrap_or(&stop.flag);
        Ok(Some(Self {
            test: test.get_or_init(load).clone()?,
            rounds_left: device.allocator.allocate(4)?,
            words: [address(&stop.flag)?, address(failure)?],
        }))
    }

    fn launch(&self, stream: &Stream, condition: u64) -> Result<()> {
        let [flag, failure] = self.words;
        let parameters = [condition, self.rounds_left.address, flag, failure].map(u64::to_le_bytes);
        self.test.launch(stream, [1; 3], parameters.as_flattened())
    }
}

/// Gives none if a command, or the loop, needs the host each time it runs.
pub fn record(
    device: &Cuda,
    commands: &[Command<'_>],
    stop: Option<&Stop>,
) -> Result<Option<Box<dyn Replay>>> {
    for command in commands {
        if let Command::Launch(launch) = command
            && matches!(launch.threads, Threads::Indirect { .. })
            && !device.compiled(launch)?.can_loop
        {
            return Ok(None);
        }
    }
    let end_of_round = match stop.map(|stop| EndOfRound::new(device, stop)).transpose()? {
        Some(None) => return Ok(None),
        end => end.flatten(),
    };

    let mut parts = Vec::new();
    let mut queue = |stream: &Stream| {
        commands.iter().try_for_each(|command| {
            let part = RefCell::default();
            let capture = Capture { stream, part };
            device.lower(command, &capture)?;
            parts.push(capture.part.into_inner());
            Ok(())
        })
    };
    let graph = match &end_of_round {
        None => Graph::capture(device.stream.context(), queue),
        Some(end) => Graph::capture_loop(device.stream.context(), |stream, condition| {
            queue(stream)?;
            end.launch(stream, condition)
        }),
    };
    let graph = match graph {
        // The host can run the loop, and then meets any fault that is not the loop's own.
        Err(_) if end_of_round.is_some() => return Ok(None),
        graph => graph?,
    };

    let words = stop.into_iter().flat_map(Stop::words).map(|word| &word.memory);
    let memories: Vec<_> = commands
        .iter()
        .flat_map(Command::memories)
        .chain(words)
        .cloned()
        .collect();
    Ok(Some(Box::new(Recording {
        graph,
        parts,
        uses_borrowed_memory: memories.iter().any(|memory| as_borrowed(memory).is_some()),
        _memories: memories,
        end_of_round,
        stream: device.stream.clone(),
        guests: device.guests.clone(),
    })))
}

impl Replay for Recording {
    fn replay(&mut self, times: NonZeroU32) -> Result<()> {
        self.guests.join(self.uses_borrowed_memory)?;
        let Some(end) = &self.end_of_round else {
            return (0..times.get()).try_for_each(|_| self.graph.launch(&self.stream));
        };
        self.stream.fill_words(end.rounds_left.address, times.get(), 1)?;
        self.graph.launch(&self.stream)
    }

    /// The launch is lowered like any other, so the tuner gives it code that suits its new sizes.
    fn update(&mut self, device: &dyn Backend, place: usize, launch: &Launch<'_>) -> Result<()> {
        let (device, command) = (
            downcast::<Cuda>(device as &dyn Any)?,
            Command::Launch(launch.clone()),
        );
        let part = &mut self.parts[place];
        // Memory is freed in the stream's order, so after the replays that use it.
        let _earlier_scratch = std::mem::take(&mut part.scratch);
        let update = Update {
            stream: &self.stream,
            target: RefCell::new(Target {
                graph: &mut self.graph,
                part,
                done: 0,
            }),
        };
        device.lower(&command, &update)
    }
}

/// Makes the nodes of one command.
struct Capture<'a> {
    stream: &'a Stream,
    part: RefCell<Part>,
}

impl Sink for Capture<'_> {
    fn stream(&self) -> &Stream {
        self.stream
    }

    fn is_graph(&self) -> bool {
        true
    }

    fn launch(&self, variant: &Arc<Variant>, groups: [u32; 3], parameters: &[u8]) -> Result<()> {
        variant.code.function.launch(self.stream, groups, parameters)?;
        let mut part = self.part.borrow_mut();
        part.hold(variant);
        part.launches.push(Node::latest(self.stream)?);
        Ok(())
    }

    fn keep(&self, scratch: Allocation) {
        self.part.borrow_mut().scratch.push(scratch);
    }
}

/// Changes the nodes of one launch, in the order in which they were made.
struct Update<'a> {
    stream: &'a Stream,
    target: RefCell<Target<'a>>,
}

struct Target<'a> {
    graph: &'a mut Graph,
    part: &'a mut Part,
    done: usize,
}

impl Sink for Update<'_> {
    fn stream(&self) -> &Stream {
        self.stream
    }

    fn is_graph(&self) -> bool {
        true
    }

    fn launch(&self, variant: &Arc<Variant>, groups: [u32; 3], parameters: &[u8]) -> Result<()> {
        let Target { graph, part, done } = &mut *self.target.borrow_mut();
        part.hold(variant);
        let node = &part.launches[*done];
        // SAFETY: a recording's parts are those of its own graph.
        unsafe { graph.set_launch(node, &variant.code.function, groups, parameters) }?;
        *done += 1;
        Ok(())
    }

    fn keep(&self, scratch: Allocation) {
        self.target.borrow_mut().part.scratch.push(scratch);
    }
}
