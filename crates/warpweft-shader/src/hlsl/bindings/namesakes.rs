//! Globals of one name in different namespaces, which the host tells apart as `Wind::speed`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::is_external;
use crate::syntax::ast::{Decl, Variable};

/// The full name of each global whose own name is not enough.
pub fn qualified_names(declarations: &[Decl]) -> FxHashMap<*const Variable, String> {
    let mut globals = Vec::new();
    collect(declarations, "", &mut globals);
    let mut meanings: FxHashMap<&str, FxHashSet<&str>> = FxHashMap::default();
    for (variable, full_name) in &globals {
        meanings
            .entry(variable.name.name.as_str())
            .or_default()
            .insert(full_name.as_str());
    }
    globals
        .iter()
        .filter(|(variable, _)| meanings[variable.name.name.as_str()].len() > 1)
        .map(|(variable, full_name)| (std::ptr::from_ref(*variable), full_name.clone()))
        .collect()
}

fn collect<'a>(declarations: &'a [Decl], prefix: &str, globals: &mut Vec<(&'a Variable, String)>) {
    for declaration in declarations {
        match declaration {
            Decl::Variable(variable) if is_external(variable) => {
                globals.push((&**variable, format!("{prefix}{}", variable.name.name)));
            }
            Decl::ConstantBuffer(block) => collect(&block.members, prefix, globals),
            Decl::Namespace(inner) => {
                collect(
                    &inner.declarations,
                    &format!("{prefix}{}::", inner.name.name),
                    globals,
                );
            }
            _ => {}
        }
    }
}
