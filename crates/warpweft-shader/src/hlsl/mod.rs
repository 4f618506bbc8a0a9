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

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use warpweft_ir::{Builder, Scalar};

use self::bindings::Bindings;
use self::dialect::Hlsl;
use self::pragmas::{Define, KernelEntry, Pragmas};
use crate::error::Error;
use crate::limits::MOST_KERNELS_READ_WHOLE;
use crate::module::{Frontend, Outline};
use crate::options::{Language, Options, Variant};
use crate::reflection::{Compiled, GroupSize};
use crate::semantic::{Lowering, Rules};
use crate::source::{FileId, Include, Input};
use crate::syntax::{self, Parsed, TextIndex, UnitIndex};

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
    /// Those that are included without any kernel's macros.
    headers: Vec<Include>,
    /// With the macros that every kernel has.
    options: syntax::Options,
    rules: Rules,
    pragmas: Pragmas,
    /// The latest tree of the whole file. Most files need only one.
    latest: Mutex<Option<Arc<Tree>>>,
    text_index: OnceLock<TextIndex>,
    /// Whether `precise` is written anywhere, even outside an excerpt.
    declares_precise: bool,
}

/// The source, as it reads with some macros.
struct Tree {
    defines: Vec<Define>,
    parsed: Parsed,
    tokens: usize,
    index: OnceLock<UnitIndex>,
}

impl Tree {
    fn new(defines: Vec<Define>, preprocessed: syntax::Preprocessed) -> Arc<Self> {
        Arc::new(Self {
            defines,
            tokens: preprocessed.tokens.len(),
            parsed: syntax::parse_tokens(preprocessed, syntax::Language::Hlsl),
            index: OnceLock::new(),
        })
    }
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
    let mut rules = if is_unity { Rules::UNITY } else { Rules::HLSL_2021 };
    if options.native_16bit_types {
        rules.half = Scalar::F16;
    }
    let mut shader = Shader {
        input,
        headers: scan.included_files.clone(),
        options: syntax_options,
        rules,
        pragmas,
        latest: Mutex::default(),
        text_index: OnceLock::new(),
        declares_precise: false,
    };

    // If the first kernel adds no macros, the scan has produced its tokens already.
    if shader
        .defines(shader.pragmas.kernels.first(), &Variant::default())
        .is_empty()
    {
        shader.latest = Mutex::new(Some(Tree::new(Vec::new(), scan)));
    }
    let (tree, _) = shader.whole_tree(shader.defines(shader.pragmas.kernels.first(), &Variant::default()));
    let parsed = &tree.parsed;
    shader.declares_precise = parsed.unit.declares_precise;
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
    for file in shader
        .headers
        .iter()
        .map(|header| &header.identity)
        .chain(&parsed.included_files)
    {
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

    fn has_many_kernels(&self) -> bool {
        self.pragmas.kernels.len() > MOST_KERNELS_READ_WHOLE
    }

    fn options_with(&self, defines: &[Define]) -> syntax::Options {
        let mut options = self.options.clone();
        options.defines.extend_from_slice(defines);
        options
    }

    /// The tree for some macros, and how many tokens had to be parsed for it now.
    fn whole_tree(&self, defines: Vec<Define>) -> (Arc<Tree>, usize) {
        let lock = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = lock().as_ref().filter(|tree| tree.defines == defines) {
            return (tree.clone(), 0);
        }
        let preprocessed = syntax::preprocess(&self.input, &self.options_with(&defines));
        let tree = Tree::new(defines, preprocessed);
        *lock() = Some(tree.clone());
        (tree.clone(), tree.tokens)
    }

    /// The tree of an excerpt, if a kernel is one of many and has macros of its own.
    fn own_tree(&self, kernel: &KernelEntry, defines: &[Define]) -> Option<Arc<Tree>> {
        if !self.has_many_kernels() || kernel.defines.is_empty() {
            return None;
        }
        let index = self
            .text_index
            .get_or_init(|| TextIndex::of(&self.input, &self.headers));
        let excerpt = index.preprocess(&self.input, self.options_with(defines), &kernel.name.name);
        // A macro that hides a bracket spoils the excerpt.
        Some(Tree::new(Vec::new(), excerpt)).filter(|tree| !tree.parsed.has_errors())
    }
}

impl Frontend for Shader {
    fn compile(&self, index: usize, variant: &Variant) -> Result<Compiled, Error> {
        let entry = &self.pragmas.kernels[index];
        let (name, defines) = (entry.name.name.as_str(), self.defines(Some(entry), variant));
        let mut rules = self.rules;
        let (tree, tokens) = match self.own_tree(entry, &defines) {
            Some(tree) => {
                rules.fuses_multiply_add &= !self.declares_precise;
                (tree.clone(), tree.tokens)
            }
            None => self.whole_tree(defines),
        };
        let Parsed {
            unit,
            sources,
            diagnostics,
            ..
        } = &tree.parsed;
        Error::check(diagnostics, sources)?;
        rules.fuses_multiply_add &= !unit.declares_precise;
        let index = || {
            tree.index
                .get_or_init(|| UnitIndex::of(unit, syntax::Language::Hlsl))
        };
        let excerpt = self.has_many_kernels().then(|| index().excerpt(name, None));
        let declarations = excerpt.as_ref().unwrap_or(&unit.declarations);

        // The pragma was found by another pass, whose spans mean the same only in the top file.
        let span =
            Some(entry.name.span).filter(|span| span.file == FileId::default() && span.expansion.is_none());
        let dialect = Hlsl {
            bindings: Bindings::new(declarations, variant),
        };
        let builder = Builder::new(name, [1; 3]);
        let mut cx = Lowering::new(
            builder,
            declarations,
            sources,
            span.unwrap_or_default(),
            &dialect,
            rules,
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
            compares_pointers: false,
            rebuilds_pointers: false,
            reading_cost: tokens + syntax::count_declarations(declarations),
            warnings,
        })
    }
}
