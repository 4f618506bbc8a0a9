//! Variants that take turns at a few launches, and their times.

use super::entrants::Entrant;
use super::stopwatch::Lap;

/// How much faster a variant must be than one before it to take its place. Less may be noise.
const MARGIN: f64 = 1.01;

/// A variant that is this many times slower than another gets no further turn.
const HOPELESS: f64 = 2.0;

pub(super) struct Heat<Code> {
    entrants: Vec<Entrant<Code>>,
    /// For each entrant, its seconds for a thread.
    times: Vec<Vec<f64>>,
    turns_each: usize,
    taken: usize,
}

impl<Code> Heat<Code> {
    /// The first entrant is the best so far.
    pub fn new(entrants: Vec<Entrant<Code>>, turns_each: usize) -> Self {
        Self {
            times: vec![Vec::new(); entrants.len()],
            turns_each: if entrants.len() > 1 { turns_each } else { 0 },
            entrants,
            taken: 0,
        }
    }

    pub fn needs_launches(&self) -> bool {
        self.taken < self.turns_each * self.entrants.len()
    }

    /// The order shifts on each pass, lest an entrant always get the same one of several alternating launches.
    pub fn next(&mut self) -> Option<(usize, &Entrant<Code>)> {
        let count = self.entrants.len();
        let fastest = (0..count).map(|it| self.score(it)).fold(f64::INFINITY, f64::min);
        while self.needs_launches() {
            let (pass, place) = (self.taken / count, self.taken % count);
            let entrant = if count.is_multiple_of(2) {
                (place + pass) % count
            } else {
                place
            };
            self.taken += 1;
            if self.times[entrant].is_empty() || self.score(entrant) <= HOPELESS * fastest {
                return Some((entrant, &self.entrants[entrant]));
            }
        }
        None
    }

    pub fn record(&mut self, lap: &Lap) {
        self.times[lap.entrant].push(lap.duration.as_secs_f64() / lap.threads as f64);
    }

    /// The entrants that have run, the winner first.
    pub fn ranking(&self) -> Vec<Entrant<Code>> {
        let handicap = |entrant: usize| self.score(entrant) * if entrant == 0 { 1.0 } else { MARGIN };
        let mut order: Vec<_> = (0..self.entrants.len()).collect();
        order.retain(|&entrant| entrant == 0 || !self.times[entrant].is_empty());
        order.sort_by(|&a, &b| handicap(a).total_cmp(&handicap(b)));
        order
            .into_iter()
            .map(|entrant| self.entrants[entrant].clone())
            .collect()
    }

    /// The median, or the lesser of two. A first launch is often slow.
    fn score(&self, entrant: usize) -> f64 {
        let mut times = self.times[entrant].clone();
        times.sort_by(f64::total_cmp);
        times
            .get(times.len().saturating_sub(1) / 2)
            .copied()
            .unwrap_or(f64::INFINITY)
    }
}
