//! Copies, fills and clocks. These need a GPU, and pass at once without one.

use warpweft_backend::{Command, Error, Transfer};

use crate::harness::{download, gpu, noise, replay, upload};

#[test]
fn large_copies_keep_every_byte_in_place() {
    let Some(gpu) = gpu() else { return };
    let bytes: Vec<_> = noise(5_000_001)
        .into_iter()
        .flat_map(u64::to_le_bytes)
        .skip(3)
        .collect();
    let memory = upload(gpu, &bytes);
    let snapshot = gpu.start_read(&memory, 1..memory.size()).unwrap();
    assert!(download(gpu, &memory) == bytes);

    let mut pinned = gpu.allocate_pinned(bytes.len()).unwrap().unwrap();
    pinned.fill(7);
    gpu.write(&memory, 0, &pinned).unwrap();
    pinned.fill(0);
    gpu.read(&memory, 0, &mut pinned).unwrap();
    assert!(pinned.iter().all(|&byte| byte == 7));
    assert!(snapshot.wait().unwrap() == bytes[1..]);
}

#[test]
fn any_pattern_fills_any_range() {
    let Some(gpu) = gpu() else { return };
    let patterns: [&[u8]; 5] = [&[9; 4], &[1, 2], &[1, 2, 3], &[1, 2, 3, 4], b"twelve bytes"];
    for (pattern, start) in patterns
        .into_iter()
        .flat_map(|pattern| [(pattern, 8), (pattern, 5)])
    {
        let memory = &gpu.allocate(1300).unwrap();
        let commands = [Command::Transfer(&Transfer::fill(
            memory,
            start..start + 1200,
            pattern,
        ))];
        replay(gpu, &commands);
        let mut expected = vec![0; 1300];
        expected[start as usize..][..1200].copy_from_slice(&pattern.repeat(1200 / pattern.len()));
        assert_eq!(download(gpu, memory), expected);
    }
}

#[test]
fn the_device_outlives_a_failed_allocation() {
    let Some(gpu) = gpu() else { return };
    let size = gpu.info().limits.binding_size + 1;
    assert_eq!(gpu.allocate(size).err(), Some(Error::OutOfMemory { size }));
    assert_eq!(download(gpu, &upload(gpu, &[])), []);
    let before = gpu.timestamp().unwrap();
    assert_eq!(download(gpu, &gpu.allocate(3).unwrap()), [0; 3]);
    let after = gpu.timestamp().unwrap();
    assert!(before.wait().unwrap() < after.wait().unwrap());
    replay(gpu, &[]);
}
