//! The Metal Shading Language.
//!
//! A library is parsed once. What its standard library has that is plain source is in the stand-in header,
//! and the rest is in [`library`].

mod arguments;
mod dialect;
mod entries;
mod function_constants;
mod inputs;
mod library;
mod linking;
mod shuffles;
#[cfg(test)]
mod tests;
mod types;

use warpweft_ir::Builder;

use self::arguments::Arguments;
use self::dialect::Metal;
use self::entries::Entry;
use crate::error::Error;
use crate::limits::MOST_KERNELS_READ_WHOLE;
use crate::module::{Frontend, Outline};
use crate::options::{Options, Variant};
use crate::reflection::{Compiled, GroupSize};
use crate::semantic::{self, Lowering, Rules};
use crate::source::{Input, Span};
use crate::syntax::ast::Decl;
use crate::syntax::{self, Parsed, UnitIndex};

/// What Apple's compiler defines for Metal 3.1.
const MACROS: &[(&str, &str)] = &[
    ("__METAL__", "1"),
    ("__METAL_VERSION__", "310"),
    ("__HAVE_BFLOAT__", "1"),
    ("__cplusplus", "201402L"),
    // Its default header has these, so sources use them before any `#include`.
    ("METAL_FUNC", "inline"),
    ("INFINITY", "as_type<float>(0x7f800000)"),
];

struct Library {
    parsed: Parsed,
    entries: Vec<Entry>,
    /// Present if there are many kernels.
    index: Option<UnitIndex>,
}

pub(crate) fn load(input: Input, options: &Options) -> Result<(Outline, Box<dyn Frontend>), Error> {
    let parsed = parse(&input, options);
    let mut warnings = Error::check(&parsed.diagnostics, &parsed.sources)?;
    let entries = entries::list(&parsed);
    let index = (entries.len() > MOST_KERNELS_READ_WHOLE)
        .then(|| UnitIndex::of(&parsed.unit, syntax::Language::Metal));
    let library = Library {
        parsed,
        entries,
        index,
    };

    let variant = Variant::default();
    let dialect = Metal::new(&variant);
    let mut cx = library.start("", Span::default(), &library.parsed.unit.declarations, &dialect);
    cx.report(entries::check_names(&library.entries));
    let constants = function_constants::list(&mut cx);
    let function_constants = cx.report(constants).unwrap_or_default();
    let assertions = cx.check_assertions();
    cx.report(assertions);
    warnings.extend(Error::check(&cx.finish().1, &library.parsed.sources)?);

    let top = input.path().map(Into::into);
    let outline = Outline {
        kernels: library.entries.iter().map(|entry| entry.name.clone()).collect(),
        keyword_sets: Vec::new(),
        function_constants,
        files: top
            .into_iter()
            .chain(library.parsed.included_files.iter().cloned())
            .collect(),
        warnings,
    };
    Ok((outline, Box::new(library)))
}

/// Reads a source for macOS, or for iOS if the caller says so or only that has any kernels.
fn parse(input: &Input, options: &Options) -> Parsed {
    const IOS: &str = "__METAL_IOS__";
    let read_for = |platform| {
        let options = syntax_options(options, platform);
        (syntax::parse(input, &options), options)
    };
    let has_kernels = |parsed: &Parsed| !parsed.has_errors() && !entries::list(parsed).is_empty();
    let is_for_ios = options.defines.iter().any(|(name, _)| name == IOS);
    let mut reading = read_for(if is_for_ios { IOS } else { "__METAL_MACOS__" });
    if !is_for_ios && !reading.0.has_errors() && !has_kernels(&reading.0) && input.file().text().contains(IOS)
    {
        reading = Some(read_for(IOS))
            .filter(|(parsed, _)| has_kernels(parsed))
            .unwrap_or(reading);
    }
    let (parsed, options) = reading;
    if has_kernels(&parsed) {
        linking::link(input, options, parsed)
    } else {
        parsed
    }
}

fn syntax_options(options: &Options, platform: &'static str) -> syntax::Options {
    let platform = [(platform, "1")];
    let predefined = MACROS
        .iter()
        .chain(&platform)
        .map(|&(name, body)| (name.to_owned(), body.to_owned()));
    syntax::Options {
        include_dirs: options.include_dirs.clone(),
        defines: predefined.chain(options.defines.iter().cloned()).collect(),
        ..syntax::Options::new(syntax::Language::Metal)
    }
}

impl Library {
    fn start<'a>(
        &'a self,
        name: &str,
        span: Span,
        declarations: &'a [Decl],
        dialect: &'a Metal,
    ) -> Lowering<'a> {
        Lowering::new(
            Builder::new(name, [1; 3]),
            declarations,
            &self.parsed.sources,
            span,
            dialect,
            Rules {
                fuses_multiply_add: !self.parsed.forbids_contraction,
                ..Rules::METAL
            },
        )
    }
}

fn lower<'a>(
    cx: &mut Lowering<'a>,
    entry: &'a Entry,
    variant: &Variant,
) -> semantic::Result<(GroupSize, Arguments<'a>)> {
    let instance = entry.instance(cx)?;
    let group_size = entry.group_size(cx, &instance)?;
    let arguments = cx.in_scope(instance.scope, |cx| Arguments::of(cx, &instance, variant))?;
    cx.run_entry_lazily(&instance, arguments.deferred())?;
    Ok((group_size, arguments))
}

impl Frontend for Library {
    fn compile(&self, index: usize, variant: &Variant) -> Result<Compiled, Error> {
        let entry = &self.entries[index];
        let excerpt = self.index.as_ref().map(|index| entry.excerpt(index));
        let declarations = excerpt.as_ref().unwrap_or(&self.parsed.unit.declarations);
        let dialect = Metal::new(variant);
        let mut cx = self.start(&entry.name, entry.span, declarations, &dialect);
        let lowered = lower(&mut cx, entry, variant);
        let described = cx
            .report(lowered)
            .map(|(group_size, arguments)| (group_size, arguments.finish(&mut cx)));
        let compares_pointers = cx.pointer_use.compares;
        let rebuilds_pointers = cx.pointer_use.makes_integers && cx.pointer_use.takes_integers;
        let chooses_threadgroup = cx.pointer_use.chooses_threadgroup || cx.pointer_use.takes_integers;
        let (kernel, diagnostics) = cx.finish();
        let warnings = Error::check(&diagnostics, &self.parsed.sources)?;
        let (Some(mut kernel), Some((group_size, (mut parameters, uniform_size, open_arrays)))) =
            (kernel, described)
        else {
            return Err(Error::new(format!("`{}` could not be compiled", entry.name)));
        };
        if !chooses_threadgroup {
            arguments::release_idle_memory(&mut parameters, &kernel);
        }
        shuffles::move_out_of_branches(&mut kernel);
        // Every Apple GPU has SIMD-groups of 32, and code that is written for one relies on that.
        kernel.needs_32_lanes = true;
        if let GroupSize::Declared(size) = group_size {
            kernel.group_size = size;
        }
        parameters.extend(dialect.function_constants.take_missing());
        Ok(Compiled {
            open_arrays,
            compares_pointers,
            rebuilds_pointers,
            reading_cost: syntax::count_declarations(declarations),
            kernel,
            group_size,
            parameters,
            uniform_size,
            warnings,
        })
    }
}
