//! The `warpweft` command. It uses nothing but the public API of the `warpweft` crate.

mod check;
mod commands;
mod data;
mod device;
mod job;
mod printing;
mod project;
mod report;
mod source;
mod test;
#[cfg(feature = "viewer")]
mod view;

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use warpweft::printable;

/// Run Unity .compute, HLSL and Metal kernels on any GPU or the CPU
#[derive(Debug, Parser)]
#[command(
    name = "warpweft",
    version,
    after_help = "Exit status: 0 on success, 1 for a fault in a kernel, its data or the device, 2 for bad usage."
)]
enum Command {
    /// Run a kernel, or a job of several, over data files
    Run(Box<commands::run::Run>),
    /// Show a kernel's or job's texture in a window that reloads on save, or record it
    #[cfg(feature = "viewer")]
    View(Box<view::View>),
    /// Compile kernels and jobs, or a whole project's, and report their errors, with no device
    Check(check::Check),
    /// Run the jobs that have expected results, and compare
    Test(Box<test::Test>),
    /// List a file's kernels and their parameters
    List(commands::list::List),
    /// Write the code that a kernel compiles to
    Emit(commands::emit::Emit),
    /// Draw a picture from the gallery of examples
    Demo(commands::demo::Demo),
    /// List the devices that kernels can run on
    Devices(commands::devices::Devices),
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

impl Command {
    fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(run) => run.execute()?,
            #[cfg(feature = "viewer")]
            Self::View(view) => view.execute()?,
            Self::Check(check) => return check.execute(),
            Self::Test(test) => return test.execute(),
            Self::List(list) => return list.execute(),
            Self::Emit(emit) => emit.execute()?,
            Self::Demo(demo) => demo.execute()?,
            Self::Devices(devices) => devices.execute()?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "warpweft", &mut script);
                commands::print(String::from_utf8_lossy(&script).trim_end())?;
            }
        }
        printing::outcome().map(|()| ExitCode::SUCCESS)
    }
}

/// Prints the help or the fault that parsing the arguments ended with.
fn explain_usage(usage: &clap::Error) -> Result<ExitCode> {
    let is_plain = |argument: OsString| matches!(printable(&argument.to_string_lossy()), Cow::Borrowed(_));
    if !usage.use_stderr() && !io::stdout().is_terminal() {
        commands::print(usage.to_string().trim_end())?;
    } else if std::env::args_os().all(is_plain) {
        usage.exit();
    } else {
        // The parser would quote the argument as it is.
        report::say(usage.to_string().trim_end());
    }
    Ok(ExitCode::from(if usage.use_stderr() { 2 } else { 0 }))
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(command) => command.execute(),
        Err(usage) => explain_usage(&usage),
    };
    outcome.unwrap_or_else(|error| report::fail(&error))
}
