//! What the fuzz targets share.

use warpweft_shader::syntax::on_large_stack;
use warpweft_shader::{Language, Module, Options, Source, Variant};

/// Each kernel is compiled on its own, so a file that lists thousands would only repeat work.
const MOST_KERNELS: usize = 3;

/// Loads a source and compiles its kernels. Any refusal is fine, unless it blames the compiler.
pub fn compile(bytes: &[u8], language: Language) {
    // One thread serves the whole input, rather than one for each stage.
    on_large_stack(|| compile_here(bytes, language));
}

fn compile_here(bytes: &[u8], language: Language) {
    let source = Source::Text {
        name: "fuzzed".into(),
        text: String::from_utf8_lossy(bytes).into_owned(),
    };
    let options = Options {
        language: Some(language),
        ..Options::default()
    };
    let Ok(module) = Module::load(source, &options) else {
        return;
    };
    for index in 0..module.outline().kernels.len().min(MOST_KERNELS) {
        if let Err(error) = module.compile(index, &Variant::default()) {
            let is_ours = error
                .reports
                .iter()
                .any(|report| report.message.starts_with("internal compiler error"));
            assert!(!is_ours, "{error}");
        }
    }
}
