//! The types of arrays' items, and those of a shader's.

mod element;

use std::fmt;
use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use warpweft::ScalarType;

pub use self::element::{Element, dtype_of};
use crate::error::refusal;

pub type Shape = SmallVec<[usize; 4]>;

/// Each scalar type, with its name in Python and its code in DLPack.
const SCALARS: [(ScalarType, &str, DLDataTypeCode); 13] = [
    (ScalarType::F32, "float32", DLDataTypeCode::FLOAT),
    (ScalarType::F16, "float16", DLDataTypeCode::FLOAT),
    (ScalarType::F64, "float64", DLDataTypeCode::FLOAT),
    (ScalarType::BF16, "bfloat16", DLDataTypeCode::BFLOAT),
    (ScalarType::I8, "int8", DLDataTypeCode::INT),
    (ScalarType::I16, "int16", DLDataTypeCode::INT),
    (ScalarType::I32, "int32", DLDataTypeCode::INT),
    (ScalarType::I64, "int64", DLDataTypeCode::INT),
    (ScalarType::U8, "uint8", DLDataTypeCode::UINT),
    (ScalarType::U16, "uint16", DLDataTypeCode::UINT),
    (ScalarType::U32, "uint32", DLDataTypeCode::UINT),
    (ScalarType::U64, "uint64", DLDataTypeCode::UINT),
    (ScalarType::Bool, "bool", DLDataTypeCode::BOOL),
];

/// What an array holds.
#[derive(Clone)]
pub enum Item {
    Scalar(ScalarType),
    /// A structured dtype of NumPy's.
    Record {
        dtype: Arc<Py<PyAny>>,
        size: usize,
    },
}

impl Item {
    /// The scalar of this DLPack code and size in bytes.
    pub fn of_code(code: DLDataTypeCode, size: usize) -> Option<Self> {
        let found = SCALARS.iter().find(|it| it.2 == code && it.0.size() == size);
        found.map(|it| Self::Scalar(it.0))
    }

    /// What NumPy or PyTorch would take as a dtype, and the axes that it adds if it is a subarray.
    pub fn of_dtype(value: &Bound<'_, PyAny>) -> PyResult<(Self, Shape)> {
        let named = |name: &str| {
            SCALARS
                .iter()
                .find(|it| it.1 == name)
                .map(|it| Self::Scalar(it.0))
        };
        if let Some(scalar) = named(value.str()?.to_str()?.trim_start_matches("torch.")) {
            return Ok((scalar, Shape::new()));
        }
        let whole = value.py().import("numpy")?.call_method1("dtype", (value,))?;
        let (dtype, axes) = (whole.getattr("base")?, whole.getattr("shape")?);
        let is_record = !dtype.getattr("names")?.is_none() && !dtype.getattr("hasobject")?.is_truthy()?;
        let item = match named(dtype.str()?.to_str()?) {
            Some(scalar) => scalar,
            None if is_record => Self::Record {
                size: dtype.getattr("itemsize")?.extract()?,
                dtype: Arc::new(dtype.unbind()),
            },
            None => return Err(refusal(format!("no shader has a type for the dtype {dtype}"))),
        };
        Ok((item, axes.extract::<Vec<usize>>()?.into()))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Record { size, .. } => *size,
        }
    }

    pub fn scalar(&self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            Self::Record { .. } => None,
        }
    }

    pub fn to_dlpack(&self) -> Option<DLDataType> {
        let &(scalar, _, code) = SCALARS.iter().find(|it| Some(it.0) == self.scalar())?;
        Some(DLDataType {
            code,
            bits: 8 * scalar.size() as u8,
            lanes: 1,
        })
    }

    /// NumPy has no `bfloat16`, so it gets the bits.
    pub fn to_numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Scalar(ScalarType::BF16) => Self::Scalar(ScalarType::U16).to_numpy(py),
            Self::Scalar(_) => py.import("numpy")?.call_method1("dtype", (self.to_string(),)),
            Self::Record { dtype, .. } => Ok(dtype.bind(py).clone()),
        }
    }

    /// The bytes of an array of these, unless no memory could hold them.
    pub fn size_of(&self, shape: &[usize]) -> PyResult<usize> {
        let size = shape
            .iter()
            .try_fold(self.size(), |size, &length| size.checked_mul(length));
        size.filter(|&size| isize::try_from(size).is_ok())
            .ok_or_else(|| refusal(format!("no memory could hold {}", describe(self, shape))))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => {
                f.write_str(SCALARS.iter().find(|it| it.0 == *scalar).map_or("?", |it| it.1))
            }
            Self::Record { dtype, .. } => dtype.fmt(f),
        }
    }
}

/// Such as "float32 of shape (4, 3)".
pub fn describe(item: &Item, shape: &[usize]) -> String {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("{item} of shape ({}{comma})", lengths.join(", "))
}

/// An integer, or a sequence of them.
pub fn lengths_of<T: TryFrom<i64>>(value: &Bound<'_, PyAny>, what: &str) -> PyResult<SmallVec<[T; 4]>> {
    let length = |value: Bound<'_, PyAny>| T::try_from(value.extract::<i64>().ok()?).ok();
    let lengths = match value.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().map(length).collect(),
        Err(_) => length(value.clone())
            .map(|only| SmallVec::from_iter([only]))
            .or_else(|| {
                // No shape has more axes, and anything may be here by mistake.
                value.len().ok().filter(|&axes| axes <= 64)?;
                value
                    .try_iter()
                    .ok()?
                    .take(64)
                    .map(|item| length(item.ok()?))
                    .collect()
            }),
    };
    lengths.ok_or_else(|| {
        let shown = value
            .repr()
            .map_or_else(|_| "this".into(), |text| text.to_string());
        let shown: String = shown.chars().take(60).collect();
        let bits = 8 * size_of::<T>().min(size_of::<usize>());
        refusal(format!(
            "{what} is an integer or a tuple of them, from 0 to 2**{bits} - 1, not {shown}"
        ))
    })
}
