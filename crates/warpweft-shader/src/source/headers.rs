//! Stand-ins for the headers that ship with Unity and with Metal.

mod unity;

use super::Input;
use super::map::BUILT_IN_FOLDER;
use crate::syntax::Language;

const METAL_LIBRARY: (&str, &str) = ("metal_stdlib", include_str!("headers/metal/stdlib.metal"));
const APPLE_TARGETS: (&str, &str) = ("TargetConditionals.h", include_str!("headers/metal/targets.h"));

/// A part of Metal's library. Reading them all would take longer than compiling a small kernel.
pub struct LibraryPart {
    name: &'static str,
    text: &'static str,
    /// How the names that it declares start.
    prefixes: &'static [&'static str],
}

impl LibraryPart {
    pub fn may_declare(&self, word: &str) -> bool {
        self.prefixes.iter().any(|prefix| word.starts_with(prefix))
    }

    pub fn input(&self) -> Input {
        Input::from_text(&format!("{BUILT_IN_FOLDER}{}", self.name), self.text)
    }
}

/// Each may use those after it.
pub const LIBRARY_PARTS: [LibraryPart; 10] = [
    LibraryPart {
        name: "metal_builtins",
        text: include_str!("headers/metal/builtins.metal"),
        prefixes: &["__metal_"],
    },
    LibraryPart {
        name: "metal_simdgroup_matrix",
        text: include_str!("headers/metal/simdgroup_matrix.metal"),
        prefixes: &[
            "make_filled_simdgroup",
            "simdgroup_bfloat",
            "simdgroup_float",
            "simdgroup_half",
            "simdgroup_load",
            "simdgroup_matrix",
            "simdgroup_multiply",
            "simdgroup_store",
        ],
    },
    LibraryPart {
        name: "metal_logging",
        text: include_str!("headers/metal/logging.metal"),
        prefixes: &["os_log_default"],
    },
    LibraryPart {
        name: "metal_quadgroup",
        text: include_str!("headers/metal/quadgroup.metal"),
        prefixes: &["quad_"],
    },
    LibraryPart {
        name: "metal_simdgroup",
        text: include_str!("headers/metal/simdgroup.metal"),
        prefixes: &[
            "quad_",
            "simd_active",
            "simd_ballot",
            "simd_is_helper",
            "simd_shuffle_and",
            "simd_vote",
        ],
    },
    LibraryPart {
        name: "metal_pack",
        text: include_str!("headers/metal/pack.metal"),
        prefixes: &["pack_", "unpack_"],
    },
    LibraryPart {
        name: "metal_limits",
        text: include_str!("headers/metal/limits.metal"),
        prefixes: &["numeric_limits", "_numeric_limits", "_fp_numeric_limits"],
    },
    LibraryPart {
        name: "metal_utility",
        text: include_str!("headers/metal/utility.metal"),
        prefixes: &["array", "make_uniform", "swap", "uniform"],
    },
    LibraryPart {
        name: "metal_indirect",
        text: include_str!("headers/metal/indirect.metal"),
        prefixes: &["MTL"],
    },
    LibraryPart {
        name: "metal_type_traits",
        text: include_str!("headers/metal/type_traits.metal"),
        prefixes: &[
            "__is_",
            "add_const",
            "add_pointer",
            "bool_constant",
            "common_type",
            "conditional",
            "conjunction",
            "decay",
            "declval",
            "disjunction",
            "enable_if",
            "false_type",
            "integral_constant",
            "is_",
            "make_s",
            "make_unsigned",
            "negation",
            "nullptr_t",
            "remove_",
            "true_type",
            "type_identity",
            "vec_elements",
            "void_t",
        ],
    },
];

/// The name and text of the stand-in for a header, if there is one.
pub fn find(language: Language, name: &str) -> Option<(&'static str, &'static str)> {
    match language {
        Language::Hlsl => unity::find(name),
        Language::Metal => find_metal(name),
    }
}

fn find_metal(name: &str) -> Option<(&'static str, &'static str)> {
    let is_standard = name.starts_with("metal_") && !name.contains('.');
    let own = (name == APPLE_TARGETS.0).then_some(APPLE_TARGETS);
    own.or((is_standard || name.starts_with("simd/")).then_some(METAL_LIBRARY))
}

#[cfg(test)]
mod tests {
    use super::LIBRARY_PARTS;
    use crate::syntax::ast::Decl;
    use crate::syntax::{Language, Options, parse};

    fn public_names(declarations: &[Decl], names: &mut Vec<String>) {
        for declaration in declarations {
            let name = match declaration {
                Decl::Namespace(inner) => {
                    public_names(&inner.declarations, names);
                    continue;
                }
                Decl::Variable(its) => &its.name,
                Decl::Function(its) => &its.name.last().ident,
                Decl::Struct(its) => &its.name,
                Decl::Alias(its) => &its.name,
                other => panic!("unexpected in a library: {other:?}"),
            };
            let is_own = name.name.starts_with("__") && !name.name.starts_with("__metal_");
            let is_hidden = is_own || name.name.starts_with("operator");
            names.extend((!is_hidden).then(|| name.name.to_string()));
        }
    }

    #[test]
    fn every_name_of_the_library_brings_in_its_part() {
        let options = Options::new(Language::Metal);
        for part in &LIBRARY_PARTS {
            let alone = parse(&part.input(), &options);
            let mut names = Vec::new();
            public_names(&alone.unit.declarations, &mut names);
            assert!(!alone.has_errors() && !names.is_empty(), "{}", part.name);
            for name in names {
                assert!(part.may_declare(&name), "{name}");
            }
        }
    }
}
