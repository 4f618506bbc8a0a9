//! Times launches by the device's own clock.

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashMap;
use warpweft_backend::{Backend, Command, Pending, Threads, lock};

use super::Device;
use crate::error::{Error, Result};
use crate::launch::Program;

/// How many launches may be waiting for their times, each of which holds two of the driver's objects.
const MAX_UNREAD: usize = 1024;

type Timestamp = Box<dyn Pending<u64>>;

/// A device's profiler, while there is one.
#[derive(Default)]
pub(super) struct Profiling {
    is_on: AtomicBool,
    session: Mutex<Option<Session>>,
}

#[derive(Default)]
struct Session {
    unread: VecDeque<(TimedLaunch, [Timestamp; 2])>,
    launches: Vec<TimedLaunch>,
    /// The device's clock at the first launch.
    origin: Option<u64>,
}

impl Session {
    fn read_all_but(&mut self, remaining: usize) -> Result<()> {
        let count = self.unread.len().saturating_sub(remaining);
        for (launch, [start, end]) in self.unread.drain(..count) {
            let (start, end) = (start.wait()?, end.wait()?);
            self.launches.push(TimedLaunch {
                start: Duration::from_nanos(start.saturating_sub(*self.origin.get_or_insert(start))),
                duration: Duration::from_nanos(end.saturating_sub(start)),
                ..launch
            });
        }
        Ok(())
    }
}

impl Profiling {
    pub(super) fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Submits a launch, between two readings of the clock if there is a profiler.
    pub(super) fn time(&self, backend: &dyn Backend, program: &Program, command: &Command<'_>) -> Result<()> {
        let mut session = self.is_on().then(|| lock(&self.session));
        let Some(session) = session.as_deref_mut().and_then(Option::as_mut) else {
            return Ok(backend.submit(command)?);
        };
        let threads = match command {
            Command::Launch(launch) => match launch.threads {
                Threads::Direct(grid) => Some(grid.extents()),
                Threads::Indirect { .. } => None,
            },
            _ => None,
        };
        if let Command::Launch(launch) = command {
            backend.warm_up(launch)?;
            // Trials that block do so here, and not between the readings.
            backend.progress(launch)?;
        }
        let start = backend.timestamp()?;
        let submitted = backend.submit(command);
        let end = backend.timestamp()?;
        let launch = TimedLaunch {
            kernel: program.name.clone(),
            threads,
            schedule: threads.and_then(|_| program.code.latest_schedule()),
            start: Duration::ZERO,
            duration: Duration::ZERO,
        };
        session.unread.push_back((launch, [start, end]));
        session.read_all_but(MAX_UNREAD)?;
        Ok(submitted?)
    }
}

impl Device {
    /// Starts timing every launch on this device, from any thread. A device has one profiler at a time.
    pub fn profiler(&self) -> Result<Profiler> {
        let profiling = &self.shared.profiling;
        let mut session = lock(&profiling.session);
        if session.is_some() {
            return Err(Error::argument(format!(
                "{} has a profiler already",
                self.info().id()
            )));
        }
        *session = Some(Session::default());
        profiling.is_on.store(true, Ordering::Relaxed);
        Ok(Profiler { device: self.clone() })
    }
}

/// Times a device's launches until it is dropped. Compiling is not counted.
#[derive(Debug)]
#[must_use]
pub struct Profiler {
    device: Device,
}

impl Profiler {
    /// Waits for the launches since the start or the last call, and gives their times.
    pub fn take(&self) -> Result<Profile> {
        let session = lock(&self.device.shared.profiling.session).replace(Session::default());
        let mut session = session.unwrap_or_default();
        session.read_all_but(0)?;
        Ok(Profile {
            device: self.device.to_string(),
            launches: session.launches,
        })
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let profiling = &self.device.shared.profiling;
        let mut session = lock(&profiling.session);
        profiling.is_on.store(false, Ordering::Relaxed);
        *session = None;
    }
}

/// One launch of a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedLaunch {
    /// The kernel's name.
    pub kernel: Arc<str>,
    /// The threads that ran along each axis, unless the launch was indirect.
    pub threads: Option<[u32; 3]>,
    /// How a GPU arranged them, in words that are for people, and may change. See [`Device::trials`].
    pub schedule: Option<Arc<str>>,
    /// When it started, counted from the start of the first launch.
    pub start: Duration,
    /// How long the device took.
    pub duration: Duration,
}

