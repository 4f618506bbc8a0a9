//! `warpweft view` in a window, on an X server of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::Folder;

const PATIENCE: Duration = Duration::from_secs(60);

const FLAT: &str = "#pragma kernel Draw
#include \"colour.hlsl\"
RWTexture2D<float4> Result;
[numthreads(8, 8, 1)]
void Draw(uint2 id : SV_DispatchThreadID) { Result[id] = float4(COLOUR, 1); }
";

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// The server and the name of its display, if the tools are installed.
fn start_server() -> Option<(Running, String)> {
    Command::new("xdotool").arg("version").output().ok()?;
    let mut server = Command::new("Xvfb");
    server.args([
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "320x240x24",
    ]);
    let mut server = Running(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?);
    let number = BufReader::new(server.0.stdout.take()?).lines().next()?.ok()?;
    Some((server, format!(":{number}")))
}

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn hear(lines: &Receiver<String>, expected: &str) {
    while !lines.recv_timeout(PATIENCE).expect(expected).contains(expected) {}
}

#[test]
fn a_window_follows_its_size_and_its_files_and_survives_a_bad_edit() {
    let Some((_server, display)) = start_server() else {
        assert!(
            !std::env::var("CI").is_ok_and(|value| value == "true"),
            "Xvfb or xdotool is missing"
        );
        return writeln!(
            std::io::stderr(),
            "skipping the window test: it needs Xvfb and xdotool"
        )
        .unwrap();
    };
    let folder = Folder::with(&[("flat.compute", FLAT), ("colour.hlsl", "#define COLOUR 1, 0, 0")]);
    let mut viewer = Command::new(env!("CARGO_BIN_EXE_warpweft"));
    viewer.args([
        "view",
        "flat.compute",
        "--size",
        "64x48",
        "--fps",
        "20",
        "--device",
        "cpu",
    ]);
    viewer
        .current_dir(folder.0.path())
        .env("DISPLAY", &display)
        .env_remove("WAYLAND_DISPLAY");
    let mut viewer = Running(viewer.stderr(Stdio::piped()).spawn().unwrap());
    let (said, (sender, lines)) = (BufReader::new(viewer.0.stderr.take().unwrap()), channel());
    std::thread::spawn(move || {
        said.lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });

    let xdotool = |arguments: &[&str]| {
        let output = Command::new("xdotool")
            .args(arguments)
            .env("DISPLAY", &display)
            .output()
            .unwrap();
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let titled = |title| eventually(title, || xdotool(&["search", "--name", title]));
    let screenshot = |name: &str| {
        xdotool(&["key", "s"]);
        let picture = eventually(name, || image::open(folder.0.path().join(name)).ok()).into_rgb8();
        (picture.dimensions(), picture[(9, 9)].0)
    };
    let save = |text| std::fs::write(folder.0.path().join("colour.hlsl"), text).unwrap();

    let window = titled("flat.compute - 64x48 on cpu.* ms");
    xdotool(&["windowfocus", "--sync", &window]);
    assert_eq!(screenshot("screenshot-1.png"), ((64, 48), [255, 0, 0]));

    save("#define COLOUR 0, 0, bleu");
    hear(&lines, "bleu");
    xdotool(&["windowsize", &window, "100", "30"]);
    titled("100x30");
    assert_eq!(screenshot("screenshot-2.png"), ((100, 30), [255, 0, 0]));

    xdotool(&["key", "space"]);
    titled("paused");
    save("#define COLOUR 0, 0, 1.0");
    hear(&lines, "reloaded");
    assert_eq!(screenshot("screenshot-3.png"), ((100, 30), [0, 0, 255]));

    xdotool(&["key", "Escape"]);
    assert!(eventually("the window to close", || viewer.0.try_wait().unwrap()).success());

    let volume = "RWTexture3D<float> Fog;
        [numthreads(1, 1, 1)] void Main(uint3 id : SV_DispatchThreadID) { Fog[id] = id.z / 255.0; }";
    folder.write("fog.compute", volume);
    let mut viewer = folder.command("view fog.compute --new Fog=10x10x5 --size 20x20 --fps 20");
    viewer.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY");
    let _viewer = Running(viewer.spawn().unwrap());
    xdotool(&["windowfocus", "--sync", &titled("slice 2 of 5")]);
    xdotool(&["key", "Up"]);
    titled("slice 3 of 5");
    assert_eq!(screenshot("screenshot-4.png"), ((10, 10), [3; 3]));
}
