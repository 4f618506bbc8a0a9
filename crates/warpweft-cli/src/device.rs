//! The flags that choose a device.

use anyhow::Result;
use warpweft::{CheckOptions, Device, DeviceInfo, DeviceKind, MathMode, Trials};

use crate::report::{self, UsageError};

const ALL: &str = "all";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Math {
    /// IEEE arithmetic, the same bits on cuda, cpu and checked
    #[default]
    Precise,
    /// The hardware's approximations, and multiply-adds fused anywhere
    Fast,
}

impl From<Math> for MathMode {
    fn from(math: Math) -> Self {
        match math {
            Math::Precise => Self::Precise,
            Math::Fast => Self::Fast,
        }
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceFlags {
    /// auto, cuda, vulkan, metal, dx12, cpu or checked; NAME:INDEX picks among several
    /// [default: $WARPWEFT_DEVICE, or auto]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    device: Vec<String>,
    /// How floats are computed
    #[arg(long, value_name = "MODE", default_value = "precise")]
    math: Math,
    /// Whether the device times several schedules on a hot kernel's launches: on, blocking or off
    /// [default: $WARPWEFT_TRIALS, or on; on a GPU, blocking with --time]
    #[arg(long, value_name = "MODE")]
    pub trials: Option<Trials>,
    /// On checked: the threads of a subgroup, to expose code that assumes 32
    #[arg(long, value_name = "THREADS", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// On checked: the loop iterations after which a thread counts as stuck
    #[arg(long, value_name = "ITERATIONS")]
    step_budget: Option<u64>,
    /// On checked: report the first operation that makes a NaN
    #[arg(long)]
    report_nan: bool,
    /// On checked: print the lines that the thread with this id runs, with their values
    #[arg(long, value_name = "X,Y,Z", value_parser = thread_id)]
    trace: Option<[u32; 3]>,
}

impl DeviceFlags {
    pub fn open(&self) -> Result<Device> {
        if self.device.len() > 1 || self.device == [ALL] {
            return Err(UsageError("only `test` takes several devices".into()).into());
        }
        Ok(self.open_each("auto")?.remove(0))
    }

    /// The devices that are named, or else the usual one.
    pub fn open_each(&self, usual: &str) -> Result<Vec<Device>> {
        let mut names = self.device.clone();
        if names == [ALL] {
            // `checked` is listed last, and is the one to update expected files from.
            names = Device::list().iter().map(DeviceInfo::id).collect();
            names.sort_by_key(|name| name != DeviceKind::Checked.name());
        } else if names.is_empty() {
            names.push(usual.to_owned());
        }
        let devices = names
            .iter()
            .map(|name| Device::open(name))
            .collect::<Result<Vec<_>, _>>()?;
        let has_checked = devices
            .iter()
            .any(|device| device.info().kind == DeviceKind::Checked);
        devices
            .into_iter()
            .map(|device| self.configure(device, has_checked))
            .collect()
    }

    fn configure(&self, mut device: Device, has_checked: bool) -> Result<Device> {
        let mut options = CheckOptions::new().report_nan(self.report_nan);
        options = self
            .subgroup_size
            .map_or(options, |threads| options.subgroup_size(threads));
        options = self
            .step_budget
            .map_or(options, |iterations| options.step_budget(iterations));
        options = self.trace.map_or(options, |thread| options.trace(thread));
        if device.info().kind == DeviceKind::Checked {
            device = Device::checked(options);
        } else if !has_checked
            && (self.report_nan
                || self.subgroup_size.is_some()
                || self.step_budget.is_some()
                || self.trace.is_some())
        {
            let message = "--subgroup-size, --step-budget, --report-nan and --trace need `--device checked`";
            return Err(UsageError(message.into()).into());
        }
        if device.info().name.starts_with("interpreter") {
            report::warn(format_args!("{} is far slower than machine code", device.info()));
        }
        if let Some(trials) = self.trials {
            device.set_trials(trials);
        }
        device.on_print(crate::printing::print);
        Ok(device.with_math(self.math.into()))
    }
}

fn thread_id(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers: Result<Vec<u32>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    match numbers.as_deref() {
        Ok(&[x]) => Ok([x, 0, 0]),
        Ok(&[x, y]) => Ok([x, y, 0]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one to three whole numbers, as in 12,40"),
    }
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text
        .parse()
        .ok()
        .filter(|size: &u32| size.is_power_of_two() && *size <= 64);
    size.ok_or("expected a power of two from 1 to 64")
}
