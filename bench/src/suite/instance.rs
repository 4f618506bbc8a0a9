//! A case on one of our devices.

use anyhow::Result;
use warpweft::{Buffer, Device, Grid, Shader, ShaderKernel, Texture};

use super::{Case, Kind, Number, Resource, Role, Source};

/// One of a case's resources, on a device.
pub enum Bound {
    Buffer(Buffer<u32>),
    Image(Texture),
}

impl Bound {
    fn zeroed(device: &Device, resource: &Resource) -> Result<Self> {
        Ok(match resource.kind {
            Kind::Buffer(words) => Self::Buffer(device.buffer_zeroed(words)?),
            Kind::Image(shape, format) => Self::Image(device.texture(shape, format)?),
        })
    }

    pub fn write(&self, words: &[u32]) -> Result<()> {
        match self {
            Self::Buffer(buffer) => Ok(buffer.write(words)?),
            Self::Image(texture) => Ok(texture.write(words)?),
        }
    }

    pub fn read_into(&self, words: &mut [u32]) -> Result<()> {
        match self {
            Self::Buffer(buffer) => Ok(buffer.read_into(words)?),
            Self::Image(texture) => Ok(texture.read_into(words)?),
        }
    }
}

type Launcher<'a> = Box<dyn Fn(&[Bound]) -> Result<()> + 'a>;

pub struct Instance<'a> {
    case: &'a Case,
    pub resources: Vec<Bound>,
    /// What each updated buffer holds before a launch, by its place.
    fresh: Vec<(usize, Buffer<u32>)>,
    launcher: Launcher<'a>,
}

impl<'a> Instance<'a> {
    pub fn new(device: &'a Device, case: &'a Case, inputs: &[Vec<u32>]) -> Result<Self> {
        let mut instance = Self::with_resources(device, case, Self::allocate(device, case)?)?;
        for (place, input) in inputs.iter().enumerate() {
            match case.resources[place].role {
                Role::Input => instance.resources[place].write(input)?,
                Role::Updated => instance.fresh.push((place, device.buffer(input)?)),
                Role::Output => {}
            }
        }
        instance.restore()?;
        Ok(instance)
    }

    /// The case's resources, full of zeros.
    pub fn allocate(device: &Device, case: &Case) -> Result<Vec<Bound>> {
        case.resources
            .iter()
            .map(|resource| Bound::zeroed(device, resource))
            .collect()
    }

    /// Reads the source. The first launch compiles it for the device.
    pub fn with_resources(device: &'a Device, case: &'a Case, resources: Vec<Bound>) -> Result<Self> {
        let launcher: Launcher<'a> = match &case.source {
            Source::Rust(launch) => Box::new(move |resources| launch(device, case, resources)),
            Source::Shader { file, text } => {
                let kernel = Shader::from_source(file, text)?.kernel_at(0)?;
                bind(&kernel, case, &resources)?;
                let grid = case.grid();
                Box::new(move |_| Ok(kernel.dispatch(device, &grid)?))
            }
        };
        Ok(Self {
            case,
            resources,
            fresh: Vec::new(),
            launcher,
        })
    }

    pub fn launch(&self) -> Result<()> {
        (self.launcher)(&self.resources)
    }

    /// One more launch on the same inputs.
    pub fn step(&self) -> Result<()> {
        self.restore()?;
        (self.launcher)(&self.resources)
    }

    /// Also zeroes the outputs, so that what an earlier launch has left cannot pass for a result.
    pub fn clear(&self) -> Result<()> {
        for (resource, bound) in self.case.resources.iter().zip(&self.resources) {
            match bound {
                _ if resource.role != Role::Output => {}
                Bound::Buffer(buffer) => buffer.fill(0)?,
                Bound::Image(texture) => texture.as_buffer().fill(0)?,
            }
        }
        self.restore()
    }

    /// Undoes what a launch has done to its own input.
    pub fn restore(&self) -> Result<()> {
        for (place, fresh) in &self.fresh {
            if let Bound::Buffer(updated) = &self.resources[*place] {
                updated.copy_from(fresh)?;
            }
        }
        Ok(())
    }

    pub fn result(&self) -> Result<Vec<u32>> {
        self.case
            .gather(|place, words| self.resources[place].read_into(words))
    }
}

impl Case {
    pub fn grid(&self) -> Grid {
        Grid::threads(self.threads).group_size(self.group_size)
    }
}

fn bind(kernel: &ShaderKernel, case: &Case, resources: &[Bound]) -> Result<()> {
    for (resource, bound) in case.resources.iter().zip(resources) {
        match bound {
            Bound::Buffer(buffer) => kernel.set_buffer(resource.name, &buffer.cast::<u8>()?)?,
            Bound::Image(texture) => kernel.set_texture(resource.name, texture)?,
        };
    }
    for &(name, number) in &case.constants {
        match number {
            Number::Integer(integer) => kernel.set(name, integer)?,
            Number::Float(float) => kernel.set(name, float)?,
        };
    }
    Ok(())
}
