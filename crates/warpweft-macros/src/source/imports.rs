//! What the crate's `use` declarations say of a name. Their scopes are not followed.

use std::sync::LazyLock;

use super::{FILES, File, code_of};

/// One leaf of a `use`.
struct Import {
    path: Vec<String>,
    /// The name that it gives, or `*`.
    name: String,
}

static IMPORTS: LazyLock<Vec<Import>> =
    LazyLock::new(|| FILES.iter().flat_map(|file| imports_in(&file.text)).collect());

impl Import {
    fn original(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The module or enum that it takes the name from.
    fn owner(&self) -> &str {
        self.path.iter().rev().nth(1).map_or("", String::as_str)
    }

    fn is_from_own_module(&self) -> bool {
        is_own_module(self.owner())
    }
}

/// Whether `name` is the crate, or may be one of its modules.
fn is_own_module(name: &str) -> bool {
    let (inline, outside) = (format!("mod {name} {{"), format!("mod {name};"));
    let declares = |file: &File| file.text.contains(&inline) || file.text.contains(&outside);
    matches!(name, "crate" | "$crate" | "self" | "super") || FILES.iter().any(declares)
}

/// Whether the current file has a `use` of `name` that `is_suspect`, or one that may pass such a `use` on.
fn is_imported_here(name: &str, is_suspect: impl Fn(&Import) -> bool) -> bool {
    let named = |import: &&Import| import.name == name;
    let anywhere = IMPORTS.iter().filter(named).any(&is_suspect);
    let file = File::current().filter(|file| anywhere || !file.is_among(&FILES));
    let here = file.map_or_else(Vec::new, |file| imports_in(&file.text));
    let mut here = here.iter().filter(named);
    here.any(|import| is_suspect(import) || (anywhere && import.is_from_own_module()))
}

fn imports_in(text: &str) -> Vec<Import> {
    let code = Vec::from_iter(text.lines().map(code_of)).join(" ");
    let code = ["{", "}", ",", "*", "::", "]", ")"]
        .iter()
        .fold(code, |code, mark| code.replace(mark, &format!(" {mark} ")));
    let mut imports = Vec::new();
    for statement in code.split(';') {
        let mut words = statement
            .split_whitespace()
            .skip_while(|word| *word != "use")
            .skip(1)
            .chain([","]);
        // The lengths of the path at each open brace.
        let (mut path, mut prefixes, mut rename) = (Vec::<String>::new(), Vec::new(), None);
        while let Some(word) = words.next() {
            match word {
                "::" => {}
                "as" => rename = words.next(),
                "{" => prefixes.push(path.len()),
                "," | "}" => {
                    if let Some(last) = path[prefixes.last().copied().unwrap_or(0)..].last() {
                        let name = rename.take().unwrap_or(last).to_owned();
                        imports.push(Import {
                            path: path.clone(),
                            name,
                        });
                    }
                    if word == "}" {
                        prefixes.pop();
                    }
                    path.truncate(prefixes.last().copied().unwrap_or(0));
                }
                _ => path.push(word.trim_start_matches("r#").to_owned()),
            }
        }
    }
    imports
}

/// Whether the crate may have an item or an import called `name`.
pub fn may_define(name: &str) -> bool {
    let here = File::current().filter(|file| !file.is_among(&FILES));
    let texts = Vec::from_iter(FILES.iter().chain(&here).map(|file| &file.text));
    let declarations = [format!("const {name}:"), format!("struct {name};")];
    let is_declared = texts
        .iter()
        .any(|text| declarations.iter().any(|each| text.contains(each)));
    let may_have_variant = |owner: &str| {
        let header = format!("enum {owner} {{");
        let mut bodies = texts
            .iter()
            .flat_map(|text| text.split(&header).skip(1))
            .peekable();
        let has_name = |body: &str| {
            let mut words = body
                .split(';')
                .next()
                .unwrap_or(body)
                .split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| word == name)
        };
        bodies.peek().is_none() || bodies.any(has_name)
    };
    let own_imports = here.as_ref().map_or_else(Vec::new, |file| imports_in(&file.text));
    let gives = |import: &Import| {
        let is_enum_glob = import.name == "*" && import.owner().starts_with(char::is_uppercase);
        import.name == name || (is_enum_glob && may_have_variant(import.owner()))
    };
    is_declared || IMPORTS.iter().chain(&own_imports).any(gives)
}

/// Whether `name` is sure to name no function: the crate defines none, and imports none from anywhere.
pub fn is_misspelt(name: &str) -> bool {
    let may_define = |file: &File| file.has_function(name) || file.has_function("");
    let may_give = |import: &Import| {
        let has_no_others = matches!(import.path[0].as_str(), "warpweft" | "std" | "core")
            && matches!(import.owner(), "prelude" | "consts");
        import.name == name || (import.name == "*" && !has_no_others && !import.is_from_own_module())
    };
    !FILES.iter().any(may_define)
        && !IMPORTS.iter().any(may_give)
        && !FILES.iter().any(|file| file.text.contains("include!"))
        && File::current().is_some_and(|file| file.is_among(&FILES))
}

/// What some `use` in the crate imports `as name`.
pub fn original_of(name: &str) -> Option<&'static str> {
    let rename = IMPORTS
        .iter()
        .find(|import| import.name == name && import.original() != name);
    rename.map(Import::original)
}

/// The enums of which `name`, without its type, can only be the variant of that name. `None` stands for all.
///
/// Another crate's module can give any value any name, so only `use Type::..` vouches for a variant.
pub fn enums_of(module: Option<&str>, name: &str) -> Option<Vec<&'static str>> {
    let is_enum = |import: &&Import| import.owner().starts_with(char::is_uppercase);
    let is_from_macro = |import: &Import| {
        import
            .path
            .iter()
            .any(|word| word.starts_with('$') && word != "$crate")
    };
    let is_foreign = |import: &Import| !is_enum(&import) && !import.is_from_own_module();
    // A documentation test's imports are not among the crate's.
    if !File::current().is_some_and(|file| file.is_among(&FILES)) {
        return None;
    }
    if module.is_some_and(|module| !is_own_module(module)) || is_imported_here(name, is_foreign) {
        return Some(Vec::new());
    }
    let may_give =
        |import: &&Import| import.name == name || import.name == "*" || import.name.starts_with('$');
    let givers = IMPORTS.iter().filter(may_give);
    if matches!(name, "Some" | "None" | "Ok" | "Err") || givers.clone().any(is_from_macro) {
        return None;
    }
    let owners = givers.filter(is_enum).map(Import::owner);
    Some(
        owners
            .flat_map(|owner| [Some(owner), original_of(owner)])
            .flatten()
            .collect(),
    )
}

/// Whether the current file may import another derive under the name of a standard one.
///
/// Only a `use` of that very name can: rustc finds a macro from a glob ambiguous.
pub(super) fn hides_standard_derive(name: &str) -> bool {
    let is_standard = |import: &Import| {
        let is_from_std = matches!(
            import.path[0].as_str(),
            "std" | "core" | "alloc" | "fmt" | "clone" | "cmp"
        );
        import.original() == name && is_from_std
    };
    let is_passed_on = |import: &Import| import.original() == name && import.is_from_own_module();
    is_imported_here(name, |import| !is_standard(import) && !is_passed_on(import))
}
