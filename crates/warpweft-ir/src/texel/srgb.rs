//! The sRGB curve, as tables, so that it is the same on every device.

use std::sync::LazyLock;

/// The linear value of each code.
pub(crate) static LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| to_linear(code as f64)));

/// For each code, the least linear value that gets a greater one.
pub(crate) static NEXT_CODE_AT: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| to_linear(code as f64 + 0.5)));

fn to_linear(code: f64) -> f32 {
    let encoded = code / 255.0;
    if encoded <= 0.04045 {
        (encoded / 12.92) as f32
    } else {
        ((encoded + 0.055) / 1.055).powf(2.4) as f32
    }
}

/// The nearest code to a linear value. NaN gives 0.
pub(crate) fn code_of(linear: f32) -> u8 {
    NEXT_CODE_AT[..255].partition_point(|&threshold| threshold <= linear) as u8
}
