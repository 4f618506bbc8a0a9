//! Holds back Ctrl-C and `kill` while files are replaced. Only Linux can write a file that has no name, and a
//! signal runs no destructor that would remove one.

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
static MAY_END: AtomicBool = AtomicBool::new(true);

/// The signal that is held back, or zero.
static CAUGHT: AtomicUsize = AtomicUsize::new(0);

/// Lets `work` return before a signal ends the command.
pub fn held_back(work: impl FnOnce() -> Result<()>) -> Result<()> {
    for signal in [SIGINT, SIGTERM]
        .into_iter()
        .filter(|_| !IS_REGISTERED.load(SeqCst))
    {
        flag::register_conditional_default(signal, &MAY_END)?;
        flag::register_usize(signal, &CAUGHT, signal as usize)?;
    }
    IS_REGISTERED.store(true, SeqCst);
    MAY_END.store(false, SeqCst);
    let outcome = work();
    MAY_END.store(true, SeqCst);
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        low_level::emulate_default_handler(signal as c_int)?;
    }
    outcome
}

/// A writer that fails once a signal is held back, so that the work returns soon.
pub struct Interruptible<W>(pub W);

impl<W: Write> Write for Interruptible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match CAUGHT.load(SeqCst) {
            0 => self.0.write(bytes),
            _ => Err(io::Error::other("interrupted")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
