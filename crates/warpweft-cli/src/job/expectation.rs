//! What a test expects a resource to hold when its job ends.

use super::Origin;
use super::syntax::{InputFile, Numbers};

#[derive(Clone, Debug)]
pub struct Expectation {
    pub name: String,
    pub expected: Expected,
    pub tolerance: Tolerance,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Expected {
    File(InputFile),
    Values(Numbers),
}

/// A number passes if it is within `absolute + relative * |expected|`, or within `ulps`.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    pub ulps: u64,
    pub any_order: bool,
    /// Whether a NaN passes where one is expected.
    pub equal_nan: bool,
    /// Whether one number gave both `absolute` and `relative`. Only floats then take the second.
    #[serde(skip)]
    pub is_one_number: bool,
}
