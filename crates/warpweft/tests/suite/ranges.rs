//! Ranges of a buffer as buffers of their own.

use warpweft::prelude::*;
use warpweft::{DeviceKind, Error, FindingKind};

use crate::harness::{assert_fails, each_device, kernel_of};

#[kernel]
fn add_length(id: usize, values: &mut [u32]) {
    values[id] += 1000 * values.len() as u32;
}

fn numbers(count: u32) -> Vec<u32> {
    (0..count).collect()
}

#[test]
fn the_host_and_rust_kernels_see_only_the_range() {
    each_device(|device| {
        let whole = device.buffer(&numbers(12))?;
        let part = whole.slice(1..9)?.slice(2..)?;
        assert_eq!((part.len(), part.size_in_bytes()), (6, 24));
        add_length::launch(device, 2, &part)?;
        part.write_at(2, &[70])?;
        part.fill_range(3..4, 80)?;
        part.slice(4..)?.copy_from(&whole.slice(6..8)?)?;
        assert_eq!(whole.to_vec()?, [0, 1, 2, 6003, 6004, 70, 80, 80, 7, 9, 10, 11]);
        assert_eq!(part.read_async(1..3)?.wait()?, [6004, 70]);
        assert_eq!(part.cast::<[u32; 2]>()?.read(1..2)?, [[70, 80]]);
        assert!(whole.slice(12..)?.to_vec()?.is_empty());
        assert_fails(part.slice(2..7), &["2..7", "6 elements"]);
        Ok(())
    });
}

#[test]
fn what_lies_outside_the_range_is_out_of_bounds() {
    let source = "
        #pragma kernel K
        RWStructuredBuffer<uint> Part;
        [numthreads(1, 1, 1)] void K() { Part[0] = Part[-1] + Part[2] + 50; Part[2] = 99; Part[-1] = 99; }";
    each_device(|device| {
        let whole = device.buffer(&[1_u32, 2, 3, 4])?;
        let kernel = kernel_of("k.compute", source)?;
        match kernel
            .set_buffer("Part", &whole.slice(1..3)?)?
            .dispatch(device, 1)
        {
            Err(Error::Findings(found)) => {
                assert!(found.iter().all(|it| it.message.contains("has 2 elements")))
            }
            other => other?,
        }
        assert_eq!(whole.to_vec()?, [1, 50, 3, 4]);
        Ok(())
    });
}

/// Each of these is a kind of access that a device makes wider than it is written.
#[test]
fn wide_accesses_work_from_any_start() {
    let source = "
        #include <metal_stdlib>
        using namespace metal;
        struct Record { uint a, b, c, d, e, f; };
        kernel void k(device const uint4* vectors, device const uint* words, device uint* quads,
                      device Record* records, device atomic_uint* counts, uint id [[thread_position_in_grid]]) {
            uint4 v = vectors[id];
            quads[4 * id] = words[4 * id + 3];
            quads[4 * id + 1] = words[4 * id + 2];
            quads[4 * id + 2] = words[4 * id + 1];
            quads[4 * id + 3] = words[4 * id];
            records[id] = Record { v.x, v.y, v.z, v.w, id, 7 };
            atomic_fetch_add_explicit(&counts[id % 2], 1, memory_order_relaxed);
        }";
    const THREADS: usize = 70;
    each_device(|device| {
        let kernel = kernel_of("k.metal", source)?;
        for start in [0, 1, 2, 4] {
            let input = device.buffer(&numbers(400))?.slice(start..start + 4 * THREADS)?;
            let output = device.buffer_zeroed::<u32>(start + 10 * THREADS + 3)?;
            let (records, counts) = (start + 4 * THREADS, start + 10 * THREADS);
            kernel
                .set_buffer("vectors", &input)?
                .set_buffer("words", &input)?;
            kernel.set_buffer("quads", &output.slice(start..records)?)?;
            kernel.set_buffer("records", &output.slice(records..counts)?)?;
            kernel.set_buffer("counts", &output.slice(counts..counts + 2)?)?;
            kernel.dispatch(device, THREADS)?;

            let firsts = (0..THREADS as u32).map(|id| (id, start as u32 + 4 * id));
            let mut expected = vec![0; start];
            expected.extend(firsts.clone().flat_map(|(_, n)| [n + 3, n + 2, n + 1, n]));
            expected.extend(firsts.flat_map(|(id, n)| [n, n + 1, n + 2, n + 3, id, 7]));
            expected.extend([35, 35, 0]);
            assert_eq!(output.to_vec()?, expected, "from {start}");
        }
        Ok(())
    });
}

