//! GPU compute from plain Rust, Unity `.compute` and Metal kernels, on any GPU or the CPU.
