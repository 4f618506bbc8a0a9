//! Whichever schedule is on trial, each launch runs once and gives the same result.

use std::collections::HashSet;

use warpweft::{Buffer, Device, DeviceKind, Grid, Result, ShaderKernel, Trials, kernel};

use crate::harness::{assert_fails, each_device, kernel_of};

const WIDTH: u32 = 256;
const HEIGHT: u32 = 128;

/// Adds, so that a launch that ran twice shows. With `Taps` above 3, the last row reads past the input's end.
const SOURCE: &str = "
    StructuredBuffer<uint> Input; RWStructuredBuffer<uint> Sums; uint Width, Taps, Frame;
    [numthreads(8, 8, 1)] void Main(uint2 id : SV_DispatchThreadID) {
        uint sum = 0;
        for (uint tap = 0; tap < Taps; tap++) sum += Input[id.y * Width + id.x + tap];
        Sums[id.y * Width + id.x] += sum ^ Frame;
    }";

/// A program that launches the kernel, and works out on the host what it should have made.
struct Program {
    device: Device,
    kernel: ShaderKernel,
    input: Vec<u32>,
    sums: Buffer<u32>,
    expected: Vec<u32>,
    frame: u32,
}

impl Program {
    /// Each has a device of its own, and a kernel that no cache remembers.
    fn on(device: &Device) -> Result<Self> {
        let device = Device::open(&device.info().id())?;
        device.set_trials(Trials::On);
        let salt = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        let kernel = kernel_of("sums.compute", &SOURCE.replace("Main", &format!("Main{salt}")))?;
        let input: Vec<_> = (0..WIDTH * HEIGHT + 2).map(|index| index * index).collect();
        let sums = device.buffer_zeroed((WIDTH * HEIGHT) as usize)?;
        kernel.set_buffer("Input", &device.buffer(&input)?)?;
        kernel.set_buffer("Sums", &sums)?;
        kernel.set("Width", WIDTH)?;
        Ok(Self {
            expected: vec![0; sums.len()],
            device,
            kernel,
            input,
            sums,
            frame: 0,
        })
    }

    fn launch(&mut self, taps: u32, rows: u32) -> Result<()> {
        self.kernel.set("Taps", taps)?;
        self.kernel.set("Frame", self.frame)?;
        self.expect(taps, rows);
        self.frame += 1;
        self.kernel.dispatch(&self.device, Grid::threads([WIDTH, rows]))
    }

    fn expect(&mut self, taps: u32, rows: u32) {
        let mut window = self.input[..taps as usize]
            .iter()
            .fold(0u32, |sum, &word| sum.wrapping_add(word));
        for (index, total) in self.expected[..(WIDTH * rows) as usize].iter_mut().enumerate() {
            *total = total.wrapping_add(window ^ self.frame);
            let entering = self.input.get(index + taps as usize).unwrap_or(&0);
            window = window.wrapping_sub(self.input[index]).wrapping_add(*entering);
        }
    }