#[test]
fn a_thread_sees_its_own_writes_through_a_range_that_overlaps() {
    let source = "
        kernel void k(device const uint* before, device uint* after, device uint* last) {
            for (uint i = 0; i < 6; i++) after[i] += before[i];
            last[0] += after[5];
        }";
    each_device(|device| {
        let values = device.buffer(&[9_u32, 1, 1, 1, 1, 1, 1, 1])?;
        let kernel = kernel_of("k.metal", source)?;
        kernel.set_buffer("before", &values.slice(1..7)?)?;
        kernel.set_buffer("after", &values.slice(2..)?)?;
        kernel.set_buffer("last", &values.slice(7..)?)?;
        kernel.dispatch(device, 1)?;
        assert_eq!(values.to_vec()?, [9, 1, 2, 3, 4, 5, 6, 14]);
        Ok(())
    });
}

#[test]
fn checked_finds_a_race_between_ranges_that_overlap() {
    let source = "
        kernel void k(device const uint* from, device uint* to, uint id [[thread_position_in_grid]]) {
            to[id] = from[id] + 10;
        }";
    let run = |to: usize| {
        let device = Device::open("checked")?;
        let (values, kernel) = (device.buffer(&numbers(8))?, kernel_of("k.metal", source)?);
        kernel.set_buffer("from", &values.slice(..4)?)?;
        kernel
            .set_buffer("to", &values.slice(to..)?)?
            .dispatch(&device, 4)
    };
    assert!(matches!(run(3), Err(Error::Findings(found)) if found[0].kind == FindingKind::DataRace));
    assert_eq!([run(0), run(4)], [Ok(()), Ok(())]);
}

#[test]
fn bytes_may_start_anywhere_whatever_the_kernel_takes_them_for() {
    let source = "
        kernel void k(device uchar* bytes) {
            bytes[0] += 1;
            ((device short*)bytes)[1] = ((device short*)bytes)[1] / 2;
            ((device float*)bytes)[1] *= 2;
            ((device uint2*)bytes)[1] = ((device uint2*)bytes)[1].yx;
        }";
    let encode = |byte: u8, short: i16, float: f32, pair: [u32; 2]| {
        let words = [float.to_bits(), pair[0], pair[1]].map(u32::to_le_bytes);
        [&[byte, 0], &short.to_le_bytes()[..], words.as_flattened()].concat()
    };
    each_device(|device| {
        let kernel = kernel_of("k.metal", source)?;
        for start in 0..4 {
            let framed = |middle: Vec<u8>| [vec![0xee; start], middle, vec![0xee; 3]].concat();
            let bytes = device.buffer(&framed(encode(4, -600, 1.25, [0x0102_0304, 0xa0b0_c0d0])))?;
            kernel.set_buffer("bytes", &bytes.slice(start..start + 16)?)?;
            kernel.dispatch(device, 1)?;
            let expected = framed(encode(5, -300, 2.5, [0xa0b0_c0d0, 0x0102_0304]));
            assert_eq!(bytes.to_vec()?, expected, "from {start}");
        }
        Ok(())
    });
}

#[test]
fn an_atomic_needs_an_aligned_start() {
    let source = "
        #include <metal_stdlib>
        using namespace metal;
        kernel void k(device atomic_uint* n) { atomic_fetch_add_explicit(n, 1, memory_order_relaxed); }";
    each_device(|device| {
        let (bytes, kernel) = (device.buffer_zeroed::<u8>(6)?, kernel_of("k.metal", source)?);
        let outcome = kernel.set_buffer("n", &bytes.slice(2..)?)?.dispatch(device, 1);
        if device.info().kind != DeviceKind::Checked && device.info().name != "interpreter" {
            assert_fails(outcome, &["`n`", "multiple of 4"]);
        }
        Ok(())
    });
}

