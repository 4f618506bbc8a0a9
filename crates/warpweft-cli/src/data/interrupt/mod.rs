//! Holds back Ctrl-C and `kill` while files are replaced. Only Linux can write a file that has no name, and a
//! signal runs no destructor that would remove one.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{self, Write};

pub use self::system::held_back;

/// A writer that fails once a signal is held back, so that the work returns soon.
pub struct Interruptible<W>(pub W);

impl<W: Write> Write for Interruptible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match system::is_interrupted() {
            false => self.0.write(bytes),
            true => Err(io::Error::other("interrupted")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
