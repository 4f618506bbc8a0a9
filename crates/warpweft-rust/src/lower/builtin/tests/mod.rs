//! Every built-in function of every number, vector, matrix and quaternion type, against the host's.
//!
//! There are thousands, so each kernel's quotation is written here and not by the macros. The suite of
//! `warpweft` takes some of them through the macros, on every device.

mod cases;
mod compare;
mod samples;

use std::collections::BTreeSet;

use super::{Family, affine, constructors, floats, host, integers, matrices, slices, vectors};
use crate::data::Type;

fn assert_same_as_host(cases: &[compare::Case]) {
    let faults: Vec<_> = cases.iter().filter_map(compare::difference).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn numbers_are_as_on_the_host() {
    assert_same_as_host(&cases::numbers());
}

#[test]
fn vectors_are_as_on_the_host() {
    assert_same_as_host(&cases::vectors());
}

#[test]
fn matrices_and_quaternions_are_as_on_the_host() {
    assert_same_as_host(&cases::transforms());
}

#[test]
fn operators_are_as_on_the_host() {
    assert_same_as_host(&cases::operators());
}

#[test]
fn constructors_are_as_on_the_host() {
    let cases = cases::constructors();
    assert_same_as_host(&cases);
    assert_eq!(
        BTreeSet::from_iter(cases.iter().map(|case| case.name)),
        BTreeSet::from_iter(constructors::paths())
    );
}

/// The names that a kernel accepts for `ty`. All swizzles share one formula, and `yx` or `xyz` stands for it.
fn accepted(ty: &Type) -> impl Iterator<Item = &'static str> {
    let tables = [
        affine::NAMES,
        floats::NAMES,
        integers::NAMES,
        matrices::NAMES,
        slices::NAMES,
        vectors::NAMES,
    ];
    let rows = tables.into_iter().flatten();
    let names = rows
        .filter(|(families, _)| families.contains(&Family::of(ty)))
        .flat_map(|(_, names)| *names);
    let names = names.flat_map(|&name| {
        if name == "swizzle" {
            vec!["yx", "with_y", "xyz"]
        } else {
            vec![name]
        }
    });
    names.filter(|name| host::has_method(ty, name))
}

/// A case compiles only if the host has its function, so this also shows that no name of a user's trait is
/// taken for a built-in one.
#[test]
fn every_accepted_name_is_compared() {
    let all = [cases::numbers(), cases::vectors(), cases::transforms()];
    let compared = all
        .iter()
        .flatten()
        .filter_map(|case| Some((case.owner?, case.name)));
    let compared = BTreeSet::from_iter(compared.map(|(owner, name)| (samples::name_of(&owner()), name)));
    let mut missing = Vec::new();
    for ty in cases::types() {
        let owner = samples::name_of(&ty);
        let uncompared = accepted(&ty).filter(|name| !compared.contains(&(owner.clone(), name)));
        missing.extend(uncompared.map(|name| format!("{owner}::{name}")));
    }
    assert!(missing.is_empty(), "not compared: {}", missing.join(" "));
}
