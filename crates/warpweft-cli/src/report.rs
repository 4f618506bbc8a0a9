//! What the command tells its user on standard error, and its exit status.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use warpweft::printable;

/// Flags that make no sense together. It gives exit status 2, as the parser's own errors do.
#[derive(Debug)]
pub struct UsageError(pub String);

impl Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Prints a line. Unlike `eprintln!`, it survives a closed pipe, and shows escape codes as text.
pub fn say(message: impl Display) {
    writeln!(io::stderr(), "{}", printable(&message.to_string())).ok();
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// An error with all of its causes. Diagnostics and findings have their own places, and stand alone.
pub fn describe(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(diagnostics @ warpweft::Error::Compile(_)) => diagnostics.to_string(),
        Some(warpweft::Error::Findings(findings)) => findings
            .iter()
            .map(|finding| format!("error: {finding}"))
            .collect::<Vec<_>>()
            .join("\n"),
        _ => format!("error: {error:#}"),
    }
}

/// Reports the error that ends the command.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    say(describe(error));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

/// Such as `1 test` or `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
