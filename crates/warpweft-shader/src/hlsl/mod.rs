//! HLSL, as Unity reads it and as Shader Model 6 defines it.
//!
//! A Unity kernel can have macros of its own, so each kernel is parsed with its macros and keywords.

mod bindings;
mod dialect;
mod duplicates;
mod entry;
mod intrinsics;
mod objects;
mod pragmas;
mod samplers;
#[cfg(test)]
mod tests;
mod types;

use std::sync::{Arc, Mutex, PoisonError};

use warpweft_ir::{Builder, Scalar};

use self::dialect::Hlsl;
use self::pragmas::{Define, KernelEntry, Pragmas};
use crate::error::Error;
use crate::module::{Frontend, Outline};
use crate::options::{Language, Options, Variant};
use crate::reflection::{Compiled, GroupSize};
use crate::semantic::{Family, Lowering, Rules};
use crate::source::{FileId, Input};
use crate::syntax::{self, Parsed};

/// What Unity defines when it compiles a compute shader for Direct3D 11.
const UNITY_MACROS: &[(&str, &str)] = &[
    ("SHADER_API_D3D11", "1"),
    ("SHADER_API_DESKTOP", "1"),
    ("SHADER_STAGE_COMPUTE", "1"),
    ("SHADER_TARGET", "50"),
    ("UNITY_COMPILER_HLSL", "1"),
    ("UNITY_VERSION", "202230"),
];

const SHADER_MODEL_6_MACROS: &[(&str, &str)] = &[
    ("__HLSL_VERSION", "2021"),
    ("__SHADER_STAGE_COMPUTE", "5"),
    ("__SHADER_TARGET_STAGE", "5"),
    ("__SHADER_TARGET_MAJOR", "6"),
    ("__SHADER_TARGET_MINOR", "6"),
];

struct Shader {
    input: Input,
    /// With the macros that every kernel has.
    options: syntax::Options,
    language: Language,
    rules: Rules,
    pragmas: Pragmas,
    /// The latest tree, with the macros of its kernel. Most files need only one.
    latest: Mutex<Option<(Vec<Define>, Arc<Parsed>)>>,
}

pub(crate) fn load(
    input: Input,
    language: Language,
    options: &Options,
) -> Result<(Outline, Box<dyn Frontend>), Error> {
    let is_unity = language == Language::UnityHlsl;
    let syntax_options = syntax_options(is_unity, options);
    // An error in this pass may not arise once a kernel's macros are defined.
    let scan = syntax::preprocess(&input, &syntax_options);
    let pragmas = Pragmas::read(&scan.pragmas);
    let mut warnings = Error::check(&pragmas.diagnostics, &scan.sources)?;
    let rules = Rules {
        family: Family::Hlsl,
        short_circuits: !is_unity,
        leaks_loop_variables: is_unity,
        fuses_multiply_add: true,
        defaults_to_row_major: pragmas.packs_rows,
        half: if options.native_16bit_types {
            Scalar::F16
        } else {
            Scalar::F32
        },
    };
    let mut shader = Shader {
        input,
        options: syntax_options,
        language,
        rules,
        pragmas,
        latest: Mutex::default(),
    };

    let scanned_files = scan.included_files.clone();
    // If the first kernel adds no macros, the scan has produced its tokens already.
    if shader
        .defines(shader.pragmas.kernels.first(), &Variant::default())
        .is_empty()
    {
        let parsed = syntax::parse_tokens(scan, syntax::Language::Hlsl);
        shader.latest = Mutex::new(Some((Vec::new(), Arc::new(parsed))));
    }
    let parsed = shader.parse(shader.pragmas.kernels.first(), &Variant::default());
    warnings.extend(Error::check(&parsed.diagnostics, &parsed.sources)?);
    if shader.pragmas.kernels.is_empty() {
        let names = entry::declared_kernels(&parsed.unit.declarations);
        shader.pragmas.kernels = names
            .map(|name| KernelEntry {
                name: name.clone(),
                defines: Vec::new(),
            })
            .collect();
    }
    let mut files: Vec<_> = shader.input.path().map(Into::into).into_iter().collect();
    for file in scanned_files.iter().chain(&parsed.included_files) {
        if !files.contains(file) {
            files.push(file.clone());
        }
    }
    let outline = Outline {
        kernels: shader
            .pragmas
            .kernels
            .iter()
            .map(|kernel| kernel.name.name.to_string())
            .collect(),
        keyword_sets: shader.pragmas.keyword_sets.clone(),
        function_constants: Vec::new(),
        files,
        warnings,
    };
    Ok((outline, Box::new(shader)))
}

