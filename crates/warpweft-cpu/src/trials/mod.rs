//! Chooses how a kernel runs by timing several ways on its real launches.
//!
//! All ways give the same results, so one launch may mix them. A long one is cut into [slabs](slabs), at which they
//! take turns. Short launches take turns as a whole. No thread runs twice.

mod entrants;
mod race;
mod slabs;

use std::time::{Duration, Instant};

use warpweft_backend::{Referee, Result, Trials};
use warpweft_ir::Grid;
use warpweft_ir::passes::{FixedSizes, Measure};

pub use self::entrants::Entrant;
use self::entrants::Round;
use self::race::Race;
use self::slabs::Slabs;
use crate::launch::Call;

/// A round is held once the kernel has run, or is about to, this many times as long as it takes to compile for it.
const PAYBACK: u32 = 8;

/// A slab should take about this long, so that waking the cores and warming their caches count for little.
const SLAB_TIME: Duration = Duration::from_micros(500);

/// A launch of unknown length first runs this fraction of itself.
const PROBE_DIVISOR: u64 = 64;

/// A race is given up after this many launches that do not suit its runners.
const MAX_MISFITS: u32 = 16;

/// The trials for launches of about one size.
pub struct Workload {
    /// The binary logarithm of their threads.
    pub magnitude: u32,
    /// The guess, and then the winner of each round. A launch takes the last that suits it.
    winners: Vec<Entrant>,
    /// The one that is being held, or comes next.
    round: Option<Round>,
    race: Option<Race<Entrant>>,
    misfits: u32,
    /// The sizes that have been the same in every launch.
    sizes: Option<FixedSizes>,
    spent: Duration,
    /// The seconds that a thread took lately.
    thread_time: f64,
}

impl Workload {
    pub fn new(call: &Call<'_>, magnitude: u32) -> Self {
        Self {
            magnitude,
            winners: vec![call.guess()],
            round: Some(Round::FIRST),
            race: None,
            misfits: 0,
            sizes: None,
            spent: Duration::ZERO,
            thread_time: 0.0,
        }
    }

    pub fn launch(&mut self, call: &Call<'_>, referee: &Referee) -> Result<()> {
        if self.round.is_none() {
            return call.run(self.leader(call), call.grid());
        }
        referee.note_trial();
        (self.sizes.get_or_insert_with(|| call.all_sizes())).keep_common(call);
        if (self.race.iter().flat_map(Race::runners)).any(|runner| !runner.form.suits(call)) {
            self.misfits += 1;
            if self.misfits == MAX_MISFITS {
                (self.race, self.round) = (None, None);
            }
            return call.run(self.leader(call), call.grid());
        }

        // The first launch may spend most of its time on fresh pages, and who waits for the trials has others.
        if self.spent.is_zero() && referee.trials() == Trials::Blocking {
            self.spent = time(call, self.leader(call), call.grid())?.max(Duration::from_nanos(1));
            return Ok(());
        }

        let mut slabs = Slabs::new(call);
        if self.race.is_none() {
            self.probe(call, &mut slabs)?;
        }
        while self.has_race(call, &slabs, referee) && self.hold_heat(call, &mut slabs)? {}
        if let Some(race) = self.race.as_mut().filter(|_| slabs.is_untouched()) {
            let time = time(call, race.next(), call.grid())?;
            self.record(call.grid(), time);
            return Ok(());
        }
        for part in slabs.rest() {
            self.spent += time(call, self.leader(call), &part)?;
        }
        Ok(())
    }

    /// The best that is known for this launch.
    fn leader(&self, call: &Call<'_>) -> &Entrant {
        let ahead = self.race.as_ref().map(Race::leader);
        let mut best_first = ahead.into_iter().chain(self.winners.iter().rev());
        best_first
            .find(|entrant| entrant.form.suits(call))
            .unwrap_or(&self.winners[0])
    }

    /// Finds out how long the launch will take, unless it is too small to have a part that would tell.
    fn probe(&mut self, call: &Call<'_>, slabs: &mut Slabs) -> Result<()> {
        let threads = call.grid().count();
        if let Some(parts) = slabs.take(1, threads / PROBE_DIVISOR, 16) {
            let time = time(call, self.leader(call), &parts[0])?;
            self.thread_time = time.as_secs_f64() / parts[0].count() as f64;
            self.spent += time;
        }
        Ok(())
    }

    /// Starts the next round if that is worth its compiling. Returns whether one is under way.
    fn has_race(&mut self, call: &Call<'_>, slabs: &Slabs, referee: &Referee) -> bool {
        while let (Some(round), None) = (self.round, &self.race) {
            let ahead = self.thread_time * slabs.threads_left() as f64;
            let cost = call.program.compile_time() * round.compiles() * PAYBACK;
            if self.spent.as_secs_f64() + ahead < cost.as_secs_f64() && referee.trials() != Trials::Blocking {
                return false;
            }
            let sizes = self.sizes.clone().unwrap_or_default();
            let runners = round.entrants(call, self.leader(call), &sizes);
            if runners.len() > 1 {
                self.race = Some(Race::new(runners));
            } else {
                self.round = round.next();
            }
        }
        self.race.is_some()
    }

    /// Gives each runner one of some neighbouring slabs. Returns whether the launch has enough left for that.
    fn hold_heat(&mut self, call: &Call<'_>, slabs: &mut Slabs) -> Result<bool> {
        let threads = (SLAB_TIME.as_secs_f64() / self.thread_time) as u64;
        let Some(race) = &mut self.race else {
            return Ok(false);
        };
        let Some(parts) = slabs.take(race.runners().len(), threads, 1) else {
            return Ok(false);
        };
        race.restart_heat();
        for part in &parts {
            let runner = self.race.as_ref().map_or_else(|| self.leader(call), Race::next);
            let time = time(call, runner, part)?;
            self.record(part, time);
        }
        Ok(true)
    }

    /// Takes in the time of the runner whose turn it was.
    fn record(&mut self, part: &Grid, time: Duration) {
        self.spent += time;
        let Some(race) = &mut self.race else { return };
        race.record(time.as_secs_f64() / part.count() as f64);
        self.thread_time = race.thread_time().unwrap_or(self.thread_time);
        if race.is_over() {
            self.winners.push(race.leader().clone());
            (self.race, self.round) = (None, self.round.and_then(Round::next));
        }
    }
}

/// Runs a part of a launch. Any compiling for it is not counted.
fn time(call: &Call<'_>, entrant: &Entrant, part: &Grid) -> Result<Duration> {
    call.compiled(entrant, part)?;
    let started = Instant::now();
    call.run(entrant, part)?;
    Ok(started.elapsed())
}

/// Runs parts of a launch in any ways that trials could choose. This is for testing.
pub fn shuffle(call: &Call<'_>) -> Result<()> {
    let mut slabs = Slabs::new(call);
    let first = slabs.take(1, call.grid().count() / 4, 2).unwrap_or_default();
    let entrant = call.program.shuffled(call)?;
    first.iter().try_for_each(|part| call.run(&call.guess(), part))?;
    slabs.rest().try_for_each(|part| call.run(&entrant, &part))
}
