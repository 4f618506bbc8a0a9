//! Decoding, lexing and preprocessing, and the rendering of their diagnostics.
#![no_main]

use warpweft_shader::source::Input;
use warpweft_shader::syntax::{Language, Options, preprocess};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let output = preprocess(&Input::from_bytes("fuzzed", bytes), &Options::new(Language::Hlsl));
    for diagnostic in &output.diagnostics {
        assert!(diagnostic.render(&output.sources).contains(':'));
    }
});
