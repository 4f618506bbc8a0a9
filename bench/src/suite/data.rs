//! Inputs, and when two results count as the same.

use anyhow::{Result, ensure};
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub enum Contents {
    Zeros,
    RandomBits,
    /// Evenly spread from the first to the second.
    RandomFloats(f32, f32),
}

impl Contents {
    pub fn generate(self, words: usize, seed: u64) -> Vec<u32> {
        let bits = (0..words)
            .into_par_iter()
            .map(|index| random(seed << 40 | index as u64));
        match self {
            Self::Zeros => vec![0; words],
            Self::RandomBits => bits.collect(),
            Self::RandomFloats(low, high) => bits
                .map(|bits| (low + (high - low) * (bits >> 8) as f32 / (1 << 24) as f32).to_bits())
                .collect(),
        }
    }
}

fn random(counter: u64) -> u32 {
    let mix = |word: u64| (word ^ word >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(counter))) >> 32) as u32
}

/// Peers round differently: they fuse other operations, and have their own transcendentals.
#[derive(Clone, Copy)]
pub enum Tolerance {
    Exact,
    /// Within this much of the greater of 1 and the value.
    Floats(f32),
    /// Channels differ by at most `codes`, except in a share of the texels, where a chaotic loop took another way.
    Texels {
        codes: u8,
        outliers: f64,
    },
}

impl Tolerance {
    pub fn check(self, found: &[u32], expected: &[u32]) -> Result<()> {
        ensure!(
            found.len() == expected.len(),
            "{} words, not {}",
            found.len(),
            expected.len()
        );
        let differs = |&index: &usize| !self.agree(found[index], expected[index]);
        let wrong = (0..found.len()).into_par_iter().filter(differs).count();
        let allowed = if let Self::Texels { outliers, .. } = self {
            outliers * found.len() as f64
        } else {
            0.0
        };
        if wrong as f64 > allowed
            && let Some(first) = (0..found.len()).find(differs)
        {
            let (count, found, expected) = (found.len(), found[first], expected[first]);
            anyhow::bail!(
                "{wrong} of {count} words differ; word {first} is {found:#010x}, not {expected:#010x}"
            );
        }
        Ok(())
    }

    fn agree(self, found: u32, expected: u32) -> bool {
        match self {
            Self::Exact => found == expected,
            Self::Floats(error) => {
                let [found, expected] = [found, expected].map(f32::from_bits);
                (found - expected).abs() <= error * expected.abs().max(1.0)
            }
            Self::Texels { codes, .. } => {
                let mut channels = found.to_le_bytes().into_iter().zip(expected.to_le_bytes());
                channels.all(|(found, expected)| found.abs_diff(expected) <= codes)
            }
        }
    }
}
