//! Prints the lines that one thread runs, each with what it read and wrote.

use std::fmt::Write;

use warpweft_ir::{ResourceId, ResourceKind, SourceLocation, Term};

use crate::Printer;
use crate::check::{Event, Miss, Sweep, Verb};
use crate::decode::{Action, Step};
use crate::launch::Context;

/// A line that copies a large array shows only so many entries, each with only so many values.
const MOST_SHOWN: usize = 16;

pub struct Trace<'a> {
    context: &'a Context<'a>,
    printer: &'a Printer,
    group: [u32; 3],
    local_index: u32,
    /// The line that the thread is on, and what it has done there.
    line: Option<&'a SourceLocation>,
    entries: Vec<Entry>,
    /// Whether it has stayed on that line since a loop last went round.
    is_on_one_line: bool,
}

#[derive(PartialEq)]
struct Entry {
    /// As in `Data[3] =`.
    subject: String,
    values: Vec<String>,
    /// The access that would go on where this one ends.
    sequel: Option<(ResourceId, Verb, usize)>,
}

fn relation(verb: Verb) -> &'static str {
    match verb {
        Verb::Read => "is",
        Verb::Write | Verb::Rewrite => "=",
        Verb::Update => "was",
    }
}

impl<'a> Trace<'a> {
    /// Says which thread follows, or that the launch does not have it.
    pub fn begin(context: &'a Context<'a>, printer: &'a Printer, thread: [u32; 3]) -> Option<Self> {
        let (kernel, [x, y, z]) = (&context.code.kernel, thread);
        if !context.is_launched(thread.map(u64::from)) {
            let [width, height, depth] = context.grid.threads;
            let size = format!("{width} x {height} x {depth}");
            printer(&format!(
                "`{}` has {size} threads, and ({x}, {y}, {z}) is not among them\n",
                kernel.name
            ));
            return None;
        }
        printer(&format!("thread ({x}, {y}, {z}) of `{}`:\n", kernel.name));
        let [width, height, depth] = kernel.group_size;
        Some(Self {
            context,
            printer,
            group: [x / width, y / height, z / depth],
            local_index: x % width + width * (y % height + height * (z % depth)),
            line: None,
            entries: Vec::new(),
            is_on_one_line: false,
        })
    }

    /// The thread's lane, if it is in the subgroup of `group` that starts at the local index `first`.
    pub fn lane_mask(&self, group: [u32; 3], first: u32) -> u64 {
        let lane = self.local_index.wrapping_sub(first);
        let is_here = group == self.group && lane < self.context.code.options.subgroup_size;
        if is_here { 1 << lane } else { 0 }
    }

    /// The thread is about to run this step.
    pub fn reach(&mut self, step: &Step) {
        match (&step.action, self.context.code.kernel.place(step.span)) {
            // A loop that is written on one line shows it for each iteration.
            (Action::Repeat { .. }, _) if self.is_on_one_line => self.end_line(),
            (Action::Repeat { .. }, _) => self.is_on_one_line = true,
            (Action::Enter { .. } | Action::Else { .. } | Action::End, _) | (_, None) => {}
            (_, Some(place)) => {
                if self
                    .line
                    .is_some_and(|line| (line.line, &line.file) != (place.line, &place.file))
                {
                    self.end_line();
                    self.is_on_one_line = false;
                }
                self.line = Some(place);
            }
        }
    }

    pub fn end_line(&mut self) {
        let Some(place) = self.line.take() else { return };
        let mut text = format!("  {}:{}:", place.file, place.line);
        if let Some(source) = &place.text {
            let _ = write!(text, " {}", source.trim());
        }
        let entries = self
            .entries
            .drain(..)
            .map(|Entry { subject, values, .. }| match &values[..] {
                [] => subject,
                [only] => format!("{subject} {only}"),
                _ => format!("{subject} ({})", list(values.into_iter())),
            });
        if entries.len() > 0 {
            let _ = write!(text, "  => {}", list(entries));
        }
        (self.printer)(&(text + "\n"));
    }

