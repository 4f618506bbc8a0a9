//! A kernel with everything that a launch of it needs.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use warpweft_backend::{Backend, Binding, Command, Error, FindingKind, Launch, Result, Threads};
use warpweft_ir::{Extent, Format, Grid, Kernel, SlotKey, Specialisation};

#[derive(Clone)]
pub struct Case {
    pub kernel: Kernel,
    pub grid: Grid,
    /// Whether the grid, which is then whole groups, is read from device memory.
    pub is_indirect: bool,
    /// One for each slot.
    pub buffers: Vec<Buffer>,
    pub uniforms: Vec<u8>,
}

/// What is bound to a slot.
#[derive(Clone, Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// The earlier slot whose memory this is too.
    pub alias: Option<u32>,
    /// The part of the bytes that the device gets, if not all.
    pub window: Option<Range<u64>>,
    /// What makes the bytes a texture.
    pub texels: Option<Texels>,
}

#[derive(Clone, Copy, Debug)]
pub struct Texels {
    pub format: Format,
    /// Of level 0.
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
}

/// What each slot holds after a launch.
pub type Outcome = Vec<Vec<u8>>;

impl Buffer {
    pub fn of(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    pub fn extent(&self) -> Extent {
        let shape = |texels: Texels| (texels.size, texels.layers, texels.levels);
        let (texels, layers, levels) = self.texels.map(shape).unwrap_or_default();
        Extent {
            window: self.window.clone(),
            texels,
            layers,
            levels,
            ..Extent::buffer(self.bytes.len() as u64)
        }
    }

    fn held(&self) -> &[u8] {
        let held = self.extent().held();
        &self.bytes[held.start as usize..held.end as usize]
    }
}

impl Case {
    /// An arbitrary number, which stays the same while the kernel is shrunk.
    pub(crate) fn number(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((self.grid, &self.uniforms))
    }

    pub fn specialisation(&self) -> Specialisation {
        let key = |buffer: &Buffer| SlotKey {
            alias: buffer.alias,
            windowed: buffer.window.is_some(),
            format: buffer.texels.map(|texels| texels.format),
            mipmapped: buffer.texels.is_some_and(|texels| texels.levels > 1),
            ..SlotKey::default()
        };
        Specialisation {
            slots: self.buffers.iter().map(key).collect(),
            ..Specialisation::default()
        }
    }

    /// Compiles and launches the kernel. Of the interpreter's findings, those with a defined result pass.
    pub fn run(&self, device: &dyn Backend) -> Result<Outcome> {
        let program = device.compile(&self.kernel, &self.specialisation())?;
        let upload = |bytes: &[u8]| {
            let memory = device.allocate(bytes.len() as u64)?;
            device.write(&memory, 0, bytes).map(|()| memory)
        };
        let mut bindings: Vec<Binding> = Vec::new();
        for buffer in &self.buffers {
            let memory = match buffer.alias {
                Some(slot) => bindings[slot as usize].memory.clone(),
                None => upload(buffer.held())?,
            };
            bindings.push(Binding {
                memory,
                extent: buffer.extent(),
            });
        }
        let groups =
            [0, 1, 2].map(|axis| (self.grid.threads[axis] / self.kernel.group_size[axis]).to_le_bytes());
        let counts = self
            .is_indirect
            .then(|| upload(groups.as_flattened()))
            .transpose()?;
        let launch = Launch {
            program: &program,
            threads: counts
                .as_ref()
                .map_or(Threads::Direct(self.grid), |memory| Threads::Indirect {
                    memory: memory.clone(),
                    offset: 0,
                }),
            bindings: &bindings,
            uniforms: &self.uniforms,
        };
        match device.submit(&Command::Launch(launch)) {
            Err(Error::Findings(mut findings)) => {
                findings.retain(|finding| {
                    !matches!(
                        finding.kind,
                        FindingKind::OutOfBounds | FindingKind::Misaligned | FindingKind::UninitialisedRead
                    )
                });
                if !findings.is_empty() {
                    return Err(Error::Findings(findings));
                }
            }
            other => other?,
        }
        let download = |Binding { memory, .. }: &Binding| {
            let mut bytes = vec![0; memory.size() as usize];
            device.read(memory, 0, &mut bytes).map(|()| bytes)
        };
        bindings.iter().map(download).collect()
    }

    /// Where two outcomes first differ, if they do.
    pub fn difference(&self, expected: &Outcome, found: &Outcome) -> Option<String> {
        let slot = (0..expected.len()).find(|&slot| expected[slot] != found[slot])?;
        let words = |outcome: &Outcome| -> Vec<u32> {
            let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
            outcome[slot].chunks(4).map(word).collect()
        };
        let (expected, found) = (words(expected), words(found));
        let wrong: Vec<_> = (0..expected.len())
            .filter(|&word| expected[word] != found[word])
            .collect();
        let examples = wrong.iter().take(4).map(|&word| {
            format!(
                "\n  byte {}: {:#010x} instead of {:#010x}",
                word * 4,
                found[word],
                expected[word]
            )
        });
        Some(format!(
            "{} words differ in slot {slot}:{}",
            wrong.len(),
            examples.collect::<String>()
        ))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:?}{}",
            self.grid,
            if self.is_indirect { ", indirect" } else { "" }
        )?;
        for (slot, buffer) in self.buffers.iter().enumerate() {
            write!(f, "slot {slot}: {} bytes", buffer.bytes.len())?;
            if let Some(alias) = buffer.alias {
                write!(f, " of slot {alias}")?;
            }
            if let Some(window) = &buffer.window {
                write!(f, " through the window {window:?}")?;
            }
            if let Some(texels) = &buffer.texels {
                write!(f, " as {texels:?}")?;
            }
            f.write_str("; ")?;
        }
        write!(f, "\n{}", self.kernel)
    }
}
