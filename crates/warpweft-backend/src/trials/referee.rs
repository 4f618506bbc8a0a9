//! A device's say over its trials, and the threads that compile for them.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use warpweft_ir::with_default_float_modes;

use crate::{Error, Result, lock};

const VARIABLE: &str = "WARPWEFT_TRIALS";

/// The passes recurse once for each level of nesting.
const STACK_SIZE: usize = 16 << 20;

/// Jobs take turns, so that trials never have more than half of the cores.
static TURN: Mutex<()> = Mutex::new(());
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Whether a device tries several schedules on the launches of a hot kernel, and keeps the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trials {
    /// Schedules are compiled in the background, and no launch waits for one.
    #[default]
    On,
    /// Launches wait for the compiler, so that a kernel's trials are over within about 100 of them.
    Blocking,
    /// Every launch has the schedule that is guessed from the kernel's code.
    Off,
    /// Each kind of launch has some schedule that trials could choose. This is for testing warpweft itself.
    #[doc(hidden)]
    Shuffled,
}

impl Trials {
    const ALL: [(Self, &str); 4] = [
        (Self::On, "on"),
        (Self::Blocking, "blocking"),
        (Self::Off, "off"),
        (Self::Shuffled, "shuffled"),
    ];

    pub(super) fn are_on(self) -> bool {
        matches!(self, Self::On | Self::Blocking)
    }
}

impl FromStr for Trials {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let found = Self::ALL.into_iter().find(|&(_, name)| name == text);
        found
            .map(|(trials, _)| trials)
            .ok_or_else(|| format!("{text:?} is not `on`, `blocking` or `off`"))
    }
}

/// What a device that holds trials has. It must be dropped before whatever its compiler uses.
pub struct Referee {
    trials: AtomicU8,
    /// How many calls of [`blocking`](Self::blocking) are under way.
    blockers: AtomicUsize,
    launches: AtomicU64,
    is_closed: Arc<AtomicBool>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Referee {
    /// With the trials that `WARPWEFT_TRIALS` asks for.
    pub fn new() -> Result<Self> {
        let chosen = std::env::var_os(VARIABLE).filter(|text| !text.is_empty());
        let trials = chosen.map_or(Ok(Trials::On), |text| text.to_string_lossy().parse());
        let trials = trials.map_err(|reason| Error::Unsupported(format!("{VARIABLE}: {reason}")))?;
        Ok(Self {
            trials: AtomicU8::new(trials as u8),
            blockers: AtomicUsize::new(0),
            launches: AtomicU64::new(0),
            is_closed: Arc::default(),
            threads: Mutex::default(),
        })
    }

    pub fn trials(&self) -> Trials {
        match Trials::ALL[usize::from(self.trials.load(Ordering::Relaxed))].0 {
            Trials::On if self.blockers.load(Ordering::Relaxed) > 0 => Trials::Blocking,
            trials => trials,
        }
    }

    /// While `work` runs, trials that are on block.
    pub fn blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Blocker<'a>(&'a AtomicUsize);
        impl Drop for Blocker<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.blockers.fetch_add(1, Ordering::Relaxed);
        let _blocker = Blocker(&self.blockers);
        work()
    }

    pub fn set_trials(&self, trials: Trials) {
        self.trials.store(trials as u8, Ordering::Relaxed);
    }

    /// How many launches have been made of kernels whose trials were not over.
    pub fn launches_on_trial(&self) -> u64 {
        self.launches.load(Ordering::Relaxed)
    }

    /// Counts a launch of a kernel whose trials are not over.
    pub fn note_trial(&self) {
        self.launches.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Referee {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        for thread in lock(&self.threads).drain(..) {
            thread.join().ok();
        }
    }
}

/// Work in the background, which is given up if this is dropped.
pub(super) struct Job<T> {
    result: Receiver<T>,
    is_dropped: Arc<AtomicBool>,
}

pub(super) enum Poll<T> {
    Running,
    Done(T),
    Failed,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(referee: &Referee, work: impl FnOnce(&Crew) -> Option<T> + Send + 'static) -> Self {
        let ((sender, result), is_dropped) = (channel(), Arc::<AtomicBool>::default());
        let crew = Crew([referee.is_closed.clone(), is_dropped.clone()]);
        let run = move || {
            let _turn = lock(&TURN);
            if IS_EXITING.load(Ordering::Relaxed) {
                return std::mem::forget(work);
            }
            // These may hold the driver's objects, so they are dropped within the turn.
            let (work, sender) = (work, sender);
            if crew.is_wanted()
                && let Some(made) = with_default_float_modes(|| work(&crew))
            {
                sender.send(made).ok();
            }
            wait_at_exit();
        };
        wait_at_exit();
        let mut threads = lock(&referee.threads);
        threads.retain(|thread| !thread.is_finished());
        threads.extend(worker().spawn(run));
        Self { result, is_dropped }
    }

    pub fn poll(&self, waits: bool) -> Poll<T> {
        let received = if waits {
            self.result.recv().map_err(TryRecvError::from)
        } else {
            self.result.try_recv()
        };
        match received {
            Ok(made) => Poll::Done(made),
            Err(TryRecvError::Empty) => Poll::Running,
            Err(TryRecvError::Disconnected) => Poll::Failed,
        }
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
    }
}

/// The threads of one job, and the flags that call it off.
pub(super) struct Crew([Arc<AtomicBool>; 2]);

impl Crew {
    fn is_wanted(&self) -> bool {
        !self.0.iter().any(|flag| flag.load(Ordering::Relaxed)) && !IS_EXITING.load(Ordering::Relaxed)
    }

    /// What `make` gives for each task, in order, until the job is called off.
    pub fn share<Task: Sync, T: Send>(
        &self,
        tasks: &[Task],
        make: impl Fn(&Task) -> Option<T> + Sync,
    ) -> Vec<T> {
        let (next, made) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for number in numbers.take_while(|&number| number < tasks.len() && self.is_wanted()) {
                let result = with_default_float_modes(|| make(&tasks[number]));
                lock(&made).extend(result.map(|result| (number, result)));
            }
        };
        let count = thread::available_parallelism().map_or(1, |cores| cores.get() / 2);
        thread::scope(|scope| {
            for _ in 1..count.min(tasks.len()) {
                worker().spawn_scoped(scope, work).ok();
            }
            work();
        });
        let mut made = std::mem::take(&mut *lock(&made));
        made.sort_by_key(|&(number, _)| number);
        made.into_iter().map(|(_, result)| result).collect()
    }
}

fn worker() -> thread::Builder {
    thread::Builder::new()
        .name("warpweft trials".into())
        .stack_size(STACK_SIZE)
}

/// A driver takes itself apart when the process exits, so a compile must end first, even if its device was never
/// dropped. Handlers run latest first, so this is done again once the first job has loaded the driver's compiler.
#[cfg(unix)]
fn wait_at_exit() {
    static PROCESS: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    static HANDLERS: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn wait() {
        // A forked child has the lock, but not the thread that would release it.
        if PROCESS.get() == Some(&std::process::id()) {
            IS_EXITING.store(true, Ordering::Relaxed);
            drop(lock(&TURN));
        }
    }
    PROCESS.get_or_init(std::process::id);
    if HANDLERS.fetch_add(1, Ordering::Relaxed) < 8 && !IS_EXITING.load(Ordering::Relaxed) {
        // SAFETY: the handler takes no arguments, and does not unwind.
        unsafe { libc::atexit(wait) };
    }
}

/// Windows ends the other threads before it unloads any library.
#[cfg(not(unix))]
fn wait_at_exit() {}
