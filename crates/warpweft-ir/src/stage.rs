//! The stages of a kernel on its way to a device, as types. Each allows less than the one before.
//!
//! A stage's only constructor is its verifier, and it gives no way to change the kernel. Emitters take a
//! [`Physical`] kernel, so an access without a guard cannot reach one.

use std::ops::Deref;

use crate::{Bounds, Error, Input, Instruction, Kernel, Op, Target};

/// What an instruction still has that a stage does not allow.
type Rule = fn(&Kernel, &Instruction) -> Option<&'static str>;

macro_rules! stage {
    ($(#[$documentation:meta])* $name:ident, $rules:expr) => {
        $(#[$documentation])*
        #[derive(Clone, Debug)]
        pub struct $name(Kernel);

        impl $name {
            /// Fails if the kernel has what this stage does not allow.
            pub fn new(kernel: Kernel) -> Result<Self, Error> {
                verify(&kernel, stringify!($name), &$rules).map(|()| Self(kernel))
            }

            pub fn into_kernel(self) -> Kernel {
                self.0
            }
        }

        impl Deref for $name {
            type Target = Kernel;

            fn deref(&self) -> &Kernel {
                &self.0
            }
        }
    };
}

stage! {
    /// What [`optimise`](crate::passes::optimise) makes.
    ///
    /// - No target is chosen at run time, and there is no [`Op::Texture`], [`Op::Note`] or [`Input::GroupSize`].
    /// - No value is narrow. A narrow integer remains only as the type in memory of an access.
    /// - Every access is guarded or proved, has no limits to check, and knows its alignment, so its address can
    ///   be computed in wrapping arithmetic. Windows and shifts are folded in, and different resources never
    ///   overlap.
    Optimised, [unlowered]
}

stage! {
    /// An optimised kernel whose threads have been mapped onto a device's. Its ids and its group size are the
    /// hardware's, and none is left that has to be derived: no [`Input::LocalIndex`] or [`Input::GroupCount`].
    /// Nothing is assumed of its grid, so a device may reshape the groups.
    Scheduled, [unlowered, derived_id]
}

stage! {
    /// A scheduled kernel that reads what it needs of its launch from an argument block, so it has no
    /// [`Op::Query`]. Its checks have become a flag. The device still zeroes the shared and private memory that
    /// is accessed.
    Physical, [unlowered, derived_id, query, check]
}

/// The rules are one quick walk, and safety rests on them, so release builds check them too.
fn verify(kernel: &Kernel, stage: &str, rules: &[Rule]) -> Result<(), Error> {
    if cfg!(debug_assertions) {
        crate::verify(kernel)?;
    }
    if stage != "Optimised" && kernel.input_bounds.exact_threads.is_some() {
        return Err(Error::Invalid(format!(
            "a bound on the ids is left at the stage {stage}"
        )));
    }
    let mut outcome = Ok(());
    kernel.body.walk(&mut |instruction| {
        if let Some(what) = rules.iter().find_map(|rule| rule(kernel, instruction))
            && outcome.is_ok()
        {
            let headline = kernel.headline(instruction);
            outcome = Err(Error::Invalid(format!(
                "{what} is left at the stage {stage}, in `{headline}`"
            )));
        }
    });
    outcome
}

fn unlowered(kernel: &Kernel, Instruction { op, results, .. }: &Instruction) -> Option<&'static str> {
    Some(match (op, op.access()) {
        (Op::Texture(_), _) => "a texture operation",
        (Op::Note(_), _) => "a note",
        (Op::Input(Input::GroupSize(_)), _) => "the size of the group",
        (Op::Query(Target::Chosen(_), _), _) => "a chosen resource",
        (_, Some(_)) if op.resource().is_none() => "a chosen resource",
        (_, Some(access)) if access.bounds == Bounds::Checked => "an access without a guard",
        (_, Some(access)) if access.address.terms.iter().any(|term| term.limit.is_some()) => {
            "a limit to check"
        }
        _ if results.iter().any(|&result| kernel.type_of(result).is_narrow()) => "a narrow value",
        _ => return None,
    })
}

fn derived_id(_: &Kernel, instruction: &Instruction) -> Option<&'static str> {
    let is_derived = matches!(
        instruction.op,
        Op::Input(Input::LocalIndex | Input::GroupCount(_))
    );
    is_derived.then_some("an id that has to be derived")
}

fn query(_: &Kernel, instruction: &Instruction) -> Option<&'static str> {
    matches!(instruction.op, Op::Query(..)).then_some("a query")
}

fn check(_: &Kernel, instruction: &Instruction) -> Option<&'static str> {
    instruction.op.effects().may_fail.then_some("a check")
}
