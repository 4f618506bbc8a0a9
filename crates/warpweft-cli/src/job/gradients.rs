//! `grad:NAME`: a seed if it is given, and the gradient with respect to `NAME` before the run if it is asked for.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use warpweft::derivatives::{Derivatives, TapeBuilder, detached};
use warpweft::{Buffer, Device, Format, Layout, Number, ParameterKind, Texture};

use super::resource::{self, Resource};
use super::scope::Dependencies;
use super::stage::Stage;
use super::syntax::root_of;
use super::texture::Declared;
use super::usage::{CounterUsage, Usage};
use super::{Contents, Declaration, Job, Progress, Session, Step, mips, series};
use crate::data::element::{Element, Raw};
use crate::data::number::Storage;
use crate::data::texture::describe_size;
use crate::data::{FileFormat, InputFile, Inputs, names};
use crate::report;

/// The `NAME` of `grad:NAME`.
pub fn subject_of(name: &str) -> Option<&str> {
    name.strip_prefix("grad:")
}

/// What a job's gradients are taken of.
#[derive(Default)]
pub struct Gradients {
    /// For each of the job's resources that is a buffer, the type of its elements, unless kernels choose it.
    layouts: Vec<Option<Layout>>,
    /// For each of the job's seeds.
    seeds: Vec<Option<Resource>>,
    /// By the name of the subject. Until the run is over, each is only something of the right shape.
    results: HashMap<String, Resource>,
}

/// The gradient of a resource.
enum Gradient {
    Buffer(Buffer<u8>),
    Texture(Texture),
}

impl Gradients {
    pub fn new(
        job: &Job,
        (stages, needs): (&[Stage], &Dependencies),
        (resources, usages): (&[Resource], &[Usage]),
        device: &Device,
        inputs: &mut Inputs,
    ) -> Result<Self> {
        let layout = |(resource, usage): (&Resource, &Usage)| match (resource, &usage.parameter?.kind) {
            (
                Resource::Buffer { element, .. },
                ParameterKind::Buffer { element: layout, .. } | ParameterKind::Constant { layout, .. },
            ) if element.raw == Raw::Never => Some(layout.clone()),
            _ => None,
        };
        let mut this = Self {
            layouts: resources.iter().zip(usages).map(layout).collect(),
            ..Self::default()
        };
        let asked = job
            .outputs
            .iter()
            .map(|it| &it.name)
            .chain(job.expectations.iter().map(|it| &it.name));
        for name in asked.filter_map(|name| subject_of(name)) {
            let result = match job.position(name) {
                Some(index) => this.like(index, &resources[index]),
                None => constant(job, stages, needs, name, device),
            };
            this.results
                .insert(name.into(), result.with_context(|| format!("`grad:{name}`"))?);
        }
        for seed in &job.seeds {
            let name = subject_of(&seed.name).unwrap_or_default();
            let read = job.find(name).and_then(|index| {
                read_seed(
                    seed,
                    &this.like(index, &resources[index])?,
                    &resources[index],
                    inputs,
                )
            });
            this.seeds.push(
                seed.origin
                    .explain(read.with_context(|| format!("`{}`", seed.name)))?,
            );
        }
        match (this.results.is_empty(), job.seeds.first()) {
            (true, Some(seed)) if !job.skips_saves => {
                bail!(
                    "`{}` is given, but no gradient is asked for: add `--out grad:NAME=PATH`",
                    seed.name
                )
            }
            (false, None) => report::warn("no `grad:NAME` is given as an input, so every gradient is zero"),
            _ => {}
        }
        Ok(this)
    }

    pub fn result(&self, subject: &str) -> Result<&Resource> {
        let result = self.results.get(subject);
        result.with_context(|| format!("`grad:{subject}` has a value only as an output, after the run"))
    }

    /// Something with the shape of the gradient of the job's resource number `index`.
    fn like(&self, index: usize, resource: &Resource) -> Result<Resource> {
        match resource {
            Resource::Buffer { buffer, element, .. } => Ok(Resource::Buffer {
                buffer: buffer.clone(),
                element: match self.layouts[index].is_none() && buffer.len().is_multiple_of(4) {
                    true => Element::packed(Storage::F32, 1),
                    false => element.clone(),
                },
                counter: CounterUsage::default(),
            }),
            Resource::Texture(_) => Ok(resource.clone()),
            _ => bail!("only buffers, textures and constants have gradients"),
        }
    }

