//! `warpweft run`.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpweft::{Profile, Trials};

use crate::job::flags::SessionFlags;
use crate::job::{Outputs, Session};
use crate::report::{self, milliseconds};

const EXAMPLES: &str = "Examples:
  warpweft run square.compute --in Data=numbers.csv --out Data=-
  warpweft run gradient.compute --new Result=512x512:rgba8 --out Result=gradient.png
  warpweft run blur.metal --in source=photo.jpg --new target=800x600:rgba8 --set radius=4 --out target=soft.png
  warpweft run sort.compute --device checked --groups 4 --in Keys=keys.npy
  warpweft run fluid.toml --time";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// Show how long compiling, transfers and kernels took
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    flags: SessionFlags,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let job = self.flags.read_job()?;
        let steps = [&job.setup[..], &job.steps].concat();
        let device = self.flags.device.open()?;
        let mut session = Session::new(job, &device, self.flags.findings)?;
        session.report_warnings();
        let outputs = Outputs::check(&session)?;

        // The CPU compiles for its trials within a launch, where that would be timed.
        let may_block = device.trials() == Trials::On && device.info().kind.is_gpu();
        if self.time && self.flags.device.trials.is_none() && may_block {
            device.set_trials(Trials::Blocking);
        }
        let profiler = self.time.then(|| device.profiler()).transpose()?;
        session.run_whole(&steps)?;
        device.wait()?;
        let profile = profiler.map(|profiler| profiler.take()).transpose()?;

        let start = Instant::now();
        outputs.write(&session)?;
        if let Some(profile) = profile {
            report_times(&session, &profile, start.elapsed());
        }
        Ok(())
    }
}

fn report_times(session: &Session, profile: &Profile, write_time: Duration) {
    report::say(format_args!("{:<16}{}", "device", session.device));
    let phases = [
        ("compile", session.compile_time),
        ("read, upload", session.load_time),
        ("kernels", profile.total()),
        ("download, write", write_time),
    ];
    for (phase, time) in phases {
        report::say(format_args!("{phase:<16}{:>12}", milliseconds(time)));
    }
    if profile.launches().len() > 1 {
        report::say(format_args!("\n{profile}"));
    }
}
