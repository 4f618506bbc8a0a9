//! The Rust API's errors as the package's exceptions.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use warpweft::{Diagnostic, Error, Finding, Place};

use crate::helper;

pub fn exception(py: Python<'_>, error: Error) -> PyErr {
    describe(py, &error).map_or_else(|failure| failure, PyErr::from_value)
}

/// An `ArgumentError`.
pub fn refusal(message: impl Into<String>) -> PyErr {
    Python::attach(|py| exception(py, Error::InvalidArgument(message.into())))
}

/// The name of an object's type, for messages.
pub fn type_name(value: &Bound<'_, PyAny>) -> String {
    let name = value.get_type().name();
    name.map_or_else(|_| "object".into(), |name| name.to_string())
}

/// The value that goes with `name`, which is one of the choices of an option.
pub fn choose<T: Copy>(option: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(known, _)| *known == name);
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        refusal(format!("`{option}` is one of {}, not `{name}`", names.join(", ")))
    })
}

fn describe<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let class = match error {
        Error::Interrupted => return Err(PyKeyboardInterrupt::new_err(())),
        Error::InvalidArgument(_) | Error::InvalidData(_) | Error::MissingBindings { .. } => "ArgumentError",
        Error::Compile(_) => "CompileError",
        Error::Findings(_) => "FindingsError",
        Error::Assertion { .. } => "KernelAssertionError",
        Error::NoDevice(_) | Error::Driver(_) => "DeviceError",
        Error::NoDerivative(_) => "DerivativeError",
        Error::Unsupported(_) => "UnsupportedError",
        Error::OutOfMemory { .. } => "OutOfMemoryError",
        _ => "Error",
    };
    let exception = helper(py, "_errors", class)?.call1((error.to_string(),))?;
    match error {
        Error::Compile(all) => exception.setattr("diagnostics", diagnostics(py, all)?)?,
        Error::Findings(all) => {
            let findings: PyResult<Vec<_>> = all.iter().map(|it| finding(py, it)).collect();
            exception.setattr("findings", findings?)?;
        }
        Error::Assertion { place: at, .. } | Error::NoDerivative(Diagnostic { place: at, .. }) => {
            exception.setattr("place", at.as_ref().map(|at| place(py, at)).transpose()?)?;
        }
        _ => {}
    }
    Ok(exception)
}

pub fn diagnostics<'py>(py: Python<'py>, all: &[Diagnostic]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let convert = |diagnostic: &Diagnostic| {
        let at = diagnostic.place.as_ref().map(|at| place(py, at)).transpose()?;
        helper(py, "_errors", "Diagnostic")?.call1((diagnostic.is_error, &diagnostic.message, at))
    };
    all.iter().map(convert).collect()
}

fn finding<'py>(py: Python<'py>, finding: &Finding) -> PyResult<Bound<'py, PyAny>> {
    let places: PyResult<Vec<_>> = finding.places.iter().map(|(at, _)| place(py, at)).collect();
    let fields = (finding.kind.to_string(), &finding.message, places?, finding.count);
    helper(py, "_errors", "Finding")?.call1(fields)
}

fn place<'py>(py: Python<'py>, place: &Place) -> PyResult<Bound<'py, PyAny>> {
    helper(py, "_errors", "Place")?.call1((&place.file, place.line, place.column))
}
