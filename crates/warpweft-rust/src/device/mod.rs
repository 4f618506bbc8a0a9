//! The functions that only make sense on a device.
//!
//! Each has a host meaning too, so that a callable that uses it stays an ordinary function: there it acts as
//! it would for the only thread of a launch.

pub mod atomic;
pub mod derivative;
pub mod subgroup;
pub mod thread;

/// Defines host functions that kernels know by their paths, each with the companion that a call looks for.
macro_rules! intrinsics {
    ($(
        $(#[$attribute:meta])*
        pub fn $name:ident $(<$generic:ident: $bound:path>)? ($($parameter:ident: $ty:ty),*)
            -> $output:ty $body:block
    )*) => {$(
        $(#[$attribute])*
        #[allow(clippy::unused_unit)]
        pub fn $name$(<$generic: $bound>)?($($parameter: $ty),*) -> $output $body

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub enum $name {}

        impl $name {
            #[doc(hidden)]
            pub fn __quotation$(<$generic: $bound>)?(
                _: (crate::quotation::PhantomData<$output>, super::intrinsics!(@phantoms [()] $($ty),*)),
            ) -> crate::quotation::Foreign<(crate::quotation::PhantomData<$output>, ())> {
                crate::quotation::Foreign(crate::quotation::PhantomData)
            }
        }
    )*};
    (@phantoms [$done:ty]) => { $done };
    (@phantoms [$done:ty] $next:ty $(, $rest:ty)*) => {
        super::intrinsics!(@phantoms [(crate::quotation::PhantomData<$next>, $done)] $($rest),*)
    };
}
use intrinsics;
