//! Buffers in memory that others own.

use std::sync::Arc;

use warpweft::DeviceKind;
use warpweft::prelude::*;

use crate::harness::{assert_fails, each_device, kernel_of};

#[kernel]
fn double(id: usize, from: &[u32], to: &mut [u32]) {
    to[id] = 2 * from[id];
}

#[test]
fn a_slice_is_lent_for_the_length_of_a_call() {
    each_device(|device| {
        let (from, mut to) = ([1, 2, 3], [0; 4]);
        let outcome = device.borrow(&from, |from| {
            assert_fails(from.fill(0), &["borrowed to be read"]);
            assert_fails(
                double::launch(device, 3, from, from),
                &["`to`", "borrowed to be read"],
            );
            device.borrow_mut(&mut to[1..], |to| {
                double::launch(device, 3, from, to).map(|()| to.clone())
            })
        });
        if device.info().kind.is_gpu() {
            assert_fails(outcome, &["host's memory"]);
            return Ok(());
        }
        let kept = outcome?;
        assert_eq!(to, [0, 2, 4, 6]);
        assert_fails(kept.to_vec(), &["given back"]);
        assert_fails(double::launch(device, 3, &kept, &kept), &["given back"]);
        assert_fails(device.borrow(&[true], |_| Ok(())), &["`bool`"]);
        Ok(())
    });
}

#[test]
fn addresses_that_overlap_are_one_memory_and_an_owner_outlives_the_work() {
    let source = "
        kernel void k(device const uint* before, device uint* after) {
            for (uint i = 0; i < 4; i++) after[i] += before[i];
        }";
    each_device(|device| {
        let values = device.buffer(&[9_u32, 1, 1, 1, 1, 1])?;
        if device.info().kind.is_gpu() && device.info().kind != DeviceKind::Cuda {
            assert_fails(values.as_ptr(), &["no address"]);
            return Ok(());
        }
        let (kernel, owner) = (kernel_of("k.metal", source)?, Arc::new(values.clone()));
        // SAFETY: the elements are those of a buffer that is its own owner, and only this device uses them.
        let before =
            unsafe { device.borrow_raw(values.slice(1..)?.as_ptr()?, 4, Some(Box::new(owner.clone()))) }?;
        kernel.set_buffer("before", &before)?;
        kernel
            .set_buffer("after", &values.slice(2..)?)?
            .dispatch(device, 1)?;
        assert_eq!(before.to_vec()?, [1, 2, 3, 4]);
        values.slice(2..)?.copy_from(&before)?;
        assert_eq!(values.to_vec()?, [9, 1, 1, 2, 3, 4]);

        drop(before);
        assert_eq!(Arc::strong_count(&owner), 2);
        kernel.unset_resources();
        device.wait()?;
        assert_eq!(Arc::strong_count(&owner), 1);
        Ok(())
    });
}

#[cfg(feature = "cuda")]
#[test]
fn work_on_a_lent_stream_is_ordered_with_the_devices_own() {
    each_device(|device| {
        let (values, stream) = (device.buffer(&[1_u32, 2, 3])?, std::ptr::null_mut());
        // SAFETY: the legacy stream is always there.
        let joined = unsafe { device.join_cuda_stream(stream) };
        if device.info().kind != DeviceKind::Cuda {
            assert_fails(joined, &["no streams"]);
            return Ok(());
        }
        joined?;
        assert_eq!(
            Device::cuda_index_of(values.as_ptr()?.cast()),
            Some(device.info().index)
        );
        // SAFETY: `values` outlives the work, and only this device uses it.
        let borrowed = unsafe { device.borrow_raw(values.as_ptr()?, 3, None) }?;
        for buffer in [&borrowed, &values, &borrowed] {
            // SAFETY: the legacy stream is always there.
            unsafe { device.on_cuda_stream(stream, || double::launch(device, 3, buffer, buffer)) }?;
        }
        assert_eq!(borrowed.to_vec()?, [8, 16, 24]);
        Ok(())
    });
}

/// Arm's pages may be this large.
#[cfg(target_os = "linux")]
const PAGE_SIZE: usize = 1 << 16;

/// A page between two that fault when they are touched.
#[cfg(target_os = "linux")]
fn guarded_page() -> &'static mut [u8] {
    unsafe extern "C" {
        fn mprotect(start: *mut u8, size: usize, protection: i32) -> i32;
    }
    let memory = vec![0u8; 4 * PAGE_SIZE].leak();
    let start = memory.as_ptr().align_offset(PAGE_SIZE);
    let (before, rest) = memory[start..].split_at_mut(PAGE_SIZE);
    let (page, after) = rest.split_at_mut(PAGE_SIZE);
    for guard in [before, after] {
        // SAFETY: the page is leaked, and never used.
        assert_eq!(unsafe { mprotect(guard.as_mut_ptr(), PAGE_SIZE, 0) }, 0);
    }
    page
}

#[cfg(target_os = "linux")]
#[test]
fn cpu_touches_no_byte_outside_a_borrowed_slice() -> warpweft::Result<()> {
    let source = "
        #include <metal_stdlib>
        using namespace metal;
        kernel void k(device const T* from, device T* to, device atomic_uint* counts, constant uint& count,
                      uint id [[thread_position_in_grid]]) {
            T sum = from[id] + from[id + 1] + from[3 * id] + from[count - 1 - id] + from[id * id % 67];
            if (id % 3 != 1) to[id] = sum;
            atomic_fetch_add_explicit(&counts[id], id, memory_order_relaxed);
        }";
    let device = Device::open("cpu")?;
    let mut pages = [(); 3].map(|()| guarded_page());
    let types = [
        ("uchar", 1),
        ("ushort", 2),
        ("packed_uchar3", 3),
        ("uint", 4),
        ("packed_ushort3", 6),
    ];
    for (ty, size) in types
        .into_iter()
        .chain([("uint2", 8), ("packed_uint3", 12), ("uint4", 16)])
    {
        let kernel = kernel_of("k.metal", &format!("#define T {ty}\n{source}"))?;
        let run = |[from, to, counts]: [&Buffer<u8>; 3], count: usize| {
            from.write(&(0..from.len()).map(|at| (at * 7 + 1) as u8).collect::<Vec<_>>())?;
            to.fill(5).and(counts.fill(0))?;
            kernel.set_buffer("from", from)?.set_buffer("to", to)?;
            kernel.set_buffer("counts", counts)?.set("count", count as u32)?;
            kernel.dispatch(&device, 80)?;
            warpweft::Result::Ok([to.to_vec()?, counts.to_vec()?])
        };
        for (count, at_end) in [0, 1, 16, 61, 64]
            .into_iter()
            .flat_map(|count| [(count, false), (count, true)])
        {
            let sizes = [count * size, count * size, count * 4];
            let [from, to, counts] = sizes.map(|size| device.buffer_zeroed(size));
            let expected = run([&from?, &to?, &counts?], count)?;

            let mut sizes = sizes.into_iter();
            let [from, to, counts] = pages.each_mut().map(|page| match sizes.next().unwrap() {
                size if at_end => &mut page[PAGE_SIZE - size..],
                size => &mut page[..size],
            });
            let found = device.borrow_mut(from, |from| {
                device.borrow_mut(to, |to| {
                    device.borrow_mut(counts, |counts| run([from, to, counts], count))
                })
            })?;
            assert_eq!(found, expected, "{count} of {ty}");
        }
    }
    Ok(())
}
