//! A system that forbids making machine code.

use std::io;
use std::os::unix::process::CommandExt;

use super::{Folder, SQUARE};

/// As systemd's `MemoryDenyWriteExecute` does.
fn forbid_new_code() -> io::Result<()> {
    let (policy, unused) = (
        libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN),
        0 as libc::c_ulong,
    );
    // SAFETY: the call takes only numbers.
    match unsafe { libc::prctl(libc::PR_SET_MDWE, policy, unused, unused, unused) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[test]
fn cpu_falls_back_to_the_interpreter_and_says_why() {
    let folder = Folder::with(&[("square.compute", SQUARE), ("in.csv", "2\n3\n")]);
    let mut command = folder.command("run square.compute --in Data=in.csv --out Data=-");
    // SAFETY: the function makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(forbid_new_code) };
    let output = match command.output() {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            return eprintln!("skipping a test: Linux has this policy from 6.3 on");
        }
        output => output.unwrap(),
    };
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.stdout, b"4\n9\n", "{said}");
    assert!(
        said.contains("interpreter, since the system refuses memory"),
        "{said}"
    );
}
