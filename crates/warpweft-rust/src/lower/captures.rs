//! Closures without `move` that may have kept an old value.
//!
//! The host's closure borrows what a reference points to, and not the reference, which is then free to change.
//! A kernel's reads the reference at each call. So a write to it, by any route, sets the closure's stale flag.

use std::cell::OnceCell;
use std::rc::Rc;

use warpweft_ir::Target;

use super::value::{Memory, Place, Value};
use super::{Flow, Lowering, caught, unit};
use crate::data::{Kind, Type};

const STALE: &str = "a variable has changed since this closure was made, and the host's closure may keep the old \
                     value; write `move` before the closure";

pub(super) type StaleFlag = Rc<OnceCell<Place>>;

/// A closure that uses references which can change.
pub(super) struct Borrower {
    flag: StaleFlag,
    /// Where they are kept. `None` is anywhere.
    places: Vec<Option<Memory>>,
    calls: usize,
    is_running: bool,
}

fn has_reference(ty: &Type) -> bool {
    ty.contains(&Kind::is_reference)
}

/// Adds the memory with references that can be reached from the `fields` of `place`.
fn find_references(place: &Place, fields: &[String], found: &mut Vec<Option<Memory>>) {
    let position_in = |ty: &Type| {
        let name = fields.first()?;
        let named = ty.fields.iter().position(|field| field.name == name);
        named.or_else(|| name.parse().ok().filter(|&position| position < ty.fields.len()))
    };
    match place {
        Place::Value(Value::Reference(_, target)) => find_references(target, fields, found),
        Place::Value(Value::Aggregate(ty, parts)) if has_reference(ty) => match position_in(ty) {
            Some(position) => find_references(&Place::Value(parts[position].clone()), &fields[1..], found),
            None => {
                for part in parts.iter() {
                    find_references(&Place::Value(part.clone()), &[], found);
                }
            }
        },
        Place::Fields(ty, parts) => match position_in(ty) {
            Some(position) => find_references(&parts[position], &fields[1..], found),
            None => parts.iter().for_each(|part| find_references(part, &[], found)),
        },
        Place::Memory(memory) if has_reference(&memory.ty) => match position_in(&memory.ty) {
            Some(position) => {
                let field = &memory.ty.fields[position];
                find_references(
                    &Place::Memory(memory.part(field.offset, &field.ty)),
                    &fields[1..],
                    found,
                );
            }
            None => {
                let leads_to_more = memory.ty.contains(&|kind| {
                    matches!(kind, Kind::Reference(target) | Kind::MutableReference(target) if has_reference(target))
                });
                found.push((!leads_to_more).then(|| memory.clone()));
            }
        },
        _ => {}
    }
}

fn may_overlap(a: &Memory, b: &Memory) -> bool {
    let (Target::Fixed(first), Target::Fixed(second)) = (a.address.target, b.address.target) else {
        return true;
    };
    let ends_before = |a: &Memory, b: &Memory| {
        let is_exact = a.length.is_none() && a.address.terms.is_empty() && b.address.terms.is_empty();
        is_exact && a.address.offset + a.ty.size as i64 <= b.address.offset
    };
    first == second && !ends_before(a, b) && !ends_before(b, a)
}

impl Lowering {
    /// Declares the stale flag of a new closure, which uses the `borrowed` fields of variables.
    pub(super) fn begin_borrows(&mut self, stale_flag: usize, borrowed: &[(usize, Vec<String>)]) {
        self.set_local(stale_flag, None);
        let mut places = Vec::new();
        for (local, fields) in borrowed {
            if let Some(place) = self.local(*local).and_then(|cell| cell.get()) {
                find_references(place, fields, &mut places);
            }
        }
        if let Some(flag) = self.local(stale_flag).filter(|_| !places.is_empty()).cloned() {
            self.borrowers.push(Borrower {
                flag,
                places,
                calls: 0,
                is_running: false,
            });
        }
    }

    pub(super) fn note_write(&self, memory: &Memory) {
        let is_written =
            |place: &Option<Memory>| place.as_ref().is_none_or(|place| may_overlap(place, memory));
        for closure in self.borrowers.iter().filter(|closure| !closure.is_running) {
            if has_reference(&memory.ty) && closure.places.iter().any(is_written) {
                closure.flag.get_or_init(|| Place::Value(unit()));
            }
        }
    }

    /// Builds a call of the closure that has this `flag`, unless that is set.
    pub(super) fn unless_stale(
        &mut self,
        flag: Option<&StaleFlag>,
        call: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let Some(flag) = flag else { return call(self) };
        if flag.get().is_some() {
            return self.fail(STALE);
        }
        let Some(index) = self
            .borrowers
            .iter()
            .position(|each| Rc::ptr_eq(&each.flag, flag))
        else {
            return call(self);
        };
        self.borrowers[index].calls += 1;
        self.borrowers[index].is_running = true;
        let result = call(self);
        self.borrowers[index].is_running = false;
        result
    }

    /// Builds the `body` of a loop, where a call comes after the writes of earlier rounds.
    pub(super) fn unless_stale_next_round<T>(
        &mut self,
        body: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<Option<T>> {
        let earlier_calls: Vec<_> = self.borrowers.iter().map(|closure| closure.calls).collect();
        let result = caught(body(self))?;
        let mut closures = self.borrowers.iter().zip(earlier_calls);
        if closures.any(|(closure, calls)| closure.calls > calls && closure.flag.get().is_some()) {
            return self.fail(STALE);
        }
        Ok(result)
    }
}
