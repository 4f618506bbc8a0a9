//! The trials for one kind of launch of one kernel, stage by stage.

use std::sync::Arc;
use std::time::Duration;

use warpweft_ir::passes::FixedSizes;
use warpweft_ir::passes::schedule::Search;

use super::entrants::{Compiled, Contest, Entrant};
use super::heat::Heat;
use super::referee::{Job, Poll};
use super::stopwatch::{Pacer, Stopwatch};
use super::{Call, Compiler, Progress, Source, Trials, Variant};
use crate::Result;

/// A kernel is hot after this many launches, which show the sizes that stay the same, and this much time in them.
const HOT: (u32, Duration) = (4, Duration::from_millis(1));

/// After this many launches, the host waits for the time of the first ones.
const PATIENCE: u32 = 32;

/// A shorter launch is mostly the cost of starting it.
const SHORTEST: Duration = Duration::from_micros(12);

/// The launches that each entrant gets in a round, and in the final.
const TURNS: (usize, usize) = (2, 5);

/// Trials start again once about this many more launches have had other sizes than the fixed ones.
const MISSES: u32 = 16;

/// After so many new starts, no size is fixed any more.
const RESTARTS: u32 = 4;

pub(super) struct Workload<C: Compiler> {
    guess: Entrant<C::Code>,
    magnitude: u32,
    /// What the launches have had in common, from the first on.
    sizes: Option<FixedSizes>,
    best: Entrant<C::Code>,
    stage: Stage<C::Code>,
    /// The best two of each round, the latest last.
    finalists: Vec<Entrant<C::Code>>,
    /// Unloading code would wait for the device, so the losers stay.
    retired: Vec<Entrant<C::Code>>,
    stopwatch: Stopwatch,
    pacer: Pacer,
    /// The shortest launch so far.
    duration: Option<Duration>,
    misses: u32,
    restarts: u32,
}

enum Stage<Code> {
    Watching {
        launches: u32,
    },
    Compiling {
        round: usize,
        job: Job<Compiled<Code>>,
    },
    /// The final is the round after the search's last.
    Racing {
        round: usize,
        contest: Arc<Contest>,
        heat: Heat<Code>,
    },
    Settled,
}

type Start<'a, Code> = &'a mut dyn FnMut(&Arc<Variant<Code>>) -> Result<()>;

impl<C: Compiler> Workload<C> {
    pub fn new(guess: Arc<Variant<C::Code>>, magnitude: u32, is_trivial: bool) -> Self {
        let guess = Entrant {
            variant: guess,
            candidate: None,
        };
        Self {
            best: guess.clone(),
            guess,
            magnitude,
            sizes: None,
            stage: if is_trivial {
                Stage::Settled
            } else {
                Stage::Watching { launches: 0 }
            },
            finalists: Vec::new(),
            retired: Vec::new(),
            stopwatch: Stopwatch::default(),
            pacer: Pacer::default(),
            duration: None,
            misses: 0,
            restarts: 0,
        }
    }

    pub fn is_for(&self, guess: &Arc<Variant<C::Code>>, magnitude: u32) -> bool {
        Arc::ptr_eq(&self.guess.variant, guess) && self.magnitude == magnitude
    }

    /// Memory safety rests on this: an entrant has no guard that its sizes prove.
    fn may_run(&self, source: &Source<C>, entrant: &Entrant<C::Code>, call: Call<'_>) -> bool {
        entrant.candidate.is_none()
            || (self.sizes_hold(call) && entrant.variant.plan.suits(call.grid, &source.compiler.hardware()))
    }

    fn sizes_hold(&self, call: Call<'_>) -> bool {
        self.sizes.as_ref().is_some_and(|sizes| sizes.hold(&call))
    }

    pub fn progress(&mut self, source: &Arc<Source<C>>, call: Call<'_>) -> Result<Progress> {
        if !call.referee.trials().are_on() {
            return Ok(Progress::Settled);
        }
        self.advance(source, call)?;
        Ok(match &self.stage {
            Stage::Settled => Progress::Settled,
            Stage::Watching { launches } if *launches < HOT.0 || self.stopwatch.is_idle() => {
                Progress::NeedsLaunches
            }
            Stage::Racing { heat, .. } if heat.needs_launches() => Progress::NeedsLaunches,
            _ => Progress::Waiting,
        })
    }

