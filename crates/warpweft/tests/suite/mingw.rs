//! The tests compare kernels with the host's own arithmetic, for some of which Rust calls the C library. MinGW's
//! rounds the first three of these wrongly, and reduces large angles badly, so they are replaced.

use std::mem::MaybeUninit;

macro_rules! replace {
    ($($name:ident($($operand:ident),+) -> $ty:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($operand: $ty),+) -> $ty {
            libm::$name($($operand),+)
        }
    )*};
}

replace! {
    fma(a, b, c) -> f64;
    fmaf(a, b, c) -> f32;
    roundf(a) -> f32;
    sin(a) -> f64;
    sinf(a) -> f32;
    cos(a) -> f64;
    cosf(a) -> f32;
}

#[unsafe(no_mangle)]
extern "C" fn sincos(a: f64, sine: &mut MaybeUninit<f64>, cosine: &mut MaybeUninit<f64>) {
    sine.write(sin(a));
    cosine.write(cos(a));
}

#[unsafe(no_mangle)]
extern "C" fn sincosf(a: f32, sine: &mut MaybeUninit<f32>, cosine: &mut MaybeUninit<f32>) {
    sine.write(sinf(a));
    cosine.write(cosf(a));
}
