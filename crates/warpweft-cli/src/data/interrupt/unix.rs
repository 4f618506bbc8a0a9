//! A handler notes the signal, which is raised again afterwards.

use std::ffi::c_int;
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

pub fn is_interrupted() -> bool {
    CAUGHT.load(SeqCst) != 0
}