    pub fn launch(
        &mut self,
        source: &Arc<Source<C>>,
        call: Call<'_>,
        start: Start<'_, C::Code>,
    ) -> Result<()> {
        let is_settled = matches!(self.stage, Stage::Settled);
        if (is_settled && self.best.candidate.is_none()) || !call.referee.trials().are_on() {
            return start(&self.guess.variant);
        }
        if is_settled && self.may_run(source, &self.best, call) {
            self.misses = self.misses.saturating_sub(1);
            return self.start_best(start);
        }
        if call.clock.is_running() && self.try_out(source, call, start)? {
            return Ok(());
        }
        match self.may_run(source, &self.best, call) {
            true => self.start_best(start),
            false => start(&self.guess.variant),
        }
    }

    /// A winner that was remembered, or had no rival, may turn out to be more than the device can launch.
    fn start_best(&mut self, start: Start<'_, C::Code>) -> Result<()> {
        match start(&self.best.variant) {
            Err(_) if self.best.candidate.is_some() => {
                start(&self.guess.variant).inspect(|()| self.best = self.guess.clone())
            }
            outcome => outcome,
        }
    }

    /// Takes a launch into the trials, and returns whether it has been queued.
    fn try_out(
        &mut self,
        source: &Arc<Source<C>>,
        call: Call<'_>,
        start: Start<'_, C::Code>,
    ) -> Result<bool> {
        self.advance(source, call)?;
        if matches!(self.stage, Stage::Watching { .. }) || self.sizes_hold(call) {
            self.misses = self.misses.saturating_sub(1);
        } else if !self.restarts_after_miss(call) {
            return Ok(false);
        }
        if !matches!(self.stage, Stage::Settled) {
            call.referee.note_trial();
            self.pacer.pace(call.clock, self.duration.unwrap_or_default())?;
        }
        match &mut self.stage {
            Stage::Watching { launches } => {
                *launches += 1;
                let is_timed = (2..HOT.0).contains(launches);
                let sizes = self
                    .sizes
                    .get_or_insert_with(|| FixedSizes::of(&call, source.sizes()));
                sizes.keep_common(&call);
                if is_timed {
                    return self
                        .stopwatch
                        .time(call, 0, || start(&self.guess.variant))
                        .map(|()| true);
                }
            }
            Stage::Racing { heat, .. } => {
                // An entrant that the device cannot launch gets no time, and so drops out.
                if let Some((number, entrant)) =
                    heat.next().map(|(number, entrant)| (number, entrant.clone()))
                    && self.may_run(source, &entrant, call)
                {
                    return Ok(self
                        .stopwatch
                        .time(call, number, || start(&entrant.variant))
                        .is_ok());
                }
            }
            _ => {}
        }
        Ok(false)
    }

    /// The first new start fixes the sizes as they now are. Later ones keep only those that have never changed.
    fn restarts_after_miss(&mut self, call: Call<'_>) -> bool {
        self.misses += 1;
        if self.misses < MISSES && call.referee.trials() != Trials::Blocking {
            return false;
        }
        self.restarts += 1;
        match (self.restarts, &mut self.sizes) {
            (2..RESTARTS, Some(sizes)) => sizes.keep_common(&call),
            (restarts, sizes) => *sizes = (restarts >= RESTARTS).then(FixedSizes::default),
        }
        (self.best, self.stage) = (self.guess.clone(), Stage::Watching { launches: 0 });
        (self.stopwatch, self.duration, self.misses) = Default::default();
        self.finalists.clear();
        true
    }

    /// Moves on through the stages, as far as the times and the code have arrived.
    fn advance(&mut self, source: &Arc<Source<C>>, call: Call<'_>) -> Result<()> {
        let blocks = call.referee.trials() == Trials::Blocking;
        while let Some(next) = self.next_stage(source, call, blocks)? {
            self.stage = next;
        }
        Ok(())
    }

