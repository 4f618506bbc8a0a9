//! Keeps a machine without a desktop from complaining that it has none.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use libloading::Library;

/// `wl_log_func_t`. A `va_list` is passed as a pointer, and is not read here.
type LogHandler = unsafe extern "C" fn(*const c_char, *mut c_void);

extern "C" fn discard(_format: *const c_char, _arguments: *mut c_void) {}

/// Mesa's device-selection layer looks for a Wayland compositor whenever adapters are listed. Where none can
/// be, as on a server, the Wayland library then prints an error. Its own log handler is the one way to stop
/// that without changing the environment under other threads.
pub(super) fn silence_missing_display() {
    // The handler lasts only while the library stays loaded.
    static WAYLAND: OnceLock<Option<Library>> = OnceLock::new();
    if std::env::var_os("XDG_RUNTIME_DIR").is_some_and(|folder| std::path::Path::new(&folder).is_absolute()) {
        return;
    }
    // SAFETY: loading libwayland-client runs no code of note, and the symbol has had this signature since 1.0.
    WAYLAND.get_or_init(|| unsafe {
        let library = Library::new("libwayland-client.so.0").ok()?;
        library
            .get::<unsafe extern "C" fn(LogHandler)>(b"wl_log_set_handler_client")
            .ok()?(discard);
        Some(library)
    });
}
