//! A trace of one thread, and Metal's logs.

use std::sync::{Arc, Mutex};

use warpweft::prelude::*;
use warpweft::{CheckOptions, Result};

use super::shaders::{metal, unity};
use crate::harness::each_device;

fn printed(device: &Device, work: impl FnOnce()) -> String {
    let text = Arc::new(Mutex::new(String::new()));
    let sink = text.clone();
    device.on_print(move |more| sink.lock().unwrap().push_str(more));
    work();
    std::mem::take(&mut text.lock().unwrap())
}

fn tracing(thread: u32) -> Device {
    Device::checked(CheckOptions::new().trace([thread, 0, 0]))
}

#[test]
fn a_trace_shows_the_lines_of_one_thread_with_their_values() {
    let source = unity(
        "uint2 pair = uint2(local, flags[id - 1]);
        uint sum;
        if (local == 0)
            sum = 100;
        else
            sum = 1;
        for (uint i = 0; i < 2; i++)
            sum += pair.x;
        data[id] = sum;",
    );
    let (source, device) = (source.groups(2), tracing(69));
    let text = printed(&device, || assert_eq!(source.run_on(&device), source.run()));
    let (heading, lines) = text.split_once('\n').unwrap();
    let body: Vec<_> = lines
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.contains(":5:"))
        .collect();
    let expected = [
        "test.compute:5: uint2 pair = uint2(local, flags[id - 1]);  => flags[68] is 0, pair = (5, 0)",
        "test.compute:6: uint sum;  => sum is unset",
        "test.compute:7: if (local == 0)",
        "test.compute:10: sum = 1;  => sum = 1",
        "test.compute:11: for (uint i = 0; i < 2; i++)  => i = 0",
        "test.compute:12: sum += pair.x;  => sum = 6",
        "test.compute:11: for (uint i = 0; i < 2; i++)  => i = 1",
        "test.compute:12: sum += pair.x;  => sum = 11",
        "test.compute:11: for (uint i = 0; i < 2; i++)  => i = 2",
        "test.compute:13: data[id] = sum;  => data[69] = 11",
    ];
    assert_eq!(
        (heading, &body[..]),
        ("thread (69, 0, 0) of `Main`:", &expected[..])
    );

    let device = tracing(0);
    let text = printed(&device, || drop(source.run_on(&device)));
    assert!(
        text.contains("out of bounds in flags, pair = (0, undefined)"),
        "{text}"
    );
    let device = tracing(128);
    let text = printed(&device, || drop(source.run_on(&device)));
    assert_eq!(
        text,
        "`Main` has 128 x 1 x 1 threads, and (128, 0, 0) is not among them\n"
    );
}

#[test]
fn a_rust_kernel_can_be_traced() -> Result<()> {
    #[kernel]
    fn square(id: usize, values: &mut [f32]) {
        let old = values[id];
        values[id] = old * old;
    }
    let device = tracing(1);
    let values = device.buffer(&[2.0, 3.0])?;
    let text = printed(&device, || square::launch(&device, 2, &values).unwrap());
    assert!(
        text.contains("values[1] is 3.0, old = 3.0\n") && text.ends_with("values[1] = 9.0\n"),
        "{text}"
    );
    Ok(())
}

#[test]
fn os_log_prints_a_line_for_each_message() {
    let source = metal(
        r#"#include <metal_logging>
        constant os_log logger("com.example", "tests"); ---
        if (id == 3) {
            os_log_default.log_info("thread %u: %.1v2hlf", id, float2(0.5, id));
            logger.log_fault("%d%%\n", -1);
            metal::os_log("a", "b").log("done");
        }"#,
    );
    each_device(|device| {
        let text = printed(device, || drop(source.run_on(device)));
        assert_eq!(text, "thread 3: 0.5, 3.0\n-1%\ndone\n");
        Ok(())
    });
}
