//! What can go wrong.

use std::fmt;

use warpweft_backend as backend;
pub use warpweft_backend::FindingKind;

use crate::printable;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The text gives the place and the cause, and `Debug` shows the same text.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No device of that name is present.
    #[error("{}", printable(.0))]
    NoDevice(String),
    /// An allocation failed. The device still works.
    #[error("out of memory: there is no room for {size} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes that were asked for.
        size: u64,
    },
    /// A kernel, resource or launch is past what the device can do.
    #[error("{}", printable(.0))]
    Unsupported(String),
    /// A kernel could not be loaded or compiled. There is at least one error, and there may be warnings.
    #[error("{}", join(.0, "\n\n"))]
    Compile(Vec<Diagnostic>),
    /// A name, size, range, type or resource does not suit the call.
    #[error("{}", printable(.0))]
    InvalidArgument(String),
    /// A kernel uses parameters that have not been set.
    #[error("kernel `{kernel}` uses what has not been set: `{}`", .names.join("`, `"))]
    #[non_exhaustive]
    MissingBindings {
        /// The kernel's name.
        kernel: String,
        /// Every parameter that needs a value.
        names: Vec<String>,
    },
    /// Bytes are not a value of the Rust type, or a value does not fit its type in a kernel.
    #[error("{}", printable(.0))]
    InvalidData(String),
    /// The `checked` device found bugs. The launch has run, and its results can be read.
    #[error("{}", join(.0, "\n"))]
    Findings(Vec<Finding>),
    /// An assertion in a kernel failed, or a Rust kernel did what would panic on the host.
    #[error("{}kernel `{kernel}` failed: {}", .place.as_ref().map_or(String::new(), |at| format!("{at}: ")), printable(.message))]
    #[non_exhaustive]
    Assertion {
        /// The kernel's name.
        kernel: String,
        /// The message of the first failure.
        message: String,
        /// Where the assertion is.
        place: Option<Place>,
    },
    /// A derivative was asked for that could not be right. The message has the line where it is lost, and why.
    #[error("{0}")]
    NoDerivative(Diagnostic),
    /// Kernels appended more items to a buffer than it holds, and the rest were lost.
    #[error("{appended} items were appended to a buffer with room for {capacity}, so the rest were lost")]
    #[non_exhaustive]
    AppendOverflow {
        /// What the buffer's counter says.
        appended: usize,
        /// The buffer's length.
        capacity: usize,
    },
    /// A launch was stopped part of the way, by the flag of [`interruptible`](crate::interruptible).
    #[error("the launch was interrupted")]
    Interrupted,
    /// A file could not be read or written.
    #[error("{}", printable(.message))]
    #[non_exhaustive]
    File {
        /// Which file, and why.
        message: String,
    },
    /// The driver failed, and the device may be lost.
    #[error("{}", printable(.0))]
    Driver(String),
    /// A bug in warpweft.
    #[error("internal error: {}", printable(.0))]
    Internal(String),
}

impl Error {
    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::InvalidArgument(message.into())
    }

    #[cfg(feature = "image")]
    pub(crate) fn file(message: String) -> Self {
        Self::File { message }
    }
}

// `main` and `unwrap` show errors through `Debug`, which would put a whole diagnostic on one line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn join(items: &[impl ToString], separator: &str) -> String {
    items
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(separator)
}

/// "did you mean" and the likeliest of `candidates`, or else a list of them.
pub(crate) fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    match candidates.iter().min_by_key(|candidate| distance(candidate)) {
        None => "there are none".into(),
        Some(closest) if distance(closest) <= name.len() / 3 => format!("did you mean `{closest}`?"),
        Some(_) if candidates.len() <= SHOWN => format!("the choices are {}", candidates.join(", ")),
        Some(_) => format!(
            "the choices are {} and {} more",
            candidates[..SHOWN].join(", "),
            candidates.len() - SHOWN
        ),
    }
}

/// A place in a source file. It shows as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    /// Counts from 1.
    pub column: u32,
}

impl Place {
    pub(crate) fn new(place: &warpweft_ir::SourceLocation) -> Self {
        Self {
            file: place.file.to_string(),
            line: place.line,
            column: place.column,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", printable(&self.file), self.line, self.column)
    }
}

/// An error or a warning about a kernel's source. It shows with its place, source line and notes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// False for a warning.
    pub is_error: bool,
    /// The cause, in one line.
    pub message: String,
    /// Where the source is at fault, if it is.
    pub place: Option<Place>,
    pub(crate) rendered: String,
}

impl Diagnostic {
    pub(crate) fn new(is_error: bool, message: String, place: Option<Place>) -> Self {
        let severity = if is_error { "error" } else { "warning" };
        let rendered = match &place {
            Some(place) => format!("{place}: {severity}: {message}"),
            None => format!("{severity}: {message}"),
        };
        Self {
            is_error,
            message,
            place,
            rendered,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.rendered))
    }
}

/// A bug that the `checked` device found in a kernel. It shows with its places and source lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What sort of bug it is.
    pub kind: FindingKind,
    /// What happened the first time, with the names and numbers involved.
    pub message: String,
    /// The places involved, each with what happened there.
    pub places: Vec<(Place, String)>,
    /// How often it happened at these places.
    pub count: u64,
    rendered: String,
}

impl Finding {
    fn new(finding: backend::Finding) -> Self {
        Self {
            rendered: finding.to_string(),
            kind: finding.kind,
            message: finding.message,
            places: finding
                .places
                .into_iter()
                .map(|(place, what)| (Place::new(&place), what))
                .collect(),
            count: finding.count,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.rendered))
    }
}

#[doc(hidden)]
impl From<backend::Error> for Error {
    fn from(error: backend::Error) -> Self {
        match error {
            backend::Error::Unavailable(text) => Self::NoDevice(text),
            backend::Error::OutOfMemory { size } => Self::OutOfMemory { size },
            backend::Error::Unsupported(text) => Self::Unsupported(text),
            backend::Error::Compile(error) => error.into(),
            backend::Error::Driver(text) => Self::Driver(text),
            backend::Error::Invalid(text) => Self::Internal(text),
            backend::Error::Interrupted => Self::Interrupted,
            backend::Error::Findings(found) => Self::Findings(found.into_iter().map(Finding::new).collect()),
        }
    }
}

#[doc(hidden)]
impl From<warpweft_ir::Error> for Error {
    fn from(error: warpweft_ir::Error) -> Self {
        match error {
            warpweft_ir::Error::Invalid(text) => Self::Internal(text),
            warpweft_ir::Error::MisalignedAtomic { .. } => Self::InvalidArgument(error.to_string()),
            other => Self::Compile(vec![Diagnostic::new(true, other.to_string(), None)]),
        }
    }
}

#[doc(hidden)]
impl From<warpweft_rust::DataError> for Error {
    fn from(error: warpweft_rust::DataError) -> Self {
        Self::InvalidData(error.to_string())
    }
}
