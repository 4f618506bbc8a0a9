//! Which bytes of a memory have a derivative.

use std::fmt;
use std::sync::Arc;

use crate::{Access, Layout, Order, Scalar, SourceLocation};

/// Where a derivative was lost, and why.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loss {
    pub place: Option<SourceLocation>,
    pub reason: &'static str,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the derivative is lost here: {}", self.reason)
    }
}

/// `size` bytes at `offset`, and again every `period` bytes unless that is zero: a field of every element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    period: u32,
    offset: i64,
    size: i64,
}

impl Place {
    pub const EVERYWHERE: Self = Self {
        period: 1,
        offset: 0,
        size: 1,
    };

    fn new(period: u32, offset: i64, size: i64) -> Self {
        if period > 0 && size >= period.into() {
            return Self::EVERYWHERE;
        }
        let offset = offset.checked_rem_euclid(period.into()).unwrap_or(offset);
        Self { period, offset, size }
    }

    /// What scalar number `position` of an access may touch, in memory whose elements have this size, or 0.
    pub fn of(access: &Access, position: usize, element_size: u32) -> Self {
        let terms = &access.address.terms;
        let outermost = terms.iter().map(|term| term.stride).fold(element_size, u32::max);
        let scalar = i64::from(access.element.size());
        let (mut period, mut size) = (element_size, scalar);
        for term in terms {
            match term.limit.filter(|_| term.stride < outermost) {
                Some(limit) => size += i64::from(limit.saturating_sub(1)) * i64::from(term.stride),
                None => period = gcd(period, term.stride),
            }
        }
        let offset = access.address.offset.saturating_add(position as i64 * scalar);
        Self::new(period, offset, size)
    }

    pub fn overlaps(self, other: Self) -> bool {
        let distance = other.offset.saturating_sub(self.offset);
        match i64::from(gcd(self.period, other.period)) {
            0 => -other.size < distance && distance < self.size,
            period => {
                let distance = distance.rem_euclid(period);
                distance < self.size || distance + other.size > period
            }
        }
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// What a place may hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holding {
    /// Floats of this type, whose derivatives are in the shadow.
    Float(Scalar),
    /// The same, of whichever type they are read as.
    AnyFloat,
    /// Integers that were rounded from floats with a derivative.
    Rounded,
    /// Atomic sums of those, which stand for floats.
    FixedPoint(Arc<Loss>),
    Lost(Arc<Loss>),
}

impl Holding {
    pub fn has_derivative(&self) -> bool {
        matches!(self, Self::Float(_) | Self::AnyFloat)
    }

    /// One cause of a loss is enough to report.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(own), Self::Float(others)) => own == others,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// The places of a memory that may depend on what is being differentiated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Content(Vec<(Place, Holding)>);

impl Content {
    /// Bytes of no known type, any of which may be a float.
    pub fn untyped() -> Self {
        Self(vec![(Place::EVERYWHERE, Holding::AnyFloat)])
    }

    /// Bytes that have all lost their derivatives.
    pub fn lost(loss: &Loss) -> Self {
        Self(vec![(Place::EVERYWHERE, Holding::Lost(Arc::new(loss.clone())))])
    }

    /// The floats of an array of these.
    pub fn of_elements(element: &Layout) -> Self {
        Self::of_floats(element, element.size)
    }

    /// The floats of one value.
    pub fn of_value(layout: &Layout) -> Self {
        Self::of_floats(layout, 0)
    }

    fn of_floats(layout: &Layout, period: u32) -> Self {
        let mut runs: Vec<(i64, i64, Scalar)> = Vec::new();
        layout.visit_leaves(Order::InMemory, &mut |leaf| {
            let (start, size) = (i64::from(leaf.offset), i64::from(leaf.stored.size()));
            match runs.last_mut() {
                _ if !leaf.stored.is_float() => {}
                Some((first, length, ty)) if *first + *length == start && *ty == leaf.stored => {
                    *length += size
                }
                _ => runs.push((start, size, leaf.stored)),
            }
        });
        let place = |(start, size, ty)| (Place::new(period, start, size), Holding::Float(ty));
        Self(runs.into_iter().map(place).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the shadow means anything.
    pub fn has_derivative(&self) -> bool {
        self.0.iter().any(|(_, holding)| holding.has_derivative())
    }

    /// The types of the floats that have derivatives. None stands for any.
    pub fn float_types(&self) -> Vec<Option<Scalar>> {
        let ty = |(_, holding): &(Place, Holding)| match *holding {
            Holding::Float(ty) => Some(Some(ty)),
            Holding::AnyFloat => Some(None),
            _ => None,
        };
        let mut types: Vec<_> = self.0.iter().filter_map(ty).collect();
        types.sort_unstable();
        types.dedup();
        types
    }

    /// The same places, this many bytes further on.
    #[must_use]
    pub fn moved_by(&self, bytes: i64) -> Self {
        let moved = |(place, holding): &(Place, Holding)| {
            let place = Place::new(place.period, place.offset + bytes, place.size);
            (place, holding.clone())
        };
        Self(self.0.iter().map(moved).collect())
    }

    pub fn include(&mut self, other: &Self) {
        for (place, holding) in &other.0 {
            self.insert(*place, holding.clone());
        }
    }

    /// Whether any of `bytes` may hold a float that depends on what is being differentiated.
    pub fn has_floats_in(&self, bytes: &std::ops::Range<u64>) -> bool {
        let range = Place::new(0, bytes.start as i64, (bytes.end - bytes.start) as i64);
        !bytes.is_empty() && self.at(range).any(|holding| *holding != Holding::Rounded)
    }

    /// A loss in any of the places that `wanted` has.
    pub fn loss_in(&self, wanted: &Self) -> Option<&Loss> {
        let mut held = wanted.0.iter().flat_map(|(place, _)| self.at(*place));
        held.find_map(|holding| match holding {
            Holding::Lost(loss) => Some(&**loss),
            _ => None,
        })
    }

    /// Returns whether that is news.
    pub(super) fn insert(&mut self, place: Place, holding: Holding) -> bool {
        let is_known = self
            .0
            .iter()
            .any(|(at, held)| *at == place && held.is_like(&holding));
        if !is_known {
            self.0.push((place, holding));
        }
        !is_known
    }

    pub(super) fn at(&self, place: Place) -> impl Iterator<Item = &Holding> {
        let overlapping = self.0.iter().filter(move |(at, _)| at.overlaps(place));
        overlapping.map(|(_, holding)| holding)
    }

    /// What lies in a range, counted from its start.
    pub(super) fn within(&self, offset: u32, size: u32) -> Self {
        let range = Place::new(0, offset.into(), size.into());
        let inside = self.0.iter().filter(|(place, _)| place.overlaps(range));
        Self(inside.cloned().collect()).moved_by(-i64::from(offset))
    }

    /// The same holdings, in no particular place.
    pub(super) fn blurred(&self) -> Self {
        let mut blurred = Self::default();
        for (_, holding) in &self.0 {
            blurred.insert(Place::EVERYWHERE, holding.clone());
        }
        blurred
    }
}