    fn track(&self, tape: TapeBuilder, index: usize, resource: &Resource) -> Result<TapeBuilder> {
        Ok(match (resource, &self.layouts[index]) {
            (Resource::Texture(texture), _) => tape.track(texture),
            (_, Some(layout)) => tape.track((resource.buffer()?, layout)),
            (_, None) => tape.track(resource.buffer()?),
        })
    }

    fn of(&self, derivatives: &Derivatives, index: usize, resource: &Resource) -> Result<Gradient> {
        Ok(match (resource, &self.layouts[index]) {
            (Resource::Texture(texture), _) => Gradient::Texture(derivatives.of(texture)?),
            (_, Some(layout)) => Gradient::Buffer(derivatives.of((resource.buffer()?, layout))?),
            (_, None) => Gradient::Buffer(derivatives.of(resource.buffer()?)?),
        })
    }
}

/// A buffer of one element, for the gradient of a constant.
fn constant(
    job: &Job,
    stages: &[Stage],
    needs: &Dependencies,
    name: &str,
    device: &Device,
) -> Result<Resource> {
    let parameters = || stages.iter().flat_map(|stage| &stage.parameters);
    let Some(parameter) = parameters()
        .filter(|it| it.name == name)
        .min_by_key(|it| !it.is_used)
    else {
        let known = parameters()
            .map(|it| &*it.name)
            .chain(job.resources.iter().map(|it| &*it.name));
        bail!(
            "no resource or constant is named `{name}`: {}",
            names::suggest(name, known)
        );
    };
    let is_member = |other: &warpweft::Parameter| match &other.kind {
        ParameterKind::Constant { block, .. } => block.as_deref() == Some(name),
        _ => false,
    };
    match &parameter.kind {
        _ if needs
            .settings
            .iter()
            .any(|&it| root_of(job.scopes.name(it)) == name) =>
        {
            bail!("a formula of the job uses `{name}`, and gradients do not pass through formulas")
        }
        _ if parameters().any(is_member) => bail!("it is a `cbuffer`: ask for the gradient of each member"),
        ParameterKind::Constant { layout, .. } => Ok(Resource::Buffer {
            buffer: device.buffer_zeroed(layout.size())?,
            element: Element::of(layout),
            counter: CounterUsage::default(),
        }),
        ParameterKind::FunctionConstant { .. } => {
            bail!("a function constant is compiled in, and has no gradient")
        }
        _ => bail!("`{name}` has a gradient only as a resource: give it with `--in {name}=PATH`"),
    }
}

/// None for zeros. `like` has the shape of the gradient of `subject`.
fn read_seed(
    seed: &Declaration,
    like: &Resource,
    subject: &Resource,
    inputs: &mut Inputs,
) -> Result<Option<Resource>> {
    let read = match like {
        _ if matches!(seed.contents, Contents::Zeroed(_)) => return Ok(None),
        Resource::Buffer {
            buffer,
            element,
            counter,
        } => Resource::Buffer {
            buffer: resource::new_buffer(buffer.device(), seed, &[], element, element.size, inputs)?,
            element: element.clone(),
            counter: *counter,
        },
        _ => {
            let texture = like.texture()?;
            if texture.format().is_integer() {
                return Ok(None);
            }
            let channels = texture.format().channels();
            let format = ["r32f", "rg32f", "rgba32f"][channels.min(3) as usize - 1].parse()?;
            let mut seed = seed.clone();
            seed.contents.name_format(format)?;
            if let Contents::File(file) = &seed.contents
                && (file.is_raw || FileFormat::of(&file.path)? == FileFormat::Bytes)
            {
                return read_bytes_of_texels(file, texture, format, seed.own_name(), inputs).map(Some);
            }
            let (kind, usage) = (texture.shape().kind(), Usage::default());
            let declared = Declared {
                kind,
                format,
                channels,
                usage,
            };
            Resource::Texture(resource::new_texture(
                texture.device(),
                &seed,
                &[],
                declared,
                inputs,
            )?)
        }
    };
    // What is appended may not fill its buffer.
    let (given, wanted) = (read.extent()?, like.extent()?);
    if given != wanted && !(subject.is_append() && given < wanted) {
        let [given, wanted] = [given, wanted].map(|extent| match like {
            Resource::Texture(_) => format!("{} texels", describe_size(extent)),
            _ => format!("{} elements", extent[0]),
        });
        bail!("it has {given}, and must have {wanted} as the resource does");
    }
    Ok(Some(read))
}

