//! Compiles the variants that take part in trials, and remembers which has won.

use std::sync::Arc;

use warpweft_ir::analysis::Size;
use warpweft_ir::passes::FixedSizes;
use warpweft_ir::passes::schedule::{Candidate, Plan, Search};
use warpweft_ir::{Grid, Optimised};

use super::referee::Crew;
use super::{Compiler, Source, Variant};
use crate::{Cache, Result};

pub(super) struct Entrant<Code> {
    pub variant: Arc<Variant<Code>>,
    /// None for the guess, which is compiled for any sizes.
    pub candidate: Option<Candidate>,
}

impl<Code> Clone for Entrant<Code> {
    fn clone(&self) -> Self {
        Self {
            variant: self.variant.clone(),
            candidate: self.candidate,
        }
    }
}

/// The trials of one kernel for one set of sizes.
pub(super) struct Contest {
    search: Search,
    sizes: FixedSizes,
    /// What the winner is remembered under.
    key: String,
}

/// What the background has made.
pub(super) enum Compiled<Code> {
    Round(Arc<Contest>, Vec<Entrant<Code>>),
    /// The winner of earlier trials, unless that was the guess.
    Remembered(Option<Entrant<Code>>),
}

impl<C: Compiler> Source<C> {
    pub(super) fn sizes(&self) -> &[Size] {
        self.sizes.get_or_init(|| Size::all_of(&self.general))
    }

    pub(super) fn compile(
        &self,
        kernel: &Optimised,
        plan: Plan,
        sizes: &FixedSizes,
    ) -> Result<Variant<C::Code>> {
        let remark = if sizes.is_empty() { "" } else { ", fixed sizes" };
        Ok(Variant {
            code: self.compiler.compile(kernel, plan)?,
            plan,
            description: format!("{}{remark}", plan.schedule).into(),
        })
    }

    pub(super) fn compile_any(
        &self,
        grid: Grid,
        mut sizes: FixedSizes,
        number: u64,
    ) -> Result<Variant<C::Code>> {
        let (tuning, hardware) = (self.compiler.tuning(), self.compiler.hardware());
        let (kernel, plan) = Search::any(
            &self.kernel,
            &self.specialisation,
            &tuning,
            hardware,
            grid,
            &mut sizes,
            number,
        )?;
        self.compile(&kernel, plan, &sizes)
    }

    pub(super) fn open_contest(
        &self,
        crew: &Crew,
        grid: Grid,
        sizes: FixedSizes,
    ) -> Option<Compiled<C::Code>> {
        let (tuning, hardware) = (self.compiler.tuning(), self.compiler.hardware());
        let contest = Arc::new(Contest {
            search: Search::new(
                &self.kernel,
                &self.specialisation,
                &tuning,
                hardware,
                grid,
                &sizes,
            )
            .ok()?,
            key: self.key(&grid, &sizes),
            sizes,
        });
        Some(match self.recall(&contest) {
            Some(winner) => Compiled::Remembered(winner),
            None => self.compile_round(crew, contest, 0, None),
        })
    }

    /// A candidate that the device refuses is left out.
    pub(super) fn compile_round(
        &self,
        crew: &Crew,
        contest: Arc<Contest>,
        round: usize,
        best: Option<Candidate>,
    ) -> Compiled<C::Code> {
        let candidates = contest.search.round(round, best.as_ref());
        let entrants = crew.share(&candidates, |&candidate| self.enter(&contest, candidate));
        Compiled::Round(contest, entrants)
    }

    fn enter(&self, contest: &Contest, candidate: Candidate) -> Option<Entrant<C::Code>> {
        let variant = self.compile(contest.search.kernel(&candidate), candidate.plan, &contest.sizes);
        let log = |error: &_| {
            tracing::debug!(
                "`{}` cannot have {}: {error}",
                self.kernel.name,
                candidate.plan.schedule
            )
        };
        Some(Entrant {
            variant: Arc::new(variant.inspect_err(log).ok()?),
            candidate: Some(candidate),
        })
    }

    /// Sizes count by their magnitude and their alignment, on which the best schedule mostly depends.
    fn key(&self, grid: &Grid, sizes: &FixedSizes) -> String {
        let class = |number: u64| (number.checked_ilog2(), number.trailing_zeros().min(4));
        let values: Vec<_> = sizes
            .values
            .iter()
            .map(|(size, value)| (size, class(value.bits)))
            .collect();
        let threads = sizes
            .threads
            .map(|threads| threads.map(|count| class(count.into())));
        let launch = (self.specialisation.math, class(grid.count()).0, threads, values);
        format!(
            "trials\n{}\n{launch:?}\n{}",
            self.compiler.identity(),
            *self.general
        )
    }

    fn recall(&self, contest: &Contest) -> Option<Option<Entrant<C::Code>>> {
        let record = Cache::of_user()?.get(&[contest.key.as_bytes()])?;
        let Some((&path, _)) = record.split_first_chunk() else {
            return Some(None);
        };
        // For other sizes, the same path may lead elsewhere.
        let candidate = Some(contest.search.follow(path)).filter(|it| record_of(it) == record)?;
        self.enter(contest, candidate).map(Some)
    }
}

impl Contest {
    pub fn remember(&self, winner: Option<&Candidate>) {
        if let Some(cache) = Cache::of_user() {
            cache.put(&[self.key.as_bytes()], &winner.map(record_of).unwrap_or_default());
        }
    }
}

fn record_of(winner: &Candidate) -> Vec<u8> {
    [&winner.path[..], winner.plan.schedule.to_string().as_bytes()].concat()
}
