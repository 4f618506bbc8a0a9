//! The intermediate representation of warpweft, with its builder and passes.
//!
//! Internal to `warpweft`, which is the only stable API.
