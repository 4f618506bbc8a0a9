//! Decoding, lexing and preprocessing, and the rendering of their diagnostics.
#![no_main]

use warpweft_shader::source::Input;
use warpweft_shader::syntax::{Language, Options, preprocess};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let language = if bytes.len().is_multiple_of(2) {
        Language::Hlsl
    } else {
        Language::Metal
    };
    let output = preprocess(&Input::from_bytes("fuzzed", bytes), &Options::new(language));
    for diagnostic in &output.diagnostics {
        assert!(diagnostic.render(&output.sources).contains(':'));
    }
});
