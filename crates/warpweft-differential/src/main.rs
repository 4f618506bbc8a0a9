//! Runs a range of seeds on all cores.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use warpweft_backend::{Error, Result};
use warpweft_differential::{Subject, check, generate};

/// Compares the compiler with the interpreter on random programs, and prints those that differ, shrunk.
#[derive(Parser)]
struct Arguments {
    subject: SubjectName,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many seeds to run.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// How many programs run at once [default: one for each core].
    #[arg(long)]
    jobs: Option<usize>,
    /// Start no program after this many seconds.
    #[arg(long)]
    seconds: Option<u64>,
    /// Start no program after this many failures.
    #[arg(long, default_value_t = 3)]
    failures: u64,
    /// The most seconds to spend on shrinking one failure. With 0, programs are not printed.
    #[arg(long, default_value_t = 20)]
    shrink: u64,
    /// Print each seed as it starts, to find one that crashes or hangs. Twice, print its program too.
    #[arg(long, short, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Clone, Copy, ValueEnum)]
enum SubjectName {
    /// The passes that every device runs, interpreted.
    Passes,
    /// The same with the GPU scheduler, interpreted.
    Scheduled,
    Cpu,
    Cuda,
    #[cfg(feature = "wgpu")]
    Vulkan,
}

fn open(name: SubjectName) -> Result<Subject> {
    Ok(match name {
        SubjectName::Passes => Subject::Passes,
        SubjectName::Scheduled => Subject::Scheduled,
        SubjectName::Cpu => Subject::Device(
            warpweft_cpu::open(None)?
                .ok_or(Error::Unavailable("this processor has no compiled target".into()))?,
        ),
        SubjectName::Cuda => Subject::Device(warpweft_cuda::open(0)?),
        #[cfg(feature = "wgpu")]
        SubjectName::Vulkan => {
            let gpu = warpweft_wgpu::Gpu::open(warpweft_backend::DeviceKind::Vulkan, 0)?;
            Subject::Device(std::sync::Arc::new(gpu))
        }
    })
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let subject = match open(arguments.subject) {
        Ok(subject) => subject,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    // The first report of a panic is its failure's. Shrinking would print hundreds more.
    if arguments.shrink > 0 {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let (start, limit) = (
        Instant::now(),
        arguments.seconds.map_or(Duration::MAX, Duration::from_secs),
    );
    let (started, failures) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        while failures.load(Relaxed) < arguments.failures && start.elapsed() < limit {
            let next = started.try_update(Relaxed, Relaxed, |index| {
                (index < arguments.count).then_some(index + 1)
            });
            let Ok(index) = next else { break };
            let seed = arguments.first.wrapping_add(index);
            match arguments.verbose {
                0 => {}
                1 => println!("seed {seed}"),
                _ => println!("seed {seed}\n{}", generate(seed, subject.abilities())),
            }
            if let Err(failure) = check(&subject, seed, Duration::from_secs(arguments.shrink)) {
                failures.fetch_add(1, Relaxed);
                match arguments.shrink {
                    0 => println!("{failure}"),
                    _ => println!("{failure:#}"),
                }
            }
        }
    };
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 0..arguments.jobs.unwrap_or_else(cores) {
            scope.spawn(work);
        }
    });
    let (programs, failures) = (started.into_inner(), failures.into_inner());
    println!(
        "{programs} programs, {failures} failures, {:.1?}",
        start.elapsed()
    );
    ExitCode::from(u8::from(failures > 0))
}
