//! Ctrl-C, Ctrl-Break and closing the console each start a thread, which ends the process when its handler returns.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{PoisonError, RwLock};

use anyhow::Result;
use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Shared by all the work that must return first.
static WORKING: RwLock<()> = RwLock::new(());

extern "system" fn wait_for_work(_event: u32) -> BOOL {
    IS_INTERRUPTED.store(true, SeqCst);
    // No more may start.
    std::mem::forget(WORKING.write());
    FALSE
}

/// Lets `work` return before an interrupt ends the command.
pub fn held_back(work: impl FnOnce() -> Result<()>) -> Result<()> {
    // SAFETY: the handler may run on any thread, and does not unwind.
    if !IS_REGISTERED.swap(true, SeqCst)
        && unsafe { SetConsoleCtrlHandler(Some(wait_for_work), TRUE) } == FALSE
    {
        return Err(io::Error::last_os_error().into());
    }
    let working = WORKING.read().unwrap_or_else(PoisonError::into_inner);
    let outcome = work();
    drop(working);
    while is_interrupted() {
        std::thread::park();
    }
    outcome
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(SeqCst)
}
