//! A job as a scene: its setup runs at the first frame, and its steps at every frame.

use std::path::PathBuf;

use anyhow::{Context, Result};
use warpweft::viewer::{Frame, Scene};
use warpweft::{Device, Parameter, ParameterKind, Texture, TextureKind};

use super::View;
use super::constants::FrameConstant;
use crate::job::syntax::root_of;
use crate::job::{Contents, Declaration, Extent, Job, Launch, Progress, Session};

/// A window opens no smaller and no larger than these, unless it is told to.
const SHORTEST_SIDE: u32 = 512;
const LARGEST_WINDOW: [u32; 2] = [1600, 1000];

pub struct Show {
    session: Session,
    shown: String,
    /// The written textures that nobody gave, which have the frame's size.
    followers: Vec<String>,
    /// Each with the launch that it belongs to.
    constants: Vec<(usize, FrameConstant)>,
    is_set_up: bool,
}

impl Show {
    pub fn load(view: &View, device: &Device, [width, height]: [u32; 2]) -> Result<Self> {
        let mut job = view.flags.read_job()?;
        job.skip_outputs();
        job.is_looped = true;
        let (mut written, mut followers, mut constants) = (None, Vec::new(), Vec::new());
        let mut volume = None;
        for index in 0..job.launches.len() {
            let parameters = parameters_of(&job.launches[index]);
            let has_slices = |kind| {
                matches!(
                    kind,
                    TextureKind::D3 | TextureKind::D2Array | TextureKind::Cube | TextureKind::CubeArray
                )
            };
            volume = written_textures(&job, index, &parameters, has_slices)
                .into_iter()
                .next()
                .or(volume);
            for name in written_textures(&job, index, &parameters, |kind| kind == TextureKind::D2)
                .into_iter()
                .rev()
            {
                if job.position(&name).is_none() {
                    let contents = Contents::Zeroed(format!("{width}x{height}").parse()?);
                    job.declare(Declaration::new(name.clone(), contents));
                    followers.push(name.clone());
                }
                written = Some(name);
            }
            for constant in parameters.iter().flat_map(FrameConstant::find_in) {
                if !is_given(&job, index, &constant.path) {
                    let numbers = constant.numbers(&Frame::default(), [width, height]);
                    job.scopes
                        .set_numbers(job.launches[index].scope, &constant.path, &numbers);
                    constants.push((index, constant));
                }
            }
        }
        let shown = view.show.clone().or(job.show.clone()).or(written).or(volume);
        if let [
            Launch {
                extent: Extent::Inferred(outputs),
                ..
            },
        ] = &mut job.launches[..]
        {
            outputs.extend(shown.clone());
        }

        let mut session = Session::new(job, device, view.flags.findings)?;
        session.report_warnings();
        let shown = shown.context("there is nothing to show: no kernel writes a 2D texture, or a 3D one")?;
        let show = Self {
            session,
            shown,
            followers,
            constants,
            is_set_up: false,
        };
        show.texture().map(|_| show)
    }

    pub fn texture(&self) -> Result<Texture> {
        self.session
            .texture(&self.shown)
            .cloned()
            .with_context(|| format!("cannot show `{}`", self.shown))
    }

    pub fn flips_y(&self) -> bool {
        self.session.job.files.flip_y
    }

    /// The size of the texture on show; for a window, scaled by a whole factor to suit a screen.
    pub fn natural_size(&self, is_window: bool) -> Result<[u32; 2]> {
        let [width, height, _] = self.texture()?.extent();
        if !is_window {
            return Ok([width, height]);
        }
        let larger = (SHORTEST_SIDE / width.max(height)).max(1);
        let smaller = width
            .div_ceil(LARGEST_WINDOW[0])
            .max(height.div_ceil(LARGEST_WINDOW[1]));
        Ok([width, height].map(|side| side * larger / smaller))
    }

    /// The job file, the shaders, all that they include, and the inputs.
    pub fn files(&self) -> Vec<PathBuf> {
        self.session.reads()
    }
}

impl Scene for Show {
    type Error = anyhow::Error;

    fn draw(&mut self, frame: Frame) -> Result<Texture> {
        for name in &self.followers {
            // What the setup drew has gone with the old texture.
            self.is_set_up &= !self.session.resize_texture(name, frame.size.into())?;
        }
        let [width, height, _] = self.texture()?.extent();
        let kernels: Vec<_> = self.session.kernels().collect();
        for (launch, constant) in &self.constants {
            kernels[*launch].set_numbers(&constant.path, &constant.numbers(&frame, [width, height]))?;
        }
        let Job { setup, steps, .. } = &self.session.job;
        let steps = [if self.is_set_up { &[][..] } else { setup }, steps].concat();
        self.is_set_up = true;
        self.session.run(&steps, &mut Progress::default())?;
        self.texture()
    }
}

/// None if the kernel does not compile, which the session then reports in its own way.
fn parameters_of(launch: &Launch) -> Vec<Parameter> {
    let compile = || {
        anyhow::Ok(
            launch
                .source
                .kernel_of(&launch.source.load(&launch.file)?)?
                .parameters()?,
        )
    };
    compile()
        .unwrap_or_default()
        .into_iter()
        .filter(|parameter| parameter.is_used)
        .collect()
}

/// The names of the resources that a launch writes as textures of some kinds.
fn written_textures(
    job: &Job,
    launch: usize,
    parameters: &[Parameter],
    is_wanted: fn(TextureKind) -> bool,
) -> Vec<String> {
    let launch = &job.launches[launch];
    let is_written = |parameter: &&Parameter| {
        matches!(
            parameter.kind,
            ParameterKind::Texture {
                kind,
                writable: true,
                ..
            } if is_wanted(kind)
        ) && parameter.array_length.is_none()
    };
    let resource = |parameter: &Parameter| {
        let binding = launch
            .bindings
            .iter()
            .find(|binding| binding.name == parameter.name);
        binding
            .map_or(job.scopes.resource(launch.scope, &parameter.name), |binding| {
                &binding.value
            })
            .to_owned()
    };
    parameters.iter().filter(is_written).map(resource).collect()
}

/// Whether the user has given a constant, or the struct that it is part of, a value of their own.
fn is_given(job: &Job, launch: usize, path: &str) -> bool {
    let launch = &job.launches[launch];
    let constants = job
        .scopes
        .visible(launch.scope)
        .map(|setting| job.scopes.name(setting));
    let bindings = launch.bindings.iter().map(|binding| &*binding.name);
    let aliases = job.scopes.aliases(launch.scope).keys().map(String::as_str);
    let resources = job
        .resources()
        .iter()
        .map(|resource| &*resource.name)
        .chain(aliases);
    constants
        .chain(bindings)
        .chain(resources)
        .any(|name| name == path || name == root_of(path))
}