    /// The schedules of the launches that `work` makes.
    fn watch(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<String>> {
        let profiler = self.device.profiler()?;
        work(self)?;
        assert!(self.sums.to_vec()? == self.expected, "a result is wrong");
        let profile = profiler.take()?;
        Ok(profile
            .launches()
            .iter()
            .map(|it| it.schedule.as_deref().unwrap_or_default().into())
            .collect())
    }

    fn finish(&mut self, taps: u32) -> Result<Vec<String>> {
        self.watch(|this| this.device.clone().finish_trials(|| this.launch(taps, HEIGHT)))
    }
}

/// `test` gets enough taps for a launch to be worth timing.
fn each_gpu(test: impl Fn(Program, u32) -> Result<()>) {
    each_device(|device| {
        if device.info().kind.is_gpu() {
            return test(
                Program::on(device)?,
                if device.info().is_software { 80 } else { 4000 },
            );
        }
        let mut calls = 0;
        device.finish_trials(|| -> Result<()> {
            calls += 1;
            Ok(())
        })?;
        assert_eq!(calls, 1);
        assert!(device.trials() == Trials::Off || device.info().kind == DeviceKind::Cpu);
        Ok(())
    });
}

#[test]
fn trials_end_with_one_schedule_and_other_sizes_do_not_use_it() {
    each_gpu(|mut program, taps| {
        let tried = program.finish(taps)?;
        assert!(tried.len() <= 120, "{} launches", tried.len());
        assert!(tried.iter().collect::<HashSet<_>>().len() > 8, "{tried:?}");
        assert_eq!(program.finish(taps)?, tried[tried.len() - 1..]);
        assert_eq!(program.device.trials(), Trials::On);

        let others = program.watch(|program| {
            program.launch(taps + 7, HEIGHT)?;
            program.launch(taps, HEIGHT - 1)?;
            program.input.truncate(5000);
            program
                .kernel
                .set_buffer("Input", &program.device.buffer(&program.input)?)?;
            program.input.resize(program.expected.len(), 0);
            program.launch(taps, HEIGHT)
        })?;
        assert!(
            others.iter().all(|schedule| !schedule.contains("fixed")),
            "{others:?}"
        );
        Ok(())
    });
}

#[test]
fn trials_in_the_background_lose_no_launch_and_may_be_cut_short() {
    each_gpu(|mut program, taps| {
        let launch =
            |program: &mut Program, frame: u32| program.launch(taps + frame / 40 % 2, HEIGHT - frame % 2);
        program.watch(|program| (0..120).try_for_each(|frame| launch(program, frame)))?;
        Ok(())
    });
}

#[test]
fn without_trials_the_guess_stays() {
    each_gpu(|mut program, taps| {
        program.device.set_trials(Trials::Off);
        assert_eq!(program.finish(taps)?.len(), 1);
        let schedules = program.watch(|program| (0..12).try_for_each(|_| program.launch(taps, HEIGHT)))?;
        assert!(
            schedules
                .iter()
                .all(|it| *it == schedules[0] && it.starts_with("groups of")),
            "{schedules:?}"
        );
        Ok(())
    });
}

#[test]
fn a_recording_takes_part() {
    each_gpu(|mut program, taps| {
        let (device, kernel) = (program.device.clone(), &program.kernel);
        kernel.set("Taps", taps)?;
        kernel.set("Frame", 0u32)?;
        let recording = device.record(|| kernel.dispatch(&device, Grid::threads([WIDTH, HEIGHT])))?;
        let mut replay = || {
            program.expect(taps, HEIGHT);
            recording.replay()
        };
        device.set_trials(Trials::Off);
        replay()?;
        device.set_trials(Trials::On);
        device.finish_trials(&mut replay)?;
        replay()?;
        assert_eq!(
            program.finish(taps)?.len(),
            1,
            "the replays have not ended the trials"
        );
        Ok(())
    });
}

#[test]
fn the_trials_of_the_cpu_end_and_other_sizes_stay_right() {
    each_device(|device| {
        if device.info().kind != DeviceKind::Cpu || device.trials() == Trials::Off {
            return Ok(());
        }
        let (mut program, taps) = (Program::on(device)?, 80);
        assert!((3..200).contains(&program.finish(taps)?.len()));
        assert_eq!(program.finish(taps)?.len(), 1);
        program.watch(|program| {
            program.launch(taps + 7, HEIGHT)?;
            program.launch(taps, HEIGHT - 1)
        })?;
        Ok(())
    });
}

#[kernel]
fn follow(id: usize, links: &[u32], ends: &mut [u32]) {
    let mut place = id;
    while links[place] as usize != place {
        place = links[place] as usize;
    }
    ends[id] = place as u32;
}

/// Among the schedules of `cpu` is one thread at a time, which checks in a way of its own.
#[test]
fn every_schedule_reports_the_check_that_fails() {
    each_device(|device| {
        if device.info().kind != DeviceKind::Cpu {
            return Ok(());
        }
        let device = Device::open(&device.info().id())?;
        device.set_trials(Trials::Shuffled);
        for count in 40..64u32 {
            let mut links: Vec<_> = (0..count).map(|place| (place + 1).min(count - 1)).collect();
            let ends = device.buffer_zeroed(links.len())?;
            follow::launch(&device, links.len(), &device.buffer(&links)?, &ends)?;
            assert_eq!(ends.to_vec()?, vec![count - 1; links.len()]);
            links[9] = count;
            let outcome = follow::launch(&device, links.len(), &device.buffer(&links)?, &ends);
            assert_fails(outcome.and_then(|()| device.wait()), &["follow", "out of bounds"]);
        }
        Ok(())
    });
}
