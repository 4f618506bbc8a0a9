//! The methods and functions of the standard library, of glam and of warpweft that kernels know.
//!
//! Each module holds one [`table!`]. It tells rustc which names exist, so that any other is a compile error,
//! and gives the code for each. A formula follows the host's own, operation by operation.

mod affine;
mod complex;
mod constructors;
mod device;
mod floats;
mod host;
mod integers;
mod iterators;
mod matrices;
mod numbers;
mod options;
mod panics;
mod results;
mod shaped;
mod slices;
mod sorting;
#[cfg(test)]
mod tests;
mod vectors;

use std::cell::RefCell;

use warpweft_ir::{self as ir, Builder};

pub(super) use affine::{affine_product, homogeneous};
pub(super) use complex::complex_arithmetic;
pub(super) use floats::whole;
pub(super) use matrices::{matrix_product, quaternion_product};

use self::numbers::Numbers;
use super::value::{Borrow, Value};
use super::{Flow, Lowering};
use crate::data::{Kind, Type};
use crate::quotation::receiver::{MUTABLE, MUTABLE_SLICE};

/// A call of something built in. A receiver is the first argument.
pub(super) struct Call<'a> {
    pub name: &'a str,
    pub result: Type,
    pub arguments: Vec<Value>,
}

/// The run-time counterpart of [`crate::data::family`].
#[derive(Clone, Copy, PartialEq)]
enum Family {
    Bool,
    Integer,
    Float,
    Half,
    Mask,
    IntegerVector,
    FloatVector,
    Matrix,
    Quaternion,
    Affine,
    Complex,
    Slice,
    Optional,
    Fallible,
    Ordering,
    Sequence,
    Image,
    Append,
    Shaped,
    Other,
}

impl Family {
    fn of(ty: &Type) -> Self {
        match (&ty.kind, ty.number()) {
            (Kind::Scalar(_), Some(ir::Scalar::Bool)) => Self::Bool,
            (Kind::Scalar(_), Some(scalar)) if scalar.is_integer() => Self::Integer,
            (Kind::Scalar(_), Some(scalar)) if scalar.is_narrow() => Self::Half,
            (Kind::Scalar(_), _) => Self::Float,
            (Kind::Vector, Some(ir::Scalar::Bool)) => Self::Mask,
            (Kind::Vector, Some(scalar)) if scalar.is_integer() => Self::IntegerVector,
            (Kind::Vector, _) => Self::FloatVector,
            (Kind::Matrix, _) => Self::Matrix,
            (Kind::Quaternion, _) => Self::Quaternion,
            (Kind::Array(..) | Kind::Slice(_), _) => Self::Slice,
            _ if ty.is_option() => Self::Optional,
            _ if ty.is_built_in("Result") => Self::Fallible,
            _ if ty.is_built_in("Complex") => Self::Complex,
            _ if ty.is_built_in("Ordering") => Self::Ordering,
            _ if ty.is_affine() => Self::Affine,
            (Kind::Range { .. } | Kind::Handle, _) => Self::Sequence,
            (Kind::Image(_), _) => Self::Image,
            (Kind::Append, _) => Self::Append,
            (Kind::Shaped, _) => Self::Shaped,
            _ => Self::Other,
        }
    }
}

/// How the built-in method `name` of `owner` uses its receiver.
pub(super) fn borrow_by(owner: &Type, name: &str) -> Borrow {
    let family = if is_iterator(owner, name) {
        Family::Sequence
    } else {
        Family::of(owner)
    };
    match host::receiver(family, name) {
        MUTABLE | MUTABLE_SLICE => Borrow::Mutable,
        _ => Borrow::Shared,
    }
}

/// Whether `name` is a method of `Iterator`. A user's type has no other that is built in, but `clone`.
pub(super) fn is_iterator(owner: &Type, name: &str) -> bool {
    name != "clone" && matches!(Family::of(owner), Family::Sequence | Family::Other)
}

