//! The traits that a type derives. rustc withholds those before and beside the derive in progress.

use std::fs;

use proc_macro::Span;
use quote::ToTokens;
use syn::DeriveInput;

use super::imports::hides_standard_derive;
use super::{FILES, File, code_of, paths_after};

/// The standard traits that are derived for `input`.
pub fn derived_traits(input: &DeriveInput) -> Vec<String> {
    let later = input.attrs.iter().filter(|each| each.path().is_ident("derive"));
    let later = later.map(|each| each.to_token_stream().to_string());
    let mut traits = standard_traits(&later.collect::<String>());
    match text_around(Span::call_site()) {
        Some((before, after)) => {
            let own_attribute = after.split(']').next().unwrap_or_default();
            let attributes = format!("{}{own_attribute}", last_item(&before));
            traits.extend(standard_traits(&attributes));
            traits.extend(conditional_traits(&attributes, &input.ident.to_string()));
        }
        // A documentation test is not where its span says.
        None => traits.extend(derived_in_examples(&input.ident.to_string()).unwrap_or_default()),
    }
    // A macro may have been given the definition, and have added the derive in progress.
    if let Some((before, _)) = text_around(input.ident.span().unwrap()) {
        traits.extend(derived_before_name(&before).unwrap_or_default());
    }
    traits
}

/// Those under a `cfg_attr`. Where its condition fails, a type without a written `impl` lacks the trait altogether.
fn conditional_traits(attributes: &str, name: &str) -> Vec<String> {
    let is_written = |each: &String| {
        let headers = [format!("{each} for {name}"), format!("{each} for $")];
        FILES
            .iter()
            .any(|file| headers.iter().any(|header| file.text.contains(header)))
    };
    let conditional = attributes.split_once("cfg_attr").map_or("", |(_, rest)| rest);
    let mut traits = standard_traits(&conditional.replace("derive(", "#[derive("));
    traits.retain(|each| !is_written(each));
    traits
}

/// The code before the start of `span`, and that from there on.
fn text_around(span: Span) -> Option<(String, String)> {
    let text = fs::read_to_string(span.local_file()?).ok()?;
    let mut lines = text.lines().map(code_of);
    let mut before: String = lines.by_ref().take(span.line().checked_sub(1)?).collect();
    let line = lines.next()?;
    let mut line = line.chars();
    before.extend(line.by_ref().take(span.column().checked_sub(1)?));
    let after: String = [line.collect()].into_iter().chain(lines).collect();
    after.starts_with(&span.source_text()?).then_some((before, after))
}

/// What follows the last item that has ended in `text`.
fn last_item(text: &str) -> &str {
    text.rsplit([';', '{', '}']).next().unwrap_or(text)
}

/// What a type derives, if `text` ends just before the name in its definition.
fn derived_before_name(text: &str) -> Option<Vec<String>> {
    let start = last_item(text).trim_end();
    (start.ends_with("struct") || start.ends_with("enum")).then(|| standard_traits(start))
}

/// What every type called `name` derives, in the documentation that the current file has or includes.
///
/// ```standalone_crate
/// use warpweft::prelude::*;
///
/// #[derive(Clone, Debug, GpuStruct)]
/// struct Point(u32);
///
/// let kernel = kernel_closure!(|id: u32| println!("{:?}", Point(id).clone()));
/// kernel.emit(warpweft::Target::Ir).unwrap();
/// ```
fn derived_in_examples(name: &str) -> Option<Vec<String>> {
    let file = File::current()?;
    let included = paths_after("include_str!", &file.text)
        .filter_map(|path| fs::read_to_string(file.path.parent()?.join(path)).ok());
    let text = included.fold(file.text.clone(), |all, page| format!("{all}\n{page}"));
    let code = text.lines().map(|line| {
        let line = line
            .trim_start()
            .trim_start_matches("///")
            .trim_start_matches("//!");
        if line.contains("```") {
            ";".into()
        } else {
            code_of(line)
        }
    });
    let code = Vec::from_iter(code).join(" ");
    let continues_name = |each: char| each.is_alphanumeric() || each == '_';
    let starts = code.match_indices(name).map(|(start, _)| start);
    starts
        .filter(|start| !code[start + name.len()..].starts_with(continues_name))
        .filter_map(|start| derived_before_name(&code[..start]))
        .reduce(|common, traits| common.into_iter().filter(|each| traits.contains(each)).collect())
}

/// Which of the standard `Clone` and `Debug` are in the `#[derive]` lists of `attributes`.
fn standard_traits(attributes: &str) -> Vec<String> {
    let text = attributes.replace(char::is_whitespace, "");
    let lists = text
        .split("#[derive(")
        .skip(1)
        .filter_map(|rest| rest.split_once(')'));
    let paths = lists.flat_map(|(list, _)| list.split(','));
    let standard_name = |path| {
        let names = ["Clone", "Debug"].into_iter();
        names.filter(move |name| is_standard_derive(path, name))
    };
    paths.flat_map(standard_name).map(String::from).collect()
}

/// Whether `path`, in a `#[derive]` list, is the standard derive `name`.
pub fn is_standard_derive(path: &str, name: &str) -> bool {
    match Vec::from_iter(path.split("::").map(str::trim).filter(|word| !word.is_empty()))[..] {
        [only] => only == name && !hides_standard_derive(name),
        ["std" | "core", .., last] => last == name,
        _ => false,
    }
}
