//! Metal from source to verified IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| warpweft_fuzz::compile(bytes, warpweft_shader::Language::Metal));