/// The times of all launches of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTimes {
    /// The kernel's name.
    pub kernel: Arc<str>,
    /// The number of launches.
    pub count: usize,
    /// The shortest launch.
    pub min: Duration,
    /// The middle launch, or the longer of the two in the middle.
    pub median: Duration,
    /// The total over the count.
    pub mean: Duration,
    /// The longest launch.
    pub max: Duration,
    /// All launches together.
    pub total: Duration,
    /// The [schedule](TimedLaunch::schedule) of the last launch.
    pub schedule: Option<Arc<str>>,
}

/// The times that a [`Profiler`] took. It shows as a table of its [kernels](Self::kernels).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    device: String,
    launches: Vec<TimedLaunch>,
}

impl Profile {
    /// Every launch, in order.
    pub fn launches(&self) -> &[TimedLaunch] {
        &self.launches
    }

    /// The time of all launches together.
    pub fn total(&self) -> Duration {
        self.launches.iter().map(|launch| launch.duration).sum()
    }

    /// The times for each kernel's name, the greatest total first.
    pub fn kernels(&self) -> Vec<KernelTimes> {
        let mut durations: FxHashMap<&Arc<str>, Vec<Duration>> = FxHashMap::default();
        let mut schedules = FxHashMap::default();
        for launch in &self.launches {
            schedules.insert(&launch.kernel, &launch.schedule);
            durations.entry(&launch.kernel).or_default().push(launch.duration);
        }
        let summarise = |(kernel, mut durations): (&Arc<str>, Vec<Duration>)| {
            durations.sort_unstable();
            let total: Duration = durations.iter().sum();
            KernelTimes {
                kernel: kernel.clone(),
                count: durations.len(),
                min: durations[0],
                median: durations[durations.len() / 2],
                mean: Duration::from_nanos((total.as_nanos() / durations.len() as u128) as u64),
                max: durations[durations.len() - 1],
                total,
                schedule: schedules[kernel].clone(),
            }
        };
        let mut kernels: Vec<_> = durations.into_iter().map(summarise).collect();
        kernels.sort_by(|a, b| b.total.cmp(&a.total).then_with(|| a.kernel.cmp(&b.kernel)));
        kernels
    }

    /// The launches as JSON in the Trace Event format, which Perfetto and `chrome://tracing` open.
    pub fn chrome_trace(&self) -> String {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1000.0;
        let title = format!(
            r#"{{"name":"process_name","ph":"M","pid":0,"tid":0,"args":{{"name":{}}}}}"#,
            JsonString(&self.device)
        );
        let launches = self.launches.iter().map(|launch| {
            format!(
                r#"{{"name":{},"ph":"X","pid":0,"tid":0,"ts":{},"dur":{},"args":{{"threads":{}{}}}}}"#,
                JsonString(&launch.kernel),
                microseconds(launch.start),
                microseconds(launch.duration),
                launch
                    .threads
                    .map_or("null".into(), |threads| format!("{threads:?}")),
                (launch.schedule.as_ref())
                    .map_or(String::new(), |it| format!(r#","schedule":{}"#, JsonString(it))),
            )
        });
        let events: Vec<_> = std::iter::once(title).chain(launches).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.kernels();
        let width = kernels
            .iter()
            .map(|times| times.kernel.chars().count())
            .fold(6, usize::max);
        write!(
            f,
            "{:width$} {:>8} {:>10} {:>10} {:>10} {:>10} {:>10}",
            "kernel", "count", "min", "median", "mean", "max", "total"
        )?;
        for KernelTimes {
            kernel,
            count,
            min,
            median,
            mean,
            max,
            total,
            schedule,
        } in kernels
        {
            write!(
                f,
                "\n{kernel:width$} {count:>8} {min:>10.2?} {median:>10.2?} {mean:>10.2?} {max:>10.2?} {total:>10.2?}"
            )?;
            schedule.map_or(Ok(()), |schedule| write!(f, "  {schedule}"))?;
        }
        Ok(())
    }
}

struct JsonString<'a>(&'a str);

impl fmt::Display for JsonString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' | '\0'..' ' => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}
