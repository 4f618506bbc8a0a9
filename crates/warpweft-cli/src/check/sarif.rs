//! Problems as a SARIF 2.1.0 log, which code scanning services show beside the source.

use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use warpweft::printable;

use super::problem::Problem;
use crate::source::has_extension;

/// All but the characters that RFC 3986 leaves unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

const RULES: [(&str, &str); 3] = [
    ("shader-error", "A kernel does not compile"),
    ("shader-warning", "A kernel may not do what it seems to"),
    ("job", "A job has a fault"),
];

/// Each problem comes with the file that was being checked.
pub fn log(problems: &[(PathBuf, Problem)]) -> Value {
    let rules = RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "warpweft", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": problems.iter().map(|(file, problem)| result(file, problem)).collect::<Value>(),
        }],
    })
}

fn result(checked: &Path, problem: &Problem) -> Value {
    // A stand-in for one of Unity's or Metal's headers is no file.
    let position = problem
        .position
        .as_ref()
        .filter(|position| position.path.is_file());
    let (path, line, column) = position.map_or((checked, 1, 1), |it| (&it.path, it.line, it.column));
    let (rule, _) = RULES[if has_extension(path, "toml") {
        2
    } else {
        usize::from(!problem.is_error)
    }];
    let condition = problem
        .condition()
        .map(|it| format!(" ({it})"))
        .unwrap_or_default();
    json!({
        "ruleId": rule,
        "level": problem.severity(),
        "message": {"text": literal(&format!("{}{condition}", problem.message))},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(path)},
            "region": {"startLine": line, "startColumn": column},
        }}],
    })
}

/// In a message, braces would mark a placeholder, and `[text](target)` a link.
fn literal(text: &str) -> String {
    let text = printable(text).replace('{', "{{").replace('}', "}}");
    match text.contains("](") {
        true => text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]"),
        false => text,
    }
}

/// Relative to the current folder if the file is in it, since that is where the repository's root is.
fn uri(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let current = Path::new(".").canonicalize().unwrap_or_default();
    let path = whole.strip_prefix(current).unwrap_or(&whole);
    let parts = path.components().filter_map(|part| match part {
        Component::RootDir => None,
        Component::Prefix(drive) => Some(
            drive
                .as_os_str()
                .to_string_lossy()
                .trim_start_matches(r"\\?\")
                .to_owned(),
        ),
        _ => Some(percent_encode(part.as_os_str().as_encoded_bytes(), RESERVED).to_string()),
    });
    let scheme = if path.is_absolute() { "file:///" } else { "" };
    format!("{scheme}{}", parts.collect::<Vec<_>>().join("/"))
}
