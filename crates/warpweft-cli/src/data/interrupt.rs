//! Removes unfinished files when a signal ends the command, which runs no destructor.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Once, OnceLock};

/// A list that only grows, so that a signal handler can walk it with no lock.
struct Paths(OnceLock<(CString, Box<Paths>)>);

static UNFINISHED: Paths = Paths(OnceLock::new());

/// Has Ctrl-C, `kill` or a closed terminal remove the file, if it still has this name by then.
pub fn remove_on_signal(path: &Path) {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(install_handlers);
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else {
        return;
    };
    let mut rest = &UNFINISHED;
    loop {
        let (listed, next) = rest
            .0
            .get_or_init(|| (path.clone(), Box::new(Paths(OnceLock::new()))));
        if *listed == path {
            return;
        }
        rest = next;
    }
}

fn install_handlers() {
    let handler: extern "C" fn(c_int) = remove_and_end;
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler does only what is safe in one. A signal that was ignored, as under `nohup`,
        // stays so.
        unsafe {
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, handler as libc::sighandler_t);
            }
        }
    }
}

extern "C" fn remove_and_end(signal: c_int) {
    let mut rest = &UNFINISHED;
    while let Some((path, next)) = rest.0.get() {
        // SAFETY: the path ends in a zero and is never freed. `unlink` is safe in a signal handler.
        unsafe { libc::unlink(path.as_ptr()) };
        rest = next;
    }
    // SAFETY: both are safe in a signal handler. The process then ends as it would have without one.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
