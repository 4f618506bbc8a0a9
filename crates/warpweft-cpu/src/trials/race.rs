//! Finds the fastest of some entrants. In a *heat*, each runs once on much the same work.

/// After so many heats, a runner that takes this many times as long as the leader is dropped.
const CUTS: [(usize, f64); 3] = [(3, 1.6), (5, 1.2), (9, 1.0)];

/// The first runner has run so far. Another must be this much faster to replace it.
const MARGIN: f64 = 1.03;

pub(super) struct Race<T> {
    runners: Vec<Runner<T>>,
    /// How many have run in the heat that is under way.
    turn: usize,
    heats: usize,
}

struct Runner<T> {
    entrant: T,
    /// The seconds for a thread, in each heat.
    times: Vec<f64>,
    /// Its time over the best, in a typical heat.
    score: f64,
}

impl<T> Race<T> {
    pub fn new(entrants: Vec<T>) -> Self {
        let runner = |entrant| Runner {
            entrant,
            times: Vec::new(),
            score: 1.0,
        };
        Self {
            runners: entrants.into_iter().map(runner).collect(),
            turn: 0,
            heats: 0,
        }
    }

    pub fn runners(&self) -> impl ExactSizeIterator<Item = &T> {
        self.runners.iter().map(|runner| &runner.entrant)
    }

    /// The order turns with each heat, since a runner may gain from what the one before left in the cache.
    fn place_of_next(&self) -> usize {
        (self.turn + self.heats) % self.runners.len()
    }

    pub fn next(&self) -> &T {
        &self.runners[self.place_of_next()].entrant
    }

    /// Forgets a heat that has not ended.
    pub fn restart_heat(&mut self) {
        self.turn = 0;
        self.runners
            .iter_mut()
            .for_each(|runner| runner.times.truncate(self.heats));
    }

    pub fn record(&mut self, time: f64) {
        let place = self.place_of_next();
        self.runners[place].times.push(time.max(f64::MIN_POSITIVE));
        self.turn += 1;
        if self.turn == self.runners.len() {
            (self.turn, self.heats) = (0, self.heats + 1);
            self.end_heat();
        }
    }

    fn end_heat(&mut self) {
        let best: Vec<_> = (0..self.heats).map(|heat| self.best_time(heat)).collect();
        // A heat counts for as much as it took, so that an empty sky does not decide. Nor may any one heat.
        let mut sorted = best.clone();
        sorted.sort_by(f64::total_cmp);
        let heaviest = sorted[self.heats.saturating_sub(2)];
        for (place, runner) in self.runners.iter_mut().enumerate() {
            let ratios = runner
                .times
                .iter()
                .zip(&best)
                .map(|(own, best)| (own / best, best.min(heaviest)));
            runner.score = weighted_median(ratios.collect()) * if place == 0 { 1.0 } else { MARGIN };
        }
        if let Some(&(_, tolerance)) = CUTS.iter().find(|(heats, _)| *heats == self.heats) {
            let limit = tolerance * self.runners[self.place_of_leader()].score;
            self.runners.retain(|runner| runner.score <= limit);
        }
    }

    fn best_time(&self, heat: usize) -> f64 {
        self.runners
            .iter()
            .map(|runner| runner.times[heat])
            .fold(f64::INFINITY, f64::min)
    }

    /// The seconds that a thread took in the latest heat, at best.
    pub fn thread_time(&self) -> Option<f64> {
        Some(self.best_time(self.heats.checked_sub(1)?))
    }

    fn place_of_leader(&self) -> usize {
        let score = |place: &usize| self.runners[*place].score;
        (0..self.runners.len())
            .min_by(|a, b| score(a).total_cmp(&score(b)))
            .unwrap_or(0)
    }

    pub fn leader(&self) -> &T {
        &self.runners[self.place_of_leader()].entrant
    }

    pub fn is_over(&self) -> bool {
        self.runners.len() == 1 || self.heats == CUTS[CUTS.len() - 1].0
    }
}

/// Of values with their weights. Unlike a mean, it takes no notice of a run that was interrupted.
fn weighted_median(mut samples: Vec<(f64, f64)>) -> f64 {
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = samples.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let passes_middle = |(_, weight): &(f64, f64)| {
        left -= weight;
        left <= 0.0
    };
    samples
        .into_iter()
        .find(passes_middle)
        .map_or(1.0, |(value, _)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner among runners 0, 1 and 2, whose time in each heat is as `time` says.
    fn winner(time: impl Fn(usize, usize) -> f64) -> usize {
        let mut race = Race::new(vec![0, 1, 2]);
        while !race.is_over() {
            race.record(time(*race.next(), race.heats));
        }
        *race.leader()
    }

    #[test]
    fn an_interrupted_run_does_not_lose_the_race() {
        for unlucky in 0..3 {
            let delay = |runner, heat| if (runner, heat) == (1, unlucky) { 50.0 } else { 0.0 };
            assert_eq!(
                winner(|runner, heat| [3.0, 2.0, 2.2][runner] + delay(runner, heat)),
                1
            );
        }
    }

    #[test]
    fn heavy_heats_count_for_more_than_light_ones() {
        let (light, heavy) = ([1.0, 3.0, 1.0], [50.0, 45.0, 50.0]);
        assert_eq!(
            winner(|runner, heat| if heat % 3 == 2 {
                light[runner]
            } else {
                heavy[runner]
            }),
            1
        );
        assert_eq!(
            winner(|runner, heat| if !(2..7).contains(&heat) {
                heavy[runner]
            } else {
                light[runner]
            }),
            1
        );
    }

    #[test]
    fn the_first_runner_stays_unless_another_is_clearly_faster() {
        assert_eq!(winner(|runner, _| [1.0, 0.99, 1.5][runner]), 0);
    }
}
