//! The `impl` blocks of the crate.

use std::path::PathBuf;

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::ToTokens;

use super::{FILES, File};
use crate::names;

/// An `impl` that is not callable.
pub(super) struct Impl {
    /// The words between `impl` and its block.
    header: Vec<String>,
    items: Vec<String>,
    /// Whether all that it does is to return `*self`.
    only_copies: bool,
}

/// A function of an inherent `impl` that is not callable.
pub struct Method {
    /// `$`, if a macro supplies it.
    pub name: String,
    /// Whether a part of the crate cannot see it.
    pub is_private: bool,
    pub file: PathBuf,
}

impl Impl {
    /// The words before and after the `for` of a trait's `impl`.
    fn trait_and_type(&self) -> Option<(&[String], &[String])> {
        let mut pairs = self.header.windows(2);
        let position = pairs.position(|pair| pair[0] == "for" && pair[1] != "<")?;
        Some((&self.header[..position], &self.header[position + 1..]))
    }

    /// The name of each function, and whether it is private.
    fn functions(&self) -> impl Iterator<Item = (&String, bool)> {
        let names = (1..self.items.len()).filter(|&index| self.items[index - 1] == "fn");
        names.map(|index| {
            let mut earlier = self.items[..index - 1].iter().rev().map(String::as_str);
            let visibility = earlier.find(|word| !matches!(*word, "const" | "unsafe"));
            (&self.items[index], !matches!(visibility, Some("pub" | "crate")))
        })
    }
}

impl File {
    fn impls(&self) -> &[Impl] {
        self.impls.get_or_init(|| {
            let mut impls = Vec::new();
            add_impls(self.text.parse().unwrap_or_default(), &mut impls);
            impls
        })
    }
}

/// Goes by tokens, which also finds what is inside a `macro_rules!`.
fn add_impls(tokens: TokenStream, impls: &mut Vec<Impl>) {
    let mut header = Vec::new();
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            add_impls(group.stream(), impls);
        }
        match token {
            TokenTree::Group(block) if block.delimiter() == Delimiter::Brace => {
                impls.extend(plain_impl(&words(header.drain(..)), block.stream()));
            }
            TokenTree::Punct(mark) if mark.as_char() == ';' => header.clear(),
            other => header.push(other),
        }
    }
}

/// The `impl` that this is, unless it is callable or another item.
fn plain_impl(header: &[String], block: TokenStream) -> Option<Impl> {
    let (before, after) = header.split_at(header.iter().position(|word| word == "impl")?);
    if before.iter().any(|word| word == "callable" || word == "fn") {
        return None;
    }
    let mut bodies = block.clone().into_iter().filter_map(|token| match token {
        TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => Some(words(body.stream())),
        _ => None,
    });
    let items = words(block);
    Some(Impl {
        header: after[1..].to_vec(),
        only_copies: bodies.all(|body| body == ["*", "self"]) && !items.iter().any(|word| word == "!"),
        items,
    })
}

/// The names and marks in `tokens`, but for those between braces.
fn words(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => vec!["{}".into()],
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(name) => vec![names::text(&name)],
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// Whether the `header` of an `impl` may name the type that has the words `own`.
fn may_name(header: &[String], own: &[String], files: &[&File]) -> bool {
    let is_type = |word: &&String| word.len() > 1 && word.starts_with(char::is_uppercase);
    let is_alias = |word: &String| {
        let declarations = [format!("type {word}"), format!(" as {word}")];
        let declares = |file: &&File| declarations.iter().any(|each| file.text.contains(each));
        files.iter().any(declares)
    };
    let mut own_names = own.iter().filter(|word| word.starts_with(char::is_alphabetic));
    header.iter().any(|word| word == "$")
        || own_names.any(|word| header.contains(word))
        || header.iter().chain(own).filter(is_type).any(is_alias)
}

/// The inherent functions called `name` that `ty` may have, other than callable ones.
pub fn inherent_methods(ty: &impl ToTokens, name: &Ident) -> Vec<Method> {
    let (own, name) = (words(ty.to_token_stream()), names::text(name));
    let here = File::current().filter(|file| !file.is_among(&FILES));
    let files: Vec<_> = FILES.iter().chain(&here).collect();
    let may_define =
        |file: &&&File| file.has_function(&name) || (file.has_function("") && file.text.contains(&name));
    let mut methods = Vec::new();
    for file in files.iter().filter(may_define) {
        for block in file
            .impls()
            .iter()
            .filter(|block| block.trait_and_type().is_none())
        {
            let named = block
                .functions()
                .filter(|(found, _)| **found == name || *found == "$");
            let of_type = named.filter(|_| may_name(&block.header, &own, &files));
            methods.extend(of_type.map(|(name, is_private)| Method {
                name: name.clone(),
                is_private,
                file: file.path.clone(),
            }));
        }
    }
    methods
}

/// Whether the type `name`, which is being defined, has a written `Clone` whose body is `*self`.
///
/// Any other that could be this type's leaves it in doubt.
pub fn clone_is_copy(name: &Ident) -> bool {
    let (own, Some(here)) = ([names::text(name)], File::current()) else {
        return false;
    };
    let files: Vec<_> = FILES.iter().chain([&here]).collect();
    let mut is_found = false;
    for file in files.iter().filter(|file| file.text.contains("Clone for")) {
        for block in file.impls() {
            let is_clone = |(path, _): &(&[String], _)| path.last().is_some_and(|word| word == "Clone");
            let Some((_, ty)) = block.trait_and_type().filter(is_clone) else {
                continue;
            };
            if !block.only_copies && may_name(ty, &own, &files) {
                return false;
            }
            is_found |= file.canonical_path == here.canonical_path && ty.starts_with(&own);
        }
    }
    is_found
}
