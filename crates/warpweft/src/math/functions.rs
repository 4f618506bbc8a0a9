//! Shader functions on floats and float vectors.

use glam::{DVec2, DVec3, DVec4, Vec2, Vec3, Vec3A, Vec4};

use crate::{GpuData, callable};

/// The functions of GLSL and HLSL that neither Rust nor glam has, for floats and for each component of a
/// vector.
///
/// It is implemented by warpweft alone, and may gain items.
#[callable]
pub trait ShaderMath: GpuData + sealed::Sealed {
    /// -1, 0 or 1. Unlike `signum`, it gives 0 for zero and for NaN.
    #[must_use]
    fn sign(self) -> Self;

    /// The remainder with the sign of `divisor`: GLSL's `mod`.
    #[must_use]
    fn modulo(self, divisor: Self) -> Self;

    /// `1 / sqrt(self)`.
    #[must_use]
    fn inverse_sqrt(self) -> Self;

    /// Like `lerp`, with a weight for each component.
    #[must_use]
    fn mix(self, other: Self, weights: Self) -> Self;

    /// Like `powf`, with an exponent for each component.
    #[must_use]
    fn powers(self, exponents: Self) -> Self;

    /// Like `atan2`, for each component: `self` is y.
    #[must_use]
    fn angles(self, x: Self) -> Self;

    /// `self` if `incident` points against `reference`, and otherwise `-self`.
    #[must_use]
    fn face_forward(self, incident: Self, reference: Self) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

/// Takes the bodies that differ between numbers and vectors.
macro_rules! implement {
    ($ty:ty, |$a:ident, $b:ident| $sign:expr, $powers:expr, $angles:expr, $dot:expr) => {
        impl sealed::Sealed for $ty {}

        #[callable]
        impl ShaderMath for $ty {
            fn sign(self) -> Self {
                let $a = self;
                $sign
            }

            fn modulo(self, divisor: Self) -> Self {
                self - divisor * (self / divisor).floor()
            }

            fn inverse_sqrt(self) -> Self {
                1.0 / self.sqrt()
            }

            fn mix(self, other: Self, weights: Self) -> Self {
                self * (1.0 - weights) + other * weights
            }

            fn powers(self, $b: Self) -> Self {
                let $a = self;
                $powers
            }

            fn angles(self, $b: Self) -> Self {
                let $a = self;
                $angles
            }

            fn face_forward(self, $a: Self, $b: Self) -> Self {
                if $dot < 0.0 { self } else { -self }
            }
        }
    };
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        implement!($ty, |a, b| Self::from(a > 0.0) - Self::from(a < 0.0), a.powf(b), a.atan2(b), a * b);
    )*};
}

macro_rules! vectors {
    ($($ty:ty),*) => {$(
        implement!(
            $ty,
            |a, b| a.map(|each| each.sign()),
            Self::from_array(std::array::from_fn(|index| a[index].powf(b[index]))),
            Self::from_array(std::array::from_fn(|index| a[index].atan2(b[index]))),
            a.dot(b)
        );
    )*};
}

numbers!(f32, f64);
vectors!(Vec2, Vec3, Vec3A, Vec4, DVec2, DVec3, DVec4);