/// Bytes do not say how large a texture is, but a seed is as large as its `subject`.
fn read_bytes_of_texels(
    file: &InputFile,
    subject: &Texture,
    format: Format,
    name: &str,
    inputs: &mut Inputs,
) -> Result<Resource> {
    let bytes = inputs.read_buffer(file, &Element::packed(Storage::U8, 1), name)?;
    let texels: u64 = subject.extent().map(u64::from).iter().product();
    let (given, wanted) = (bytes.len() as u64, texels * u64::from(format.size()));
    if given != wanted {
        let size = describe_size(subject.extent());
        bail!("it has {given} bytes, and must have {wanted}: {size} texels of `{format}`");
    }
    let shape = subject.shape().with_levels(1);
    Ok(Resource::Texture(
        subject.device().texture_from(shape, format, &bytes)?,
    ))
}

fn write_seed(gradient: Gradient, seed: &Resource) -> Result<()> {
    match gradient {
        Gradient::Buffer(buffer) => Ok(buffer.copy_range_from(seed.buffer()?, .., 0)?),
        Gradient::Texture(texture) => Resource::Texture(texture).copy_from(seed),
    }
}

/// Keeps the outcome of work that the library calls, and tells the library to stop if it has failed.
fn keep(outcome: Result<()>, kept: &mut Result<()>) -> warpweft::Result<()> {
    *kept = outcome;
    kept.as_ref().map_err(|_| warpweft::Error::Interrupted).copied()
}

impl Session {
    /// Runs all of a job's steps, and then takes the gradients that it asks for.
    pub fn run_whole(&mut self, steps: &[Step]) -> Result<()> {
        let progress = &mut Progress::of(self.launch_count(steps));
        if self.gradients.results.is_empty() {
            return self.run(steps, progress);
        }
        let (before, mut tape) = (self.resources.clone(), self.device.tape());
        let mut with_derived_levels = Vec::new();
        for name in self.gradients.results.keys() {
            let Some(index) = self.job.position(name) else {
                tape = tape.track(name.as_str());
                continue;
            };
            tape = self.gradients.track(tape, index, &before[index])?;
            let mut files = self.job.resources[index].contents.files().iter();
            let has_own_levels = files.any(|file| series::has_field(&file.path, series::LEVEL));
            with_derived_levels.extend(before[index].texture().ok().filter(|_| !has_own_levels));
        }
        let (mut ran, mut seeded) = (Ok(()), Ok(()));
        let tape = tape.record(|| {
            // Again, so that the gradients of the other levels come back to the first.
            let derived = with_derived_levels.into_iter().try_for_each(mips::derive);
            // What a job reads back goes to its files and its tests, and never to a kernel.
            keep(
                derived.and_then(|()| detached(|| self.run(steps, progress))),
                &mut ran,
            )
        });
        let tape = ran.and(tape.map_err(Into::into))?;
        // A kernel that has failed must be reported before its derivative runs.
        self.device.wait()?;

        let derivatives = tape.backward(|seeds| keep(self.write_seeds(seeds), &mut seeded));
        let derivatives = seeded.and(derivatives.map_err(Into::into))?;
        let mut results = std::mem::take(&mut self.gradients.results);
        for (name, result) in &mut results {
            let gradient = self
                .job
                .position(name)
                .map(|index| self.gradients.of(&derivatives, index, &before[index]));
            match (gradient.transpose()?, result) {
                (Some(Gradient::Texture(texture)), result) => *result = Resource::Texture(texture),
                (Some(Gradient::Buffer(gradient)), Resource::Buffer { buffer, .. }) => *buffer = gradient,
                (None, Resource::Buffer { buffer, element, .. }) => {
                    // A kernel that never ran has not shown the tape its constants.
                    let numbers = match derivatives.of(name.as_str()) {
                        Err(warpweft::Error::InvalidArgument(_)) => continue,
                        numbers => numbers?,
                    };
                    buffer.write(
                        &element.encode(&numbers.into_iter().map(Number::Float).collect::<Vec<_>>())?,
                    )?;
                }
                _ => {}
            }
        }
        self.gradients.results = results;
        Ok(())
    }

    fn write_seeds(&self, derivatives: &Derivatives) -> Result<()> {
        for (declaration, seed) in self.job.seeds.iter().zip(&self.gradients.seeds) {
            let Some(seed) = seed else { continue };
            let index = self.job.find(subject_of(&declaration.name).unwrap_or_default())?;
            let written = self
                .gradients
                .of(derivatives, index, &self.resources[index])
                .and_then(|it| write_seed(it, seed));
            written.with_context(|| format!("`{}`", declaration.name))?;
        }
        Ok(())
    }
}
