//! Devices as queues: opening, recording, profiling, waiting and sharing.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use warpweft::{Buffer, Device, Grid, Result, ShaderKernel, Uniform, kernel};

use crate::harness::{assert_fails, each_device, kernel_of};

/// Doubles each value, and adds `Step`.
fn stepping(values: &Buffer<u32>) -> Result<ShaderKernel> {
    let kernel = kernel_of(
        "step.hlsl",
        "RWStructuredBuffer<uint> Values; uint Step;
         [numthreads(64, 1, 1)] void Advance(uint id : SV_DispatchThreadID) { Values[id] = Values[id] * 2 + Step; }",
    )?;
    kernel.set_buffer("Values", values)?;
    Ok(kernel)
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

#[test]
fn every_listed_device_opens_by_its_id() -> Result<()> {
    for info in Device::list() {
        assert_eq!(*Device::open(&info.id())?.info(), info);
    }
    assert!(!Device::auto()?.info().is_software || std::env::var_os("WARPWEFT_DEVICE").is_some());
    assert_fails(Device::open("cdua"), &["did you mean `cuda`"]);
    assert_fails(Device::open("cpu:1"), &["cpu:1"]);
    assert_fails(Device::open("cpu:x"), &["not an index"]);
    Ok(())
}

#[test]
fn a_recording_runs_only_when_replayed() {
    each_device(|device| {
        let (values, copy) = (device.buffer(&[1_u32, 2, 3])?, device.buffer_zeroed(3)?);
        let kernel = stepping(&values)?;
        let recording = device.record(|| {
            values.write_at(0, &[100])?;
            kernel.set("Step", 1)?.dispatch(device, 3)?;
            copy.copy_from(&values)?;
            kernel.set("Step", 0)?.dispatch(device, 2)?;
            copy.fill_range(2.., 9)
        })?;
        drop(kernel);
        assert_eq!(values.to_vec()?, [1, 2, 3]);
        recording.replay()?;
        assert_eq!(
            (values.to_vec()?, copy.to_vec()?),
            (vec![402, 10, 7], vec![201, 5, 9])
        );

        let twice = device.record(|| recording.replay().and_then(|()| recording.replay()))?;
        twice.replay()?;
        assert_eq!(values.to_vec()?, [402, 170, 31]);
        device.record(|| Ok(()))?.replay()
    });
}

#[test]
fn a_failed_recording_leaves_the_device_as_it_was() {
    each_device(|device| {
        let values = device.buffer(&[1])?;
        assert_fails(
            device.record(|| values.fill(2).and(values.to_vec()).map(drop)),
            &["read back", "record"],
        );
        assert_fails(device.record(|| device.wait()), &["wait"]);
        assert_eq!(values.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn a_readback_sees_the_work_before_it_and_none_after() {
    each_device(|device| {
        let values = device.buffer(&vec![1_u32; 50_000])?;
        let kernel = stepping(&values)?;
        let mut readbacks = Vec::new();
        for _ in 0..4 {
            kernel.dispatch(device, values.len())?;
            readbacks.push(values.read_async(49_999..)?);
        }
        let fence = device.fence()?;
        drop((kernel, values));

        let [awaited, mut polled, dropped, waited] = readbacks.try_into().unwrap();
        assert_eq!(block_on(awaited)?, [2]);
        while !polled.is_ready() {
            thread::yield_now();
        }
        drop(dropped);
        assert_eq!((polled.wait()?, waited.wait()?), (vec![4], vec![16]));
        block_on(fence)
    });
}

#[test]
fn pinned_memory_is_a_slice_like_any_other() {
    each_device(|device| {
        let mut pinned = device.pinned::<u32>(1000)?;
        assert_eq!(*pinned, [0; 1000]);
        pinned.fill(4);
        let values = device.buffer(&pinned)?;
        pinned.fill(99);
        stepping(&values)?.dispatch(device, 1000)?;
        values.read_into(&mut pinned)?;
        assert_eq!(*pinned, [8; 1000]);
        assert!(device.pinned::<u8>(0)?.is_empty());
        Ok(())
    });
}

#[test]
fn a_profiler_sees_each_launch_while_it_lives() {
    each_device(|device| {
        let values = device.buffer_zeroed(4096)?;
        let kernel = stepping(&values)?;
        let recording = device.record(|| kernel.dispatch(device, Grid::groups(2)))?;
        kernel.dispatch(device, 1)?;

        let profiler = device.profiler()?;
        assert_fails(device.profiler(), &["already"]);
        kernel.dispatch(device, 4096)?;
        recording.replay()?;
        let profile = profiler.take()?;
        let [first, second] = profile.launches() else {
            panic!("{profile:?}")
        };
        assert_eq!(
            (first.threads, second.threads),
            (Some([4096, 1, 1]), Some([128, 1, 1]))
        );
        assert!(first.start + first.duration <= second.start);

        let [times] = &profile.kernels()[..] else {
            panic!("{profile}")
        };
        assert_eq!(
            (&*times.kernel, times.count, times.total),
            ("Advance", 2, profile.total())
        );
        assert!(times.min <= times.mean && times.mean <= times.max && !times.total.is_zero());
        let trace = profile.chrome_trace();
        assert_eq!(trace.matches(r#"{"name":"Advance","ph":"X","#).count(), 2);
        assert_eq!(times.schedule.is_some(), device.info().kind.is_gpu());
        let schedule =
            (times.schedule.as_ref()).map_or(String::new(), |it| format!(",\"schedule\":\"{it}\""));
        let end = format!("\"args\":{{\"threads\":[128, 1, 1]{schedule}}}}}\n]}}\n");
        assert!(trace.ends_with(&end), "{trace}");

        assert_eq!(profiler.take()?.launches(), []);
        drop(profiler);
        device.profiler().map(drop)
    });
}

#[test]
fn eight_threads_share_a_device_and_a_kernel() {
    each_device(|device| {
        let total = device.buffer_zeroed::<u32>(1)?;
        let count = kernel_of(
            "count.hlsl",
            "RWStructuredBuffer<uint> Total; [numthreads(8, 1, 1)] void Count() { InterlockedAdd(Total[0], 1); }",
        )?;
        count.set_buffer("Total", &total)?;
        let work = |seed: u32| -> Result<()> {
            let kernel = stepping(&total)?;
            for round in 0..25 {
                let values = device.buffer(&[seed; 100])?;
                kernel
                    .set_buffer("Values", &values)?
                    .set("Step", round)?
                    .dispatch(device, 100)?;
                // Each thread records only its own work.
                device.record(|| kernel.dispatch(device, 100))?.replay()?;
                count.dispatch(device, 8)?;
                assert_eq!(values.to_vec()?, [seed * 4 + round * 3; 100]);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..8).map(|seed| scope.spawn(move || work(seed))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert_eq!(total.to_vec()?, [8 * 25 * 8]);
        Ok(())
    });
}

#[test]
fn resources_outlive_their_handles_and_their_device() {
    each_device(|opened| {
        let device = Device::open(&opened.info().id())?;
        let result = device.buffer_zeroed::<u32>(100_000)?;
        let values = device.buffer(&vec![3_u32; 100_000])?;
        stepping(&values)?.dispatch(&device, values.len())?;
        result.copy_from(&values)?;
        drop(values);
        device.buffer(&vec![u32::MAX; 100_000])?;
        drop(device);
        assert!(result.to_vec()?.iter().all(|&value| value == 6));
        Ok(())
    });
}

#[test]
fn a_replay_takes_the_present_value_of_a_uniform() {
    #[kernel]
    fn append_digit(id: usize, numbers: &mut [u32], base: u32, digit: u32) {
        assert!(digit < base);
        numbers[id] = numbers[id] * base + digit;
    }

    each_device(|device| {
        let (numbers, digit) = (device.buffer(&[0_u32])?, Uniform::new(1));
        let recording = device.record(|| append_digit::launch(device, 1, &numbers, 10, &digit))?;
        for value in [1, 2, 2, 2, 3] {
            digit.set(value);
            recording.replay()?;
        }
        assert_eq!(numbers.to_vec()?, [12223]);

        digit.set(10);
        for _ in 0..2 {
            assert_fails(
                recording.replay().and_then(|()| numbers.to_vec()),
                &["digit < base"],
            );
        }
        assert_eq!(numbers.to_vec()?, [12223]);
        Ok(())
    });
}
