//! How a texture is filtered, and what lies outside it.

use pyo3::prelude::*;
use warpweft::{Comparison, Filter, Wrap};

use crate::error::choose;

const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];

const WRAPS: [(&str, Wrap); 4] = [
    ("clamp", Wrap::Clamp),
    ("repeat", Wrap::Repeat),
    ("mirror", Wrap::Mirror),
    ("zero", Wrap::Zero),
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("<", Comparison::Less),
    ("<=", Comparison::LessEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterEqual),
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
];

#[derive(FromPyObject)]
enum Wraps {
    All(String),
    Each(String, String, String),
}

/// How a kernel samples a texture. It belongs to no device.
///
/// `filter` and `mip_filter` are `nearest` or `linear`. `wrap` is `clamp`, `repeat`, `mirror` or `zero`, or a tuple of
/// one for each of x, y and z. `compare` is the operator, such as `<=`, between a depth lookup's reference and a texel.
#[pyclass(frozen, eq, hash, module = "warpweft")]
#[derive(PartialEq, Hash)]
pub struct Sampler(pub warpweft::Sampler);

#[pymethods]
impl Sampler {
    #[new]
    #[pyo3(
        signature = (
            filter = "nearest", wrap = Wraps::All("clamp".into()), *,
            mip_filter = None, compare = None, pixel_coordinates = false
        ),
        text_signature = "(filter='nearest', wrap='clamp', *, mip_filter=None, compare=None, pixel_coordinates=False)"
    )]
    fn new(
        filter: &str,
        wrap: Wraps,
        mip_filter: Option<&str>,
        compare: Option<&str>,
        pixel_coordinates: bool,
    ) -> PyResult<Self> {
        let names = match &wrap {
            Wraps::All(all) => [all; 3],
            Wraps::Each(x, y, z) => [x, y, z],
        };
        let [x, y, z] = names.map(|name| choose("wrap", name, &WRAPS));
        let mut sampler = warpweft::Sampler::new(choose("filter", filter, &FILTERS)?, Wrap::Clamp)
            .wrap_axes([x?, y?, z?])
            .mip_filter(choose("mip_filter", mip_filter.unwrap_or(filter), &FILTERS)?);
        if let Some(operator) = compare {
            sampler = sampler.compare(choose("compare", operator, &COMPARISONS)?);
        }
        Ok(Self(if pixel_coordinates {
            sampler.pixel_coordinates()
        } else {
            sampler
        }))
    }
}