    fn add(&mut self, subject: String, values: Vec<String>, sequel: Option<(ResourceId, Verb, usize)>) {
        let entry = Entry {
            subject,
            values,
            sequel,
        };
        if self.entries.len() <= MOST_SHOWN && !self.entries.contains(&entry) {
            self.entries.push(entry);
        }
    }

    fn name(&self, resource: ResourceId) -> &'a str {
        &self.context.code.kernel.resource(resource).name
    }

    pub fn named(&mut self, name: &str, values: Vec<String>) {
        self.add(format!("{name} ="), values, None);
    }

    pub fn unset(&mut self, variable: ResourceId) {
        self.entries
            .retain(|entry| entry.sequel.is_none_or(|(written, ..)| written != variable));
        self.add(format!("{} is unset", self.name(variable)), Vec::new(), None);
    }

    pub fn missed(&mut self, event: &Event, miss: &Miss) {
        let name = event.resource.map_or("a pointer", |id| self.name(id));
        self.add(format!("{} in {name}", miss.kind()), Vec::new(), None);
    }

    pub fn texel(&mut self, sweep: &Sweep<'_>, coordinates: &[String], values: Vec<String>) {
        let name = sweep.resource.map_or("", |id| self.name(id));
        self.add(
            format!("{name}[{}] {}", coordinates.join(", "), relation(sweep.verb)),
            values,
            None,
        );
    }

    pub fn accessed(&mut self, sweep: &Sweep<'_>, lane: usize, values: Vec<String>) {
        let Some(id) = sweep.resource.filter(|_| sweep.lanes >> lane & 1 == 1) else {
            return;
        };
        let kernel = &self.context.code.kernel;
        let logs = [
            kernel.log.as_ref().map(|log| log.buffer),
            kernel.report.map(|its| its.buffer),
        ];
        // What a variable holds was shown when it was set.
        let is_known = kernel.resource(id).is_private() && sweep.verb == Verb::Read && sweep.array.is_none();
        if is_known || logs.contains(&Some(id)) {
            return;
        }
        let region = &self.context.regions[id.index()];
        let byte = sweep.offsets[lane] - region.base - lane * region.lane_stride + region.start as usize;
        let sequel = Some((id, sweep.verb, byte + sweep.size * sweep.count));
        let (element, within) = self.element(id, byte, sweep.array);
        match self.entries.last_mut() {
            Some(last) if within > 0 && last.sequel == Some((id, sweep.verb, byte)) => {
                last.values.extend(values);
                last.sequel = sequel;
            }
            _ if within > 0 => self.add(
                format!("{element}@{within} {}", relation(sweep.verb)),
                values,
                sequel,
            ),
            _ => self.add(format!("{element} {}", relation(sweep.verb)), values, sequel),
        }
    }

    /// The element that holds a byte, as the source might write it, and how far into that the byte is.
    fn element(&self, id: ResourceId, byte: usize, array: Option<&Term>) -> (String, usize) {
        let resource = self.context.code.kernel.resource(id);
        let spans_resource = |array: &&Term| {
            array.limit.map(|limit| limit.saturating_mul(array.stride)) == resource.fixed_size()
        };
        let stride = match resource.kind {
            ResourceKind::Buffer { element_size, .. } => Some(element_size),
            _ => array.filter(spans_resource).map(|array| array.stride),
        };
        match stride.map(|stride| stride.max(1) as usize) {
            Some(stride) => (format!("{}[{}]", resource.name, byte / stride), byte % stride),
            None => (resource.name.clone(), byte),
        }
    }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = (items.len() > MOST_SHOWN).then(|| "...".to_owned());
    items.take(MOST_SHOWN).chain(more).collect::<Vec<_>>().join(", ")
}
