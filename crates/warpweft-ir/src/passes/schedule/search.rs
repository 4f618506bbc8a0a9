//! The schedules that are worth trying on a kernel's real launches.
//!
//! They come in rounds. The first holds the ways to merge threads, and each later one varies the best so far.

use super::{Hardware, Plan, Scheduler};
use crate::passes::{FixedSizes, Tuning, optimise_for};
use crate::{Error, Grid, Kernel, Optimised, Specialisation};

/// Loops that are not unrolled whole leave room for more threads in one.
const MODEST_UNROLLING: usize = 384;

/// A kernel that is optimised for its sizes, with its loops unrolled less and more.
pub struct Search {
    bodies: Vec<(Optimised, Scheduler)>,
    grid: Grid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub plan: Plan,
    /// For each round, which of its candidates led here, counted from 1. With 0, the best so far stayed.
    pub path: [u8; Search::ROUNDS],
    body: usize,
}

impl Search {
    pub const ROUNDS: usize = 4;

    /// For a front end's kernel, and launches like one of `grid`.
    pub fn new(
        kernel: &Kernel,
        specialisation: &Specialisation,
        tuning: &Tuning,
        hardware: Hardware,
        grid: Grid,
        sizes: &FixedSizes,
    ) -> Result<Self, Error> {
        let mut bodies: Vec<(Optimised, Scheduler)> = Vec::new();
        for unroll_budget in [tuning.unroll_budget, MODEST_UNROLLING] {
            let tuning = Tuning {
                unroll_budget,
                ..*tuning
            };
            let body = optimise_for(kernel, specialisation, &tuning, sizes)?;
            if bodies
                .iter()
                .all(|(other, _)| other.body.size() != body.body.size())
            {
                let scheduler = Scheduler::new(&body, hardware);
                bodies.push((body, scheduler));
            }
        }
        Ok(Self { bodies, grid })
    }

    /// Whatever trials could choose, were the GPU so small that any grid fills it, and were only some of `sizes` to
    /// stay the same. This is for tests. The bits of `number` decide.
    pub fn any(
        kernel: &Kernel,
        specialisation: &Specialisation,
        tuning: &Tuning,
        hardware: Hardware,
        grid: Grid,
        sizes: &mut FixedSizes,
        number: u64,
    ) -> Result<(Optimised, Plan), Error> {
        let [path @ .., keeps_threads, keeps_values, _, _] = number.to_le_bytes();
        sizes.threads.take_if(|_| keeps_threads % 4 == 0);
        let mut bits = (0..64).cycle().map(|bit| number >> bit & 1 == 1);
        sizes
            .values
            .retain(|_| keeps_values % 4 != 0 || bits.next() == Some(true));
        let hardware = Hardware {
            resident_threads: 1,
            ..hardware
        };
        let mut search = Self::new(kernel, specialisation, tuning, hardware, grid, sizes)?;
        let candidate = search.follow(path);
        Ok((search.bodies.swap_remove(candidate.body).0, candidate.plan))
    }

    /// The kernel that a candidate's plan applies to.
    pub fn kernel(&self, candidate: &Candidate) -> &Optimised {
        &self.bodies[candidate.body].0
    }

    /// The candidates of a round. Each but the first needs the `best` of those before it.
    pub fn round(&self, round: usize, best: Option<&Candidate>) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (body, (kernel, scheduler)) in self.bodies.iter().enumerate() {
            let schedules = match best {
                None => scheduler.arrangements(kernel, &self.grid),
                Some(best) if best.body != body => continue,
                Some(best) => scheduler.variations(kernel, &self.grid, best.plan.schedule, round),
            };
            for plan in schedules
                .into_iter()
                .map(|it| scheduler.plan_for_many(it, kernel, &self.grid))
            {
                let is_known = |other: &Candidate| (other.body, other.plan) == (body, plan);
                if !candidates.iter().chain(best).any(is_known) {
                    let mut path = best.map_or([0; Self::ROUNDS], |best| best.path);
                    path[round] = candidates.len() as u8 + 1;
                    candidates.push(Candidate { plan, path, body });
                }
            }
        }
        candidates
    }

    /// The candidate at the end of a path. Any numbers will do, as they wrap around.
    pub fn follow(&self, path: [u8; Self::ROUNDS]) -> Candidate {
        let first = self.round(0, None);
        let mut best = first[(usize::from(path[0]) + first.len() - 1) % first.len()];
        for (round, &number) in path.iter().enumerate().skip(1) {
            let candidates = self.round(round, Some(&best));
            if let Some(index) = (usize::from(number) % (candidates.len() + 1)).checked_sub(1) {
                best = candidates[index];
            }
        }
        best
    }
}
