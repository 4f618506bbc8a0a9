//! Pages of machine code. No thread can ever both write and run them.

#[cfg_attr(all(target_os = "macos", target_arch = "aarch64"), path = "apple.rs")]
mod pages;

use warpweft_backend::{Error, Result};

use self::pages::Pages;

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
    pages: Pages,
    entry: usize,
}

/// Fails where a policy forbids making code: SELinux, systemd's `MemoryDenyWriteExecute`, Apple's hardened runtime or
/// Windows's Arbitrary Code Guard.
pub fn check_permission() -> Result<()> {
    let nothing = Image {
        bytes: vec![0],
        entry: 0,
    };
    Executable::new(&nothing).map(drop)
}

impl Executable {
    pub fn new(image: &Image) -> Result<Self> {
        let refused = |error| Error::Driver(format!("the system refuses memory for machine code: {error}"));
        Ok(Self {
            pages: Pages::new(&image.bytes).map_err(refused)?,
            entry: image.entry,
        })
    }

    /// Has this thread's core discard the instructions that it has fetched ahead. On Arm they may be from before
    /// another core wrote these pages, however the two have synchronised.
    pub fn synchronise(&self) {
        dynasmrt::cache_control::prepare_for_execution(self.pages.code());
    }

    /// Runs a row of threads or of groups.
    ///
    /// # Safety
    ///
    /// This thread has called [`synchronise`](Self::synchronise). The context and the frames after it are as the
    /// code's `Layout` describes them, and whatever they point to is alive and as large as they say.
    pub unsafe fn call(&self, context: *mut u8) {
        // SAFETY: the emitter put a function of this type there, and the caller vouches for its arguments.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.pages.code()[self.entry..].as_ptr())(context) }
    }
}
