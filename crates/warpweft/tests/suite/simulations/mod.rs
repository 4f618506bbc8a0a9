//! Whole programs that use the language and the library together, compared with the host.

mod contacts;
mod fields;
mod solvers;
mod surfaces;