/// Defines `find`, which gives the result of the method that a family has under a name.
macro_rules! table {
    (
        fn $(<$life:lifetime>)? ($($parameter:tt: $ty:ty),*) -> $output:ty;
        $([$($family:ident)*] { $($($name:ident)|+ => $body:expr,)* })*
    ) => {
        $(super::table!(@declare [$($family)*] [$($($name)+)*]);)*

        #[cfg(test)]
        #[allow(dead_code, reason = "only the tables of numbers are compared with the host by name")]
        pub(super) const NAMES: &[(&[super::Family], &[&str])] =
            &[$((&[$(super::Family::$family),*], &[$($(stringify!($name)),+),*])),*];

        pub(super) fn find$(<$life>)?(
            family: super::Family,
            name: &str,
            $($parameter: $ty),*
        ) -> crate::lower::Flow<Option<$output>> {
            $(if matches!(family, $(super::Family::$family)|*) {
                match name {
                    $($(stringify!($name))|+ => return Ok(Some($body)),)*
                    _ => {}
                }
            })*
            Ok(None)
        }
    };
    (@declare [$($family:ident)*] $names:tt) => {
        $(super::table!(@family $family $names);)*
    };
    (@family $family:ident [$($name:ident)*]) => {
        $(impl crate::quotation::Has<{ crate::quotation::key(stringify!($name)) }> for crate::data::family::$family {
            type Receiver =
                crate::quotation::Takes<{ super::host::receiver(super::Family::$family, stringify!($name)) }>;
        })*
    };
}
use table;

impl Lowering {
    /// A method or associated function of `owner`.
    pub(super) fn builtin(&mut self, owner: &Type, call: &Call) -> Flow<Value> {
        let (family, name) = (Family::of(owner), call.name);
        match name {
            "clone" | "cloned" => self.refuse_own_clone(name, &call.result)?,
            "fill" => self.refuse_own_clone(name, owner)?,
            _ => {}
        }
        if name == "clone" {
            let copy = self.coerce(call.arguments[0].clone(), &call.result)?;
            return self.duplicate(&copy);
        }
        if !host::has_method(owner, name) {
            return self.fail(format!(
                "`{name}` of `{owner}` comes from a trait that needs `#[callable]`"
            ));
        }
        for find in [
            device::find,
            iterators::find,
            options::find,
            results::find,
            shaped::find,
            sorting::find,
            slices::find,
        ] {
            if let Some(result) = find(family, name, self, call)? {
                return Ok(result);
            }
        }
        match self.formula(family, call)? {
            Some(result) => Ok(result),
            None => self.fail(format!("`{name}` of `{owner}` cannot be called from a kernel")),
        }
    }

    pub(super) fn refuse_own_clone(&self, name: &str, ty: &Type) -> Flow<()> {
        match ty.with_own_clone() {
            Some(ty) => self.fail(format!(
                "`{name}` needs the `clone` of `{ty}`, and a kernel knows only a derived one; copy the value, \
                 or derive `Clone` beside `GpuStruct`"
            )),
            None => Ok(()),
        }
    }

    /// A function of numbers alone.
    fn formula(&mut self, family: Family, call: &Call) -> Flow<Option<Value>> {
        let Call {
            name,
            result,
            arguments,
        } = call;
        let mut operands = arguments
            .iter()
            .map(|argument| self.peeled(argument))
            .collect::<Flow<Vec<_>>>()?;
        // A formula takes its type from an operand.
        if operands.is_empty() {
            operands.push(self.zeroed(result));
        }
        let scalars = self.with_numbers(&operands, |all| {
            let first = [0, 1, 2].map(|index| all.get(index).or(all.first()).copied());
            let first = panics::check_method(family, name, [first[0]?, first[1]?, first[2]?]);
            let tables = [
                floats::find,
                integers::find,
                vectors::find,
                matrices::find,
                affine::find,
                complex::find,
            ];
            let found = tables
                .iter()
                .find_map(|find| find(family, name, first, all, result).ok().flatten());
            found.or_else(|| vectors::swizzled(name, first[0], first[1]))
        })?;
        scalars
            .map(|scalars| self.unflatten(result, &scalars))
            .transpose()
    }

    /// Computes with the scalars of `operands`.
    pub(super) fn with_numbers(
        &mut self,
        operands: &[Value],
        compute: impl for<'a> FnOnce(&[Numbers<'a>]) -> Option<Numbers<'a>>,
    ) -> Flow<Option<Vec<ir::Value>>> {
        let operands = operands
            .iter()
            .map(|operand| self.flatten(operand))
            .collect::<Flow<Vec<_>>>()?;
        let builder = RefCell::new(std::mem::replace(&mut self.builder, Builder::new("", [1; 3])));
        let operands: Option<Vec<_>> = operands
            .iter()
            .map(|scalars| Numbers::new(&builder, scalars))
            .collect();
        let result = operands
            .and_then(|operands| compute(&operands))
            .map(|result| result.scalars().to_vec());
        self.builder = builder.into_inner();
        Ok(result)
    }
}
