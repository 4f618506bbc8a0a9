//! Pages of machine code. They are written first and made executable afterwards, never both at once.

use memmap2::{Mmap, MmapMut};
use warpweft_backend::{Error, Result};

/// Machine code that runs at any address.
pub struct Image {
    pub bytes: Vec<u8>,
    /// Where a call enters.
    pub entry: usize,
}

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*mut u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*mut u8);

pub struct Executable {
    pages: Mmap,
    entry: usize,
}

impl Executable {
    pub fn new(image: &Image) -> Result<Self> {
        let refused = |error| Error::Driver(format!("the system refuses memory for machine code: {error}"));
        let mut pages = MmapMut::map_anon(image.bytes.len()).map_err(refused)?;
        pages.copy_from_slice(&image.bytes);
        Ok(Self {
            pages: pages.make_exec().map_err(refused)?,
            entry: image.entry,
        })
    }

    /// Runs a row of threads or of groups.
    ///
    /// # Safety
    ///
    /// The context and the frames after it are as the code's `Layout` describes them, and whatever they point
    /// to is alive and as large as they say.
    pub unsafe fn call(&self, context: *mut u8) {
        // SAFETY: the emitter put a function of this type there, and the caller vouches for its arguments.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.pages[self.entry..].as_ptr())(context) }
    }
}
