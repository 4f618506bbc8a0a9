//! The small notations that flags and job files share.

use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail};
use warpweft::{Filter, Format, Number, Sampler, Wrap};

use super::formula::Formula;
pub use crate::data::InputFile;
use crate::data::number;

/// `X[,Y[,Z]]`. The axes that are left out are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple(pub [u32; 3]);

impl Triple {
    pub fn new(lengths: &[u32]) -> Result<Self> {
        if !(1..=3).contains(&lengths.len()) {
            bail!("expected one to three numbers, not {}", lengths.len());
        }
        Ok(Self(std::array::from_fn(|axis| {
            lengths.get(axis).copied().unwrap_or(1)
        })))
    }
}

impl FromStr for Triple {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = |part: &str| {
            part.trim()
                .parse()
                .map_err(|_| anyhow!("`{part}` is not a whole number from 0 to {}", u32::MAX))
        };
        Self::new(
            &text
                .split([',', 'x', 'X'])
                .map(length)
                .collect::<Result<Vec<_>>>()?,
        )
    }
}

impl From<Triple> for Formula {
    fn from(Triple(lengths): Triple) -> Self {
        lengths.map(Number::from).to_vec().into()
    }
}

/// `WxH`: the size of a picture or a window.
pub fn picture_size(text: &str) -> Result<[u32; 2]> {
    match text.parse() {
        Ok(Triple([width @ (1..), height @ (1..), 1])) if text.contains(['x', 'X', ',']) => {
            Ok([width, height])
        }
        _ => bail!("expected a width and a height, such as 640x480 or 800x600"),
    }
}

/// `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

impl<T: FromStr<Err: Into<Error>>> FromStr for Named<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text
            .split_once('=')
            .filter(|(name, value)| !name.is_empty() && !value.is_empty());
        let (name, value) = parts.context("expected NAME=VALUE")?;
        Ok(Self {
            name: name.trim().to_owned(),
            value: value.parse().map_err(Into::into)?,
        })
    }
}

/// `V[,V...]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbers(pub Vec<Number>);

impl FromStr for Numbers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            |part: &str| number::parse(part.trim()).with_context(|| format!("`{part}` is not a number"));
        text.split(',').map(number).collect::<Result<_>>().map(Self)
    }
}

/// `COUNT` or `WxH[xD]`, or a formula for them, and `[:FORMAT]`: the size of a zeroed resource.
#[derive(Clone, Debug)]
pub struct NewSize {
    pub lengths: Formula,
    pub format: Option<Format>,
}

impl FromStr for NewSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (size, format) = text
            .split_once(':')
            .map_or((text, None), |(size, format)| (size, Some(format)));
        let length = |part: &str| part.trim().parse::<u64>().ok().map(Number::from);
        let lengths = match size.split(['x', 'X']).map(length).collect::<Option<Vec<_>>>() {
            Some(lengths) if lengths.len() > 3 => Err(anyhow!("it has more than three axes")),
            Some(lengths) => Ok(lengths.into()),
            None => size.parse(),
        };
        Ok(Self {
            lengths: lengths.with_context(|| format!("`{size}` is not a size: expected COUNT or WxH[xD]"))?,
            format: format.map(|name| name.to_ascii_lowercase().parse()).transpose()?,
        })
    }
}

/// `nearest|linear[,clamp|repeat|mirror]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerText(pub Sampler);

impl FromStr for SamplerText {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (filter, wrap) = text.split_once(',').unwrap_or((text, "clamp"));
        let filter = match filter.trim() {
            "nearest" => Filter::Nearest,
            "linear" => Filter::Linear,
            other => bail!("`{other}` is not a filter: expected nearest or linear"),
        };
        let wrap = match wrap.trim() {
            "clamp" => Wrap::Clamp,
            "repeat" => Wrap::Repeat,
            "mirror" => Wrap::Mirror,
            other => bail!("`{other}` is not a wrap mode: expected clamp, repeat or mirror"),
        };
        Ok(Self(Sampler::new(filter, wrap)))
    }
}

/// The name that a path such as `lights[2].colour` starts with.
pub fn root_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}
