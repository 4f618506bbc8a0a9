//! The size of a launch that is given none.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use warpweft::{Device, Grid, IndexedResource};

use super::Launch;
use super::resource::Resource;
use super::stage::{Binding, Stage};

/// Enough threads for a resource that the kernel indexes by its thread id, along each axis.
///
/// `outputs` come first, then others that are written, then the rest; and among equals, the largest.
pub fn infer(
    device: &Device,
    stage: &Stage,
    launch: &Launch,
    group_size: Option<[u32; 3]>,
    resources: &[Resource],
    outputs: &[String],
) -> Result<[u32; 3]> {
    let indexing = stage.kernel.indexing(group_size)?;
    let rank = |resource: &IndexedResource| match resource.is_written {
        true if outputs.contains(&resource.name) => 0,
        true => 1,
        false => 2,
    };
    let found = [0, 1, 2].map(|axis| {
        let candidates = indexing
            .resources
            .iter()
            .filter_map(|it| Some((rank(it), Reverse(it.threads[axis]?))));
        candidates.min().map(|(_, Reverse(threads))| threads)
    });

    let declared = stage.kernel.group_size();
    let is_deep = |binding: &Binding| {
        resources[binding.resource]
            .extent()
            .is_ok_and(|[.., depth]| depth > 1)
    };
    // A kernel over a picture often passes its whole id on, with a z that is meant to be 0.
    let is_flat = found[0].is_some()
        && found[1].is_some()
        && declared.is_none_or(|size| size[2] == 1)
        && !stage
            .bindings
            .iter()
            .filter(|binding| stage.access(binding).is_some())
            .any(is_deep);
    let is_open =
        |&axis: &usize| found[axis].is_none() && indexing.uses_axis[axis] && !(axis == 2 && is_flat);
    let lack = match (0..3).find(is_open) {
        _ if found == [None; 3] => Some("its thread id".to_owned()),
        open => open.map(|axis| format!("the {} of its thread id", ["x", "y", "z"][axis])),
    };
    if let Some(lack) = lack {
        let remedy = match launch.origin.0 {
            Some(_) => "give the step `threads` or `groups`, as `--threads` does for one kernel",
            None => "say how many threads to run, with `--threads` or `--groups`",
        };
        bail!(
            "kernel `{}` indexes no resource by {lack}: {remedy}",
            stage.kernel.name()
        );
    }

    let threads = found.map(|threads| threads.unwrap_or(1));
    if !indexing.has_barrier || threads.contains(&0) {
        return Ok(threads);
    }
    // Threads that meet at a barrier count on each other's work, so no group may be partial.
    let unit = match group_size {
        Some(size) => size,
        None => stage.kernel.group_size_for(device, Grid::threads(threads))?,
    };
    Ok([0, 1, 2].map(|axis| {
        threads[axis]
            .checked_next_multiple_of(unit[axis])
            .unwrap_or(threads[axis])
    }))
}
