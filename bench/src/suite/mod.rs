//! The kernels that are timed, described so that any device or peer can run them.

mod cases;
mod data;
mod instance;
pub mod rust_kernels;

use std::path::Path;

use anyhow::Result;
use warpweft::{Device, TextureShape};

pub use self::cases::{Scale, all};
pub use self::data::{Contents, Tolerance};
pub use self::instance::{Bound, Instance};

pub struct Case {
    pub name: &'static str,
    pub class: Class,
    pub source: Source,
    pub threads: [u32; 3],
    pub group_size: [u32; 3],
    /// A peer takes their addresses, then the constants, then the sizes.
    pub resources: Vec<Resource>,
    pub constants: Vec<(&'static str, Number)>,
    /// What our kernel learns from its resources, and a peer has to be told.
    pub sizes: Vec<u32>,
    pub tolerance: Tolerance,
}

/// What bounds a kernel, and so what it is judged against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Streaming,
    /// Divergent, or cooperative: little can be rearranged.
    Constrained,
    General,
}

pub enum Source {
    Shader { file: &'static str, text: String },
    Rust(fn(&Device, &Case, &[Bound]) -> Result<()>),
}

pub struct Resource {
    pub name: &'static str,
    pub kind: Kind,
    pub contents: Contents,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// This many 32-bit words.
    Buffer(usize),
    /// Always `rgba8`.
    Image(TextureShape),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    /// Read and written, so each launch needs it afresh.
    Updated,
}

#[derive(Clone, Copy)]
pub enum Number {
    Integer(u32),
    Float(f32),
}

impl Number {
    pub fn to_bits(self) -> u32 {
        match self {
            Self::Integer(integer) => integer,
            Self::Float(float) => float.to_bits(),
        }
    }
}

impl Resource {
    /// The size in 32-bit words, which for an image are its texels.
    pub fn words(&self) -> usize {
        match self.kind {
            Kind::Buffer(words) => words,
            Kind::Image(shape) => shape.size().into_iter().map(|side| side as usize).product(),
        }
    }
}

impl Case {
    pub fn language(&self) -> &'static str {
        match self.source {
            Source::Shader { file, .. } if file.ends_with(".metal") => "Metal",
            Source::Shader { .. } => "HLSL",
            Source::Rust(_) => "Rust",
        }
    }

    /// What each resource holds before a launch. It is the same on every run.
    pub fn inputs(&self) -> Vec<Vec<u32>> {
        let numbered = (1..).zip(&self.resources);
        numbered
            .map(|(seed, resource)| resource.contents.generate(resource.words(), seed))
            .collect()
    }

    /// The place among the resources of the one that holds the result.
    pub fn result(&self) -> usize {
        let place = self
            .resources
            .iter()
            .position(|resource| resource.role != Role::Input);
        place.expect("every case writes something")
    }

    /// The fewest bytes that a launch moves.
    pub fn traffic(&self) -> usize {
        let passes = |resource: &Resource| if resource.role == Role::Updated { 2 } else { 1 };
        self.resources
            .iter()
            .map(|resource| 4 * resource.words() * passes(resource))
            .sum()
    }

    /// The scalar arguments of a peer, as bits.
    pub fn scalars(&self) -> Vec<u32> {
        let constants = self.constants.iter().map(|(_, number)| number.to_bits());
        constants.chain(self.sizes.iter().copied()).collect()
    }

    /// Fails unless two results agree.
    pub fn compare(&self, found: &[u32], expected: &[u32]) -> Result<()> {
        self.tolerance.check(found, expected)
    }

    /// Takes the shader from `folder` instead, if there is a file of the same name.
    pub fn prefer_source_in(&mut self, folder: &Path) -> Result<()> {
        if let Source::Shader { file, text } = &mut self.source
            && folder.join(*file).exists()
        {
            *text = std::fs::read_to_string(folder.join(*file))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_gives_the_interpreters_result_on_the_best_device() -> Result<()> {
        let devices = [Device::open("checked")?, Device::auto()?];
        for case in all(Scale::Tiny) {
            let inputs = case.inputs();
            let [expected, found] = devices.each_ref().map(|device| {
                let instance = Instance::new(device, &case, &inputs)?;
                instance.launch()?;
                instance.result()
            });
            let expected = expected?;
            assert!(expected != inputs[case.result()], "`{}` does nothing", case.name);
            case.compare(&found?, &expected)?;
        }
        Ok(())
    }
}
