//! Pages that are written first, and made executable afterwards.

use std::io;

use memmap2::{Mmap, MmapMut};

pub(super) struct Pages(Mmap);

impl Pages {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        let pages = pages.make_exec()?;
        flush_instruction_caches(&pages)?;
        Ok(Self(pages))
    }

    pub fn code(&self) -> &[u8] {
        &self.0
    }
}

/// On Arm they do not follow writes, and may hold the code that was at these addresses before.
#[cfg(not(windows))]
fn flush_instruction_caches(code: &[u8]) -> io::Result<()> {
    dynasmrt::cache_control::synchronize_icache(code);
    Ok(())
}

/// Windows leaves the instructions for this to its kernel.
#[cfg(windows)]
fn flush_instruction_caches(code: &[u8]) -> io::Result<()> {
    use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    // SAFETY: the range is mapped in this process, and nothing in it changes.
    match unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr().cast(), code.len()) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
