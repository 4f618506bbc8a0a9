//! HLSL from source to verified IR, in both dialects.
#![no_main]

use warpweft_shader::Language;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let language = if bytes.len().is_multiple_of(2) {
        Language::UnityHlsl
    } else {
        Language::Hlsl2021
    };
    warpweft_fuzz::compile(bytes, language);
});
