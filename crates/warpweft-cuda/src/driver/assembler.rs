//! The driver's compiler, from PTX to machine code.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use warpweft_backend::{Cache, Error, Result};

use super::Context;
use super::sys::{self, CUjit_option, CUjitInputType};

const LOG_SIZE: usize = 4096;

/// Machine code for the context's GPU, from the user's cache if it is there.
pub fn machine_code(context: &Context, text: &str) -> Result<Vec<u8>> {
    match Cache::of_user() {
        Some(cache) => cache.get_or_make(&[context.target.as_bytes(), text.as_bytes()], || {
            assemble(context, text)
        }),
        None => assemble(context, text),
    }
}

fn assemble(context: &Context, text: &str) -> Result<Vec<u8>> {
    let mut text = CString::new(text)
        .map_err(|error| Error::Invalid(error.to_string()))?
        .into_bytes_with_nul();
    let mut log = vec![0u8; LOG_SIZE + 1];
    let mut options = [
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    let mut values = [
        log.as_mut_ptr().cast::<c_void>(),
        without_provenance_mut(LOG_SIZE),
    ];
    let (mut state, mut code, mut size) = (null_mut(), null_mut(), 0);
    // SAFETY: the text ends in a zero, and the log is as long as the second option says. The options and the log
    // outlive the link's state, which owns the code until that has been copied.
    let code = context.enter(|| unsafe {
        call!(cuLinkCreate_v2(
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
            &raw mut state
        ))?;
        let (kind, start, name) = (
            CUjitInputType::CU_JIT_INPUT_PTX,
            text.as_mut_ptr().cast(),
            c"kernel".as_ptr(),
        );
        let code = call!(cuLinkAddData_v2(
            state,
            kind,
            start,
            text.len(),
            name,
            0,
            null_mut(),
            null_mut()
        ))
        .and_then(|()| call!(cuLinkComplete(state, &raw mut code, &raw mut size)))
        .map(|()| std::slice::from_raw_parts(code.cast::<u8>(), size).to_vec());
        sys::cuLinkDestroy(state);
        code
    });
    code.map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log)
            .unwrap_or_default()
            .to_string_lossy();
        Error::Driver(format!("{error}\n{log}").trim_end().into())
    })
}