#[test]
fn a_range_serves_as_group_counts_as_a_texture_and_in_a_recording() {
    let source = "
        #pragma kernel K
        RWTexture2D<uint> Picture;
        [numthreads(1, 1, 1)] void K(uint2 id : SV_DispatchThreadID) { Picture[id] += 10 + id.y; }";
    each_device(|device| {
        let values = device.buffer(&[9_u32, 1, 2, 1, 0, 0, 0, 0, 0])?;
        let picture = values
            .slice(5..)?
            .as_texture(TextureShape::d2(2, 2), Format::R32Uint)?;
        let kernel = kernel_of("k.compute", source)?;
        kernel.set_texture("Picture", &picture)?;
        let grid = Grid::indirect(&values.slice(1..4)?, 0);
        let recording = device.record(|| kernel.dispatch(device, grid))?;
        recording.replay().and(recording.replay())?;
        assert_eq!(values.to_vec()?, [9, 1, 2, 1, 0, 20, 0, 22, 0]);
        assert_eq!(
            picture.to_vec::<u32>()?,
            picture.as_buffer().cast::<u32>()?.to_vec()?
        );
        assert_fails(
            values.as_texture(picture.shape(), Format::R32Uint),
            &["16 bytes", "36"],
        );
        Ok(())
    });
}

#[test]
fn metal_pointers_into_ranges_of_one_buffer_are_compared_and_subtracted() {
    let source = "
        kernel void k(device const int* begin, device const int* end, device int* out) {
            out[0] = end - begin;
            out[1] = (ulong)end - (ulong)begin;
            out[2] = (begin < end) + 2 * (begin + 3 == end) + 4 * (begin != nullptr) + 8 * (out == end);
            out[3] = 0;
            for (device const int* at = begin; at < end; ++at) out[3] += *at;
        }";
    each_device(|device| {
        let (values, out) = (device.buffer(&[1, 2, 4, 8, 16, 32])?, device.buffer(&[0; 4])?);
        let kernel = kernel_of("k.metal", source)?;
        for (begin, end, expected) in [
            (1..6, 4..6, [3, 12, 7, 14]),
            (0..6, 6..6, [6, 24, 5, 63]),
            (5..6, 0..2, [-5, -20, 4, 0]),
            (2..4, 2..4, [0, 0, 4, 0]),
        ] {
            kernel.set_buffer("begin", &values.slice(begin)?)?;
            kernel.set_buffer("end", &values.slice(end)?)?;
            kernel.set_buffer("out", &out)?.dispatch(device, 1)?;
            assert_eq!(out.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_metal_kernel_that_rebuilds_pointers_is_refused_ranges_of_one_buffer() {
    let source =
        "kernel void k(device uint* a, device uint* b) { *(device uint*)(((ulong)a + 4) & ~3ul) = *b; }";
    each_device(|device| {
        let (values, kernel) = (device.buffer(&numbers(4))?, kernel_of("k.metal", source)?);
        kernel
            .set_buffer("a", &values.slice(1..)?)?
            .set_buffer("b", &values)?;
        assert_fails(kernel.dispatch(device, 1), &["`a` and `b`", "integers and back"]);
        kernel
            .set_buffer("b", &device.buffer(&[9u32])?)?
            .dispatch(device, 1)?;
        assert_eq!(values.to_vec()?, [0, 1, 9, 3]);
        Ok(())
    });
}

#[test]
fn metal_pointers_are_equal_if_their_ranges_start_together() {
    let source = "kernel void k(device uint* a, device const uint* b) { a[3] = (a == b) + 10 * b[0]; }";
    each_device(|device| {
        let (values, kernel) = (device.buffer(&numbers(5))?, kernel_of("k.metal", source)?);
        kernel.set_buffer("a", &values.slice(1..)?)?;
        for (other, expected) in [(1..2, 11), (2..4, 20)] {
            kernel
                .set_buffer("b", &values.slice(other)?)?
                .dispatch(device, 1)?;
            assert_eq!(values.read(4..)?, [expected]);
        }
        kernel.unset_resources();
        assert_fails(kernel.dispatch(device, 1), &["`a`, `b`"]);
        Ok(())
    });
}
