//! A run that a signal ends.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use super::{Folder, SQUARE};

#[test]
fn an_interrupted_run_leaves_no_trace() {
    let folder = Folder::with(&[("square.compute", SQUARE), ("out.csv", "earlier\n")]);
    let path = folder.0.path();
    let file_count = || path.read_dir().unwrap().count();
    // Nobody reads the pipe, so the command stops there, with its first output under a temporary name.
    assert!(
        Command::new("mkfifo")
            .arg(path.join("pipe.csv"))
            .status()
            .unwrap()
            .success()
    );
    let line = "run square.compute --device cpu --new Data=4 --out Data=out.csv --out Data=pipe.csv";
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpweft"));
    let mut child = command.args(line.split(' ')).current_dir(path).spawn().unwrap();
    let is_staged = || {
        let mut files = path.read_dir().unwrap().map(|entry| entry.unwrap());
        files.any(|file| {
            file.file_name().to_string_lossy().starts_with('.') && file.metadata().unwrap().len() > 0
        })
    };
    while !is_staged() {
        assert!(child.try_wait().unwrap().is_none(), "the command ended by itself");
        std::thread::sleep(Duration::from_millis(10));
    }
    // Not SIGINT, which a shell has its background jobs ignore.
    let kill = format!("kill -TERM {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!((file_count(), folder.read("out.csv").as_str()), (3, "earlier\n"));
}
