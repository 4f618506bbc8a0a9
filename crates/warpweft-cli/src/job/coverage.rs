//! Notices a launch that is too small for its output: the half-drawn picture.
//!
//! A thread may write many elements, so size alone proves nothing. The warning also needs everything beyond
//! the threads to be as it was before the run.

use anyhow::Result;

use super::Session;
use super::resource::Resource;

/// An output that is larger than every launch that writes it.
pub struct Suspect {
    name: String,
    threads: [u32; 3],
    extent: [u32; 3],
    before: Vec<u8>,
}

impl Suspect {
    /// Looks at an output before the run.
    pub fn of(session: &Session, name: &str) -> Result<Option<Self>> {
        let Session {
            job,
            device,
            stages,
            resources,
            ..
        } = session;
        let (index, resource) = (job.find(name)?, session.resource(name)?);
        let moves = job.pairs().any(|pair| pair.contains(&name));
        let (Ok(extent), false) = (resource.extent(), moves || resource.is_append()) else {
            return Ok(None);
        };
        let mut widest: Option<[u32; 3]> = None;
        for (stage, launch) in stages
            .iter()
            .zip(&job.launches)
            .filter(|(stage, _)| stage.written().any(|it| it == index))
        {
            let threads = stage
                .threads(device, &session.values(), launch, resources)?
                .unwrap_or([u32::MAX; 3]);
            widest = Some(std::array::from_fn(|axis| {
                threads[axis].max(widest.unwrap_or_default()[axis])
            }));
        }
        let Some(mut threads) = widest else {
            return Ok(None);
        };
        if let Resource::Buffer { .. } = resource {
            threads = [threads.into_iter().fold(1, u32::saturating_mul), 1, 1];
        }
        if threads
            .iter()
            .zip(extent)
            .all(|(&threads, length)| threads >= length)
        {
            return Ok(None);
        }
        Ok(Some(Self {
            name: name.to_owned(),
            threads,
            extent,
            before: resource.bytes()?,
        }))
    }

    /// What to warn of after the run, if anything.
    pub fn warning(&self, session: &Session) -> Result<Option<String>> {
        let after = session.resource(&self.name)?.bytes()?;
        let [width, height, depth] = self.extent.map(|length| length as usize);
        let [x, y, z] = self.threads.map(|threads| threads as usize);
        let row_size = after.len() / (height * depth);
        let mut rows = self
            .before
            .chunks_exact(row_size)
            .zip(after.chunks_exact(row_size))
            .enumerate();
        let is_untouched = rows.all(|(row, (before, after))| {
            let covered = if row % height < y && row / height < z {
                x.min(width) * (row_size / width)
            } else {
                0
            };
            before[covered..] == after[covered..]
        });
        let axes = self.extent.iter().rposition(|&length| length > 1).unwrap_or(0) + 1;
        let size = |size: [u32; 3]| {
            size[..axes]
                .iter()
                .map(u32::to_string)
                .collect::<Vec<_>>()
                .join("x")
        };
        Ok(is_untouched.then(|| {
            format!(
                "the launch covers only part of `{}`: {} threads for {} elements, and the rest is unchanged",
                self.name,
                size(self.threads),
                size(self.extent)
            )
        }))
    }
}
