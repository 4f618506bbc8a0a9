//! Ranges and iterators as kernel types.

use std::iter::{
    Chain, Cloned, Copied, Enumerate, Filter, FilterMap, FlatMap, Flatten, FromFn, Inspect, Map, MapWhile,
    Once, Repeat, Rev, Scan, Skip, SkipWhile, StepBy, Successors, Take, TakeWhile, Zip,
};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::{array, option, slice};

use super::{Footprint, KernelType, KernelValue, Kind, Placement, Type, family};

macro_rules! ranges {
    ($($range:ident: $($bound:ident)*, $is_inclusive:literal;)*) => {$(
        impl<T: KernelType> KernelType for $range<T> {
            const FOOTPRINT: Footprint =
                Placement::in_order([T::FOOTPRINT; [$(stringify!($bound)),*].len()]).footprint;

            fn describe() -> Type {
                Type::range(&[$(stringify!($bound)),*], &T::describe(), $is_inclusive)
            }
        }

        impl<T: KernelType> KernelValue for $range<T> {
            type Family = family::Sequence;
        }
    )*};
}

ranges! {
    Range: start end, false;
    RangeInclusive: start end, true;
    RangeFrom: start, false;
    RangeTo: end, false;
    RangeToInclusive: end, true;
}

impl KernelType for RangeFull {
    fn describe() -> Type {
        Type::range(&[], &<()>::describe(), false)
    }
}

macro_rules! iterators {
    ($([$($parameters:tt)*] $iterator:ty;)*) => {$(
        impl<$($parameters)*> KernelType for $iterator {
            fn describe() -> Type {
                Type::handle("iterator", Kind::Handle)
            }
        }

        impl<$($parameters)*> KernelValue for $iterator {
            type Family = family::Sequence;
        }
    )*};
}

iterators! {
    [T] slice::Iter<'_, T>;
    [T] slice::IterMut<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T] slice::Windows<'_, T>;
    [T, const N: usize] array::IntoIter<T, N>;
    [I] Copied<I>;
    [I] Enumerate<I>;
    [I] Rev<I>;
    [I] Skip<I>;
    [I] StepBy<I>;
    [I] Take<I>;
    [I, J] Zip<I, J>;
    [I, F] Map<I, F>;
    [I, F] Filter<I, F>;
    [I, F] FilterMap<I, F>;
    [I, F] TakeWhile<I, F>;
    [I, F] SkipWhile<I, F>;
    [I, F] MapWhile<I, F>;
    [I, F] Inspect<I, F>;
    [I, State, F] Scan<I, State, F>;
    [I, J] Chain<I, J>;
    [I, U: IntoIterator, F] FlatMap<I, U, F>;
    [I: Iterator<Item: IntoIterator>] Flatten<I>;
    [F] FromFn<F>;
    [T] Once<T>;
    [T] Repeat<T>;
    [T, F] Successors<T, F>;
    [T] option::IntoIter<T>;
}

impl<I: Iterator<Item: KernelType>> KernelType for Cloned<I> {
    /// It stands for its items where their `clone` is in question.
    fn describe() -> Type {
        match I::Item::describe().referent().and_then(Type::with_own_clone) {
            Some(item) => Type {
                has_own_clone: true,
                ..Type::handle(item.name, Kind::Handle)
            },
            None => Type::handle("iterator", Kind::Handle),
        }
    }
}

impl<I: Iterator<Item: KernelType>> KernelValue for Cloned<I> {
    type Family = family::Sequence;
}