    fn next_stage(
        &mut self,
        source: &Arc<Source<C>>,
        call: Call<'_>,
        blocks: bool,
    ) -> Result<Option<Stage<C::Code>>> {
        Ok(match &mut self.stage {
            Stage::Watching { launches } if *launches >= HOT.0 => {
                let launches = *launches;
                let laps = self.stopwatch.read(blocks || launches >= PATIENCE)?;
                self.duration = laps.iter().map(|lap| lap.duration).chain(self.duration).min();
                match self.duration.filter(|_| self.stopwatch.is_idle()) {
                    Some(duration) if duration < SHORTEST => Some(Stage::Settled),
                    Some(duration) if blocks || duration * launches >= HOT.1 => self.open(source, call),
                    None if self.stopwatch.is_idle() => Some(Stage::Settled),
                    _ => None,
                }
            }
            Stage::Compiling { round, job } => match (*round, job.poll(blocks)) {
                (_, Poll::Running) => None,
                (_, Poll::Failed | Poll::Done(Compiled::Remembered(None))) => Some(Stage::Settled),
                (_, Poll::Done(Compiled::Remembered(Some(winner)))) => {
                    self.retired.push(winner.clone());
                    self.best = winner;
                    Some(Stage::Settled)
                }
                (round, Poll::Done(Compiled::Round(contest, mut entrants))) => {
                    self.retired.extend(entrants.iter().cloned());
                    entrants.splice(..0, self.finalists.last().cloned());
                    let heat = Heat::new(entrants, TURNS.0);
                    Some(Stage::Racing { round, contest, heat })
                }
            },
            Stage::Racing { round, contest, heat } => {
                for lap in self.stopwatch.read(blocks && !heat.needs_launches())? {
                    heat.record(&lap);
                }
                let is_over = !heat.needs_launches() && self.stopwatch.is_idle();
                let outcome = is_over.then(|| (*round, contest.clone(), heat.ranking()));
                outcome
                    .map(|(round, contest, ranking)| self.after_round(source, call, round, contest, ranking))
            }
            _ => None,
        })
    }

    /// The launch at hand may not be like those that were watched. The contest opens with one that is.
    fn open(&self, source: &Arc<Source<C>>, call: Call<'_>) -> Option<Stage<C::Code>> {
        let sizes = self.sizes.clone().filter(|sizes| sizes.hold(&call))?;
        let (source, grid) = (source.clone(), *call.grid);
        let job = Job::start(call.referee, move |crew| source.open_contest(crew, grid, sizes));
        Some(Stage::Compiling { round: 0, job })
    }

    fn after_round(
        &mut self,
        source: &Arc<Source<C>>,
        call: Call<'_>,
        round: usize,
        contest: Arc<Contest>,
        ranking: Vec<Entrant<C::Code>>,
    ) -> Stage<C::Code> {
        let Some(winner) = ranking.first().cloned() else {
            return Stage::Settled;
        };
        self.best = winner.clone();
        if round == Search::ROUNDS {
            tracing::debug!("`{}` keeps {}", source.kernel.name, winner.variant.description);
            contest.remember(winner.candidate.as_ref());
            self.finalists.clear();
            return Stage::Settled;
        }
        for entrant in ranking.into_iter().take(2).rev() {
            self.finalists
                .retain(|other| other.candidate != entrant.candidate);
            self.finalists.push(entrant);
        }
        let round = round + 1;
        if round == Search::ROUNDS {
            let latest = self.finalists.iter().rev().take(3);
            let entrants = std::iter::once(&self.guess).chain(latest).cloned().collect();
            return Stage::Racing {
                round,
                contest,
                heat: Heat::new(entrants, TURNS.1),
            };
        }
        let (source, best) = (source.clone(), winner.candidate);
        let job = Job::start(call.referee, move |crew| {
            Some(source.compile_round(crew, contest, round, best))
        });
        Stage::Compiling { round, job }
    }
}