fn syntax_options(is_unity: bool, options: &Options) -> syntax::Options {
    let predefined = if is_unity {
        UNITY_MACROS
    } else {
        SHADER_MODEL_6_MACROS
    }
    .iter()
    .copied();
    let of_width = options
        .native_16bit_types
        .then_some(("__HLSL_ENABLE_16_BIT", "1"));
    let predefined = predefined
        .chain(of_width)
        .map(|(name, body)| (name.to_owned(), body.to_owned()));
    syntax::Options {
        include_dirs: options.include_dirs.clone(),
        defines: predefined.chain(options.defines.iter().cloned()).collect(),
        ..syntax::Options::new(syntax::Language::Hlsl)
    }
}

impl Shader {
    /// The macros of a kernel's own.
    fn defines(&self, kernel: Option<&KernelEntry>, variant: &Variant) -> Vec<Define> {
        let is_defined = |keyword: &str| self.options.defines.iter().any(|(name, _)| name == keyword);
        let mut defines = self.pragmas.keyword_defines(&variant.keywords, is_defined);
        defines.extend(
            kernel
                .into_iter()
                .flat_map(|kernel| kernel.defines.iter().cloned()),
        );
        defines
    }

    fn parse(&self, kernel: Option<&KernelEntry>, variant: &Variant) -> Arc<Parsed> {
        let defines = self.defines(kernel, variant);
        let lock = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, parsed)) = lock().as_ref().filter(|(known, _)| *known == defines) {
            return parsed.clone();
        }
        let mut options = self.options.clone();
        options.defines.extend(defines.iter().cloned());
        let parsed = Arc::new(syntax::parse(&self.input, &options));
        *lock() = Some((defines, parsed.clone()));
        parsed
    }
}

impl Frontend for Shader {
    fn compile(&self, index: usize, variant: &Variant) -> Result<Compiled, Error> {
        let entry = &self.pragmas.kernels[index];
        let parsed = self.parse(Some(entry), variant);
        let (declarations, sources) = (&parsed.unit.declarations, &parsed.sources);
        Error::check(&parsed.diagnostics, sources)?;

        let name = entry.name.name.as_str();
        // The pragma was found by another pass, whose spans mean the same only in the top file.
        let span =
            Some(entry.name.span).filter(|span| span.file == FileId::default() && span.expansion.is_none());
        let dialect = Hlsl::new(declarations, self.language, variant);
        let builder = Builder::new(name, [1; 3]);
        let mut cx = Lowering::new(
            builder,
            declarations,
            sources,
            span.unwrap_or_default(),
            &dialect,
            self.rules,
        );
        let result = entry::lower(&mut cx, name).and_then(|()| cx.check_assertions());
        cx.report(result);
        duplicates::report_functions(&mut cx, declarations);
        let (parameters, uniform_size, open_arrays) = dialect.bindings.finish(&mut cx, declarations);
        duplicates::report_globals(&mut cx);
        let (kernel, diagnostics) = cx.finish();
        let warnings = Error::check(&diagnostics, sources)?;
        let kernel = kernel.ok_or_else(|| Error::new(format!("`{name}` could not be compiled")))?;
        Ok(Compiled {
            group_size: GroupSize::Declared(kernel.group_size),
            kernel,
            parameters,
            uniform_size,
            open_arrays,
            warnings,
        })
    }
}
