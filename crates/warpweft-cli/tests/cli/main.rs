//! The `warpweft` binary, run as a user runs it.

mod arrays;
mod files;
mod formats;
mod gallery;
mod gradients;
mod inspect;
#[cfg(target_os = "linux")]
mod interrupts;
mod jobs;
mod layers;
#[cfg(target_os = "linux")]
mod memory;
mod meshes;
mod pictures;
#[cfg(target_os = "linux")]
mod policy;
mod projects;
mod repeats;
mod run;
mod scripts;
mod sizes;
mod testing;
mod updates;
#[cfg(feature = "viewer")]
mod view;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;
#[cfg(windows)]
mod windows;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const SQUARE: &str = "#pragma kernel Square
RWStructuredBuffer<float> Data;
float Gain = 1;
[numthreads(4, 1, 1)]
void Square(uint id : SV_DispatchThreadID) { Data[id] = Data[id] * Data[id] * Gain; }
";

/// Text with this system's separator in its paths.
fn native(text: &str) -> String {
    text.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// A folder to run commands in.
struct Folder(TempDir);

/// What a command printed.
struct Printed {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command line whose arguments have no spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_warpweft"));
        command.args(line.split_whitespace());
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path()).env("WARPWEFT_DEVICE", "cpu");
        command
    }

    /// Runs a command line, and checks its exit status.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Printed {
        Self::finish(&mut self.command(line), line, status)
    }

    /// Runs a script in which `warpweft` is the command, and checks its exit status.
    #[cfg(unix)]
    #[track_caller]
    fn shell(&self, script: &str, status: i32) -> Printed {
        let arguments = [
            "-c",
            &script.replace("warpweft", "\"$0\""),
            env!("CARGO_BIN_EXE_warpweft"),
        ];
        Self::finish(self.program("sh").args(arguments), script, status)
    }

    #[track_caller]
    fn finish(command: &mut Command, line: &str, status: i32) -> Printed {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{line}\n{stderr}");
        Printed { stdout, stderr }
    }

    #[track_caller]
    fn assert_says(&self, line: &str, status: i32, expected: &str) {
        let said = self.run(line, status).stderr;
        assert!(said.contains(expected), "{line}\n{said}");
    }
}
