//! Makes a job's resources, each after those that its size depends on.

use anyhow::{Context, Result};
use warpweft::Device;

use super::Job;
use super::resource::Resource;
use super::scope::Dependencies;
use super::usage::Usage;
use super::values::Values;
use crate::data::Inputs;

pub fn load(job: &Job, usages: &[Usage], device: &Device, inputs: &mut Inputs) -> Result<Vec<Resource>> {
    let (indices, options) = (job.scopes.first_indices(), inputs.options);
    let mut resources = vec![None; usages.len()];
    for index in order(job)? {
        let declaration = &job.resources[index];
        let values = Values::new(job, &indices, |other| resources[other].as_ref());
        inputs.options = declaration.files.unwrap_or(options);
        let resource = Resource::new(device, declaration, usages[index], &values, inputs);
        drop(values);
        let resource = resource.with_context(|| format!("`{}`", declaration.name));
        resources[index] = Some(declaration.origin.explain(resource)?);
    }
    inputs.options = options;
    device.wait()?;
    Ok(resources.into_iter().flatten().collect())
}

/// A depth-first search. Of a cycle, the first then finds that what it needs is missing.
fn order(job: &Job) -> Result<Vec<usize>> {
    let count = job.resources.len();
    let (mut order, mut is_seen) = (Vec::new(), vec![false; count]);
    let mut pending: Vec<_> = (0..count).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = pending.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut is_seen[index], true) {
            pending.push((index, true));
            let declaration = &job.resources[index];
            for formula in declaration.formulas() {
                let needs = Dependencies::of(job, formula, declaration.scope)?;
                pending.extend(needs.measures.iter().map(|&(_, other)| (other, false)));
            }
        }
    }
    Ok(order)
}
