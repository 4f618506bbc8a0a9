//! Pages as macOS wants them on Arm: mapped with `MAP_JIT`, so that each thread may either write them or run them.
//! The hardened runtime allows that to a program with the entitlement `com.apple.security.cs.allow-jit`.

use std::{io, ptr, slice};

use libc::{MAP_ANON, MAP_FAILED, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

pub(super) struct Pages {
    start: *mut u8,
    size: usize,
}

// SAFETY: the pages are this value's own, and never change once it exists.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let (protection, flags) = (
            PROT_READ | PROT_WRITE | PROT_EXEC,
            MAP_PRIVATE | MAP_ANON | MAP_JIT,
        );
        // SAFETY: this asks for new memory, wherever there is room.
        let start = unsafe { libc::mmap(ptr::null_mut(), code.len(), protection, flags, -1, 0) };
        if start == MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Self {
            start: start.cast(),
            size: code.len(),
        };
        // SAFETY: the pages have room for the code. While this thread may write such pages, it runs none.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            pages.start.copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::pthread_jit_write_protect_np(1);
        }
        dynasmrt::cache_control::synchronize_icache(pages.code());
        Ok(pages)
    }

    pub fn code(&self) -> &[u8] {
        // SAFETY: the pages are mapped and readable until they are dropped.
        unsafe { slice::from_raw_parts(self.start, self.size) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the pages any more.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}
