//! Runs a test on every device that is present.
//!
//! `WARPWEFT_TEST_DEVICES=cpu,cuda` names the devices instead, and each must then be present. With `CI=true`
//! so must `vulkan` and a compiled `cpu`, if they are built in. What is skipped is said once, on standard error.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use warpweft::{Device, DeviceKind, Error, Result, Shader, ShaderKernel};

/// One of each stays open, so that drivers are not started again for every test.
static PRESENT: LazyLock<Result<Vec<Device>>> = LazyLock::new(open_all);

fn open_all() -> Result<Vec<Device>> {
    if let Ok(names) = std::env::var("WARPWEFT_TEST_DEVICES") {
        return names.split(',').map(Device::open).collect();
    }
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    let (mut devices, mut report) = (Vec::new(), String::new());
    for &kind in DeviceKind::ALL.iter().rev() {
        let is_required = is_ci && kind == DeviceKind::Vulkan && cfg!(feature = "wgpu");
        match Device::open(kind.name()) {
            Ok(device) if is_ci && cfg!(feature = "cpu") && device.info().name.starts_with("interpreter") => {
                return Err(Error::NoDevice(
                    "this processor has no compiled target to test".into(),
                ));
            }
            Ok(device) => {
                report += &format!("testing on {device}\n");
                devices.push(device);
            }
            Err(Error::NoDevice(reason)) if !is_required => report += &format!("skipping {kind}: {reason}\n"),
            Err(error) => return Err(error),
        }
    }
    // The test runner captures `eprint!`, but not this.
    std::io::stderr()
        .write_all(report.as_bytes())
        .expect("standard error is open");
    Ok(devices)
}

/// Runs `test` on every device, `checked` first. Each is opened anew, so tests cannot disturb one another.
#[track_caller]
pub fn each_device(mut test: impl FnMut(&Device) -> Result<()>) {
    for present in PRESENT.as_ref().expect("a device that the tests need is missing") {
        println!("on {present}");
        let outcome = Device::open(&present.info().id()).and_then(|device| {
            test(&device)?;
            device.wait()
        });
        if let Err(error) = outcome {
            panic!("on {present}: {error}");
        }
    }
}

/// Runs the test of this name again in a new process, and gives what it printed. In that process, gives none.
#[track_caller]
pub fn in_a_process_of_its_own(test: &str) -> Option<String> {
    const ALONE: &str = "WARPWEFT_TEST_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", test, "--nocapture"])
        .env(ALONE, "1")
        .output()
        .unwrap();
    let [report, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(report.contains("1 passed"), "{report}{errors}");
    Some(report)
}

/// The first kernel of a shader, whose language is that of the extension of `name`.
pub fn kernel_of(name: &str, source: &str) -> Result<ShaderKernel> {
    Shader::from_source(name, source)?.kernel_at(0)
}

/// Asserts that a call failed, with each of `words` in its message.
#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, words: &[&str]) {
    let Err(error) = outcome else {
        panic!("expected an error with {words:?}")
    };
    let message = error.to_string();
    for word in words {
        assert!(message.contains(word), "expected `{word}` in: {message}");
    }
}
