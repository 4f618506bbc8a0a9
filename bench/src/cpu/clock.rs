//! Times contenders in turns, so that a change in the machine's load falls on all of them.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Something to time. It is called with `false` to restore its input, and with `true` to run.
pub type Contender<'a> = Box<dyn FnMut(bool) -> Result<()> + 'a>;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Clock {
    Wall,
    /// The processor time of all threads: for one core of a busy machine
    Process,
}

impl Clock {
    pub fn milliseconds(self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let (wall, process) = (Instant::now(), cpu_time::ProcessTime::now());
        work()?;
        let elapsed = match self {
            Self::Wall => wall.elapsed(),
            Self::Process => process.elapsed(),
        };
        Ok(elapsed.as_secs_f64() * 1e3)
    }

    /// The least time of each contender. One that is far behind gets fewer turns.
    pub fn race(self, contenders: &mut [Contender<'_>], rounds: usize) -> Result<Vec<f64>> {
        let mut best = vec![f64::INFINITY; contenders.len()];
        for round in 0..rounds {
            let leader = best.iter().copied().fold(f64::INFINITY, f64::min);
            for (contender, best) in contenders.iter_mut().zip(&mut best) {
                if round < 3 || *best < 3.0 * leader || round % 4 == 0 {
                    contender(false)?;
                    // The previous contender's threads spin for a while before they sleep.
                    std::thread::sleep(Duration::from_micros(500));
                    *best = best.min(self.milliseconds(|| contender(true))?);
                }
            }
        }
        Ok(best)
    }
}
