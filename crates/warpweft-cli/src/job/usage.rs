//! What a job's kernels make of each resource, which decides how it is loaded and stored.

use anyhow::Result;
use warpweft::{BufferKind, Format, Parameter, ParameterKind, ResourceAccess};

use super::Job;
use super::stage::Stage;

#[derive(Clone, Copy, Default)]
pub struct Usage<'a> {
    /// The parameter that gives it its type: the first that is used, or else the first.
    pub parameter: Option<&'a Parameter>,
    /// The most channels that a kernel declares.
    pub channels: u32,
    /// A format that the job names for it, or for a texture that it must be like.
    pub format: Option<Format>,
    pub is_written: bool,
    /// Whether one launch may build on what another has written.
    pub is_iterated: bool,
    pub reads_levels: bool,
    pub writes_levels: bool,
    pub counter: CounterUsage,
}

#[derive(Clone, Copy, Default)]
pub struct CounterUsage {
    pub is_append: bool,
    pub is_consume: bool,
    /// The first launch that moves the counter, and whether it counts up and whether down.
    pub first: Option<(usize, [bool; 2])>,
}

impl<'a> Usage<'a> {
    /// One for each of the job's resources. The job itself asks for the mip levels of those in `with_levels`.
    pub fn of_each(job: &Job, stages: &'a [Stage], with_levels: &[usize]) -> Result<Vec<Self>> {
        let is_iterated = job.is_iterated();
        let named = job.resources.iter().map(|declaration| Self {
            format: declaration.format(),
            is_iterated,
            ..Self::default()
        });
        let mut own: Vec<_> = named.collect();
        for (launch, stage) in stages.iter().enumerate() {
            for binding in &stage.bindings {
                let mut usage = Self::of(launch, stage.parameter(binding), stage.access(binding));
                if binding.level.is_some() {
                    usage.reads_levels = true;
                    usage.writes_levels |= usage.is_written;
                }
                own[binding.resource].add(usage);
            }
        }
        for &index in with_levels {
            own[index].reads_levels = true;
        }
        let (swapped, alike) = (pool(job, &own, job.swaps())?, pool(job, &own, job.pairs())?);
        for (index, usage) in own.iter_mut().enumerate() {
            // A copy leaves the counter behind, and a swap comes after the first launch.
            let first = usage.counter.first.or(swapped[index].counter.first);
            usage.add(alike[index]);
            usage.counter = CounterUsage {
                first,
                ..swapped[index].counter
            };
        }
        Ok(own)
    }

    fn of(launch: usize, parameter: &'a Parameter, access: Option<&ResourceAccess>) -> Self {
        let (kind, channels) = match parameter.kind {
            ParameterKind::Buffer { kind, .. } => (Some(kind), 0),
            ParameterKind::Texture { channels, .. } if parameter.is_used => (None, channels),
            _ => (None, 0),
        };
        let access = access.cloned().unwrap_or_default();
        let directions = [access.counts_up, access.counts_down];
        Self {
            parameter: Some(parameter),
            channels,
            format: None,
            is_iterated: false,
            is_written: access.is_written,
            reads_levels: access.reads_levels,
            writes_levels: access.writes_levels,
            counter: CounterUsage {
                is_append: kind == Some(BufferKind::Append),
                is_consume: kind == Some(BufferKind::Consume) && access.counts_down,
                first: directions.contains(&true).then_some((launch, directions)),
            },
        }
    }

    fn add(&mut self, later: Self) {
        let parameters = self.parameter.into_iter().chain(later.parameter);
        self.parameter = parameters.min_by_key(|parameter| !parameter.is_used);
        self.channels = self.channels.max(later.channels);
        self.format = self.format.or(later.format);
        self.is_written |= later.is_written;
        self.reads_levels |= later.reads_levels;
        self.writes_levels |= later.writes_levels;
        self.counter.is_append |= later.counter.is_append;
        self.counter.is_consume |= later.counter.is_consume;
        self.counter.first = match (self.counter.first, later.counter.first) {
            (Some((launch, own)), Some((other, more))) if launch == other => {
                Some((launch, [own[0] | more[0], own[1] | more[1]]))
            }
            (own, other) => own.into_iter().chain(other).min(),
        };
    }
}

/// For each resource, the usage of all those that a chain of `pairs` links it to.
fn pool<'a, 'j>(
    job: &Job,
    own: &[Usage<'a>],
    pairs: impl Iterator<Item = [&'j str; 2]>,
) -> Result<Vec<Usage<'a>>> {
    let mut parents: Vec<_> = (0..own.len()).collect();
    for [one, other] in pairs {
        let [one, other] = [job.find(one)?, job.find(other)?].map(|index| root(&mut parents, index));
        parents[one] = other;
    }
    let mut pooled = vec![Usage::default(); own.len()];
    for (index, &usage) in own.iter().enumerate() {
        pooled[root(&mut parents, index)].add(usage);
    }
    Ok((0..own.len())
        .map(|index| pooled[root(&mut parents, index)])
        .collect())
}

/// The find of union-find.
fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}
