//! Finds functions and globals that are defined twice.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::is_defined;
use crate::diagnostic::Diagnostic;
use crate::reflection::Parameter;
use crate::semantic::{Lowering, Overload, ResolvedParameter};
use crate::syntax::ast::{Ident, Type, TypeKind};

/// Warns of each parameter that the kernel reaches and the source declares again.
pub fn report_globals(cx: &mut Lowering, parameters: &[Parameter]) {
    let mut seen = FxHashSet::default();
    for (variable, scope) in cx.global_variables() {
        let Ident { name, span } = &variable.name;
        let is_reached = || {
            parameters
                .iter()
                .any(|its| its.is_reached && its.name == name.as_str())
        };
        if !cx.sources.file(span.file).is_built_in() && !seen.insert((name, scope)) && is_reached() {
            let outer = std::mem::replace(&mut cx.span, *span);
            cx.warn(format!(
                "`{name}` is declared again, and this hides the earlier declaration"
            ));
            cx.span = outer;
        }
    }
}

/// Reports each second definition of a function that the kernel names.
pub fn report_functions(cx: &mut Lowering) {
    let mut by_name: FxHashMap<&str, Vec<Overload>> = FxHashMap::default();
    for overload in cx.functions().to_vec() {
        let function = overload.function;
        // What the source defines itself replaces what a stand-in header offers.
        let is_stand_in = cx.sources.file(function.name.span.file).is_built_in();
        let is_plain = is_defined(function) && function.template.is_none() && !is_stand_in;
        let Some(name) = function.name.as_ident().filter(|_| is_plain) else {
            continue;
        };
        let earlier = by_name.entry(name.name.as_str()).or_default();
        if let Some(first) = earlier.iter().find(|&&first| is_repeated(cx, first, overload)) {
            let message = format!("`{}` is defined twice with the same parameters", name.name);
            let error = Diagnostic::error(name.span, message)
                .with_label(first.function.name.span, "first defined here");
            cx.report::<()>(Err(error.into()));
        }
        earlier.push(overload);
    }
}

fn is_repeated<'a>(cx: &mut Lowering<'a>, first: Overload<'a>, second: Overload<'a>) -> bool {
    if first.scope != second.scope || !cx.has_instance(first) {
        return false;
    }
    let (Ok(first), Ok(second)) = (cx.instance_of(first), cx.instance_of(second)) else {
        return false;
    };
    let (own, others) = (&first.parameters, &second.parameters);
    own.len() == others.len() && own.iter().zip(others).all(|(one, other)| is_same(one, other))
}

/// `half` and `float` are one type here but two in the language, so the spelling counts as well.
fn is_same(one: &ResolvedParameter, other: &ResolvedParameter) -> bool {
    let passing = |parameter: &ResolvedParameter| parameter.syntax.specifiers.is_out;
    one.ty.ty == other.ty.ty
        && passing(one) == passing(other)
        && spelling(&one.syntax.ty).is_some_and(|name| spelling(&other.syntax.ty) == Some(name))
}

/// The name of a type that has no template arguments, or of an array's elements.
fn spelling(ty: &Type) -> Option<&str> {
    match &ty.kind {
        TypeKind::Named(path) => Some(path.as_ident()?.name.as_str()),
        TypeKind::Array { element, .. } => spelling(element),
        _ => None,
    }
}
