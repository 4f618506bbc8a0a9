//! What only Windows has: drives, backslashes, devices by name and its own Ctrl-C.

use std::os::windows::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{Folder, SQUARE};

#[test]
fn paths_may_have_drives_backslashes_and_spaces() {
    let folder = Folder::with(&[
        ("Мои шейдеры/square.compute", SQUARE),
        ("my data/in.csv", "2\r\n3\r\n"),
    ]);
    // The second starts with `\\?\`.
    for root in [
        folder.0.path().to_owned(),
        folder.0.path().canonicalize().unwrap(),
    ] {
        let root = root.display();
        let mut command = folder.command("run");
        command.arg(format!(r"{root}\Мои шейдеры\square.compute"));
        command.args(["--in", &format!(r"Data={root}\my data\in.csv")]);
        command.args(["--out", &format!(r"Data={root}\my data\out.csv")]);
        Folder::finish(&mut command, "run", 0);
        assert_eq!(folder.read("my data/out.csv"), "4\n9\n");
        std::fs::remove_file(folder.path("my data/out.csv")).unwrap();
    }
}

#[test]
fn a_file_is_known_by_any_spelling() {
    let folder = Folder::with(&[("deep/square.compute", SQUARE)]);
    let line = r"emit deep/square.compute --target hlsl -o DEEP\Square.Compute";
    folder.assert_says(line, 1, "which the command reads");
}

#[test]
fn output_may_be_thrown_away() {
    let folder = Folder::with(&[("square.compute", SQUARE)]);
    folder.run("emit square.compute --target hlsl -o NUL", 0);
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_header_of_the_project_is_named_as_editors_name_it() {
    let folder = Folder::with(&[
        (
            "Assets/Shaders/a.compute",
            &format!("#include \"Assets/Common/b.hlsl\"\n{SQUARE}"),
        ),
        ("Assets/Common/b.hlsl", "#error here"),
    ]);
    let said = folder.run(r"check Assets\Shaders\a.compute", 1).stderr;
    assert!(said.contains("b.hlsl:1") && !said.contains(r"\\?\"), "{said}");
}

#[test]
fn ctrl_c_leaves_no_trace() {
    // It reaches every process of a console, so the test runs again in a console of its own.
    const ALONE: &str = "WARPWEFT_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.args(["--exact", "windows::ctrl_c_leaves_no_trace"]);
        let output = test
            .env(ALONE, "1")
            .creation_flags(CREATE_NO_WINDOW)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let heed_ctrl_c = |heeds: bool| {
        // SAFETY: with no handler, this only sets a flag of the process, which its children inherit.
        assert_ne!(unsafe { SetConsoleCtrlHandler(None, (!heeds).into()) }, 0);
    };
    let folder = Folder::with(&[("square.compute", SQUARE), ("out.csv", "earlier\n")]);
    let line = "run square.compute --new Data=100000000 --threads 0 --out Data=out.csv";
    heed_ctrl_c(true);
    let mut child = folder.command(line).spawn().unwrap();
    heed_ctrl_c(false);
    let files = || folder.0.path().read_dir().unwrap().flatten();
    while !files().any(|file| file.path().metadata().is_ok_and(|file| file.len() > 8192)) {
        assert!(child.try_wait().unwrap().is_none(), "the command ended by itself");
        std::thread::sleep(Duration::from_millis(10));
    }
    // SAFETY: the call takes only numbers.
    assert_ne!(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) }, 0);
    assert_eq!(child.wait().unwrap().code(), Some(STATUS_CONTROL_C_EXIT));
    assert_eq!(
        (files().count(), folder.read("out.csv").as_str()),
        (2, "earlier\n")
    );
}
