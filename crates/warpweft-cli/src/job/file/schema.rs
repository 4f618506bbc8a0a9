//! The keys of a job file, as `docs/jobs.md` describes them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::{Spanned, Value};

use crate::data::DecimalMark;
use crate::source::Dialect;

/// Read first and alone, so that a newer file is refused for its version and not for an unknown key.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobFile {
    #[serde(rename = "version")]
    _version: Option<i64>,
    pub file: Option<PathBuf>,
    #[serde(default)]
    pub include: Vec<PathBuf>,
    #[serde(default)]
    pub define: Vec<String>,
    pub hlsl: Option<Dialect>,
    #[serde(default, rename = "16bit_types")]
    pub native_16bit_types: bool,
    #[serde(default)]
    pub flip_y: bool,
    #[serde(default)]
    pub png16: bool,
    pub decimal: Option<DecimalMark>,
    pub numbered_header: Option<bool>,
    pub hash_labels: Option<bool>,
    #[serde(default)]
    pub skip_blank_rows: bool,
    pub show: Option<String>,
    #[serde(default)]
    pub resources: BTreeMap<String, Spanned<Resource>>,
    #[serde(default)]
    pub set: BTreeMap<Spanned<String>, Value>,
    #[serde(default)]
    pub setup: Vec<Spanned<Step>>,
    #[serde(default)]
    pub steps: Vec<Spanned<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    #[serde(rename = "in")]
    pub input: Option<Value>,
    pub new: Option<Value>,
    pub values: Option<Value>,
    pub sampler: Option<String>,
    pub format: Option<String>,
    pub counter: Option<Value>,
    pub out: Option<PathBuf>,
    pub expect: Option<Value>,
    pub tolerance: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub file: Option<PathBuf>,
    pub kernel: Option<String>,
    #[serde(default)]
    pub define: Vec<String>,
    pub groups: Option<Value>,
    pub threads: Option<Value>,
    pub indirect: Option<String>,
    pub group_size: Option<Value>,
    #[serde(default)]
    pub bind: BTreeMap<String, String>,
    #[serde(default)]
    pub level: BTreeMap<String, Value>,
    #[serde(default)]
    pub offset: BTreeMap<String, Value>,
    #[serde(default)]
    pub set: BTreeMap<String, Value>,

    pub steps: Option<Vec<Spanned<Step>>>,
    pub job: Option<PathBuf>,
    pub clear: Option<String>,
    pub copy: Option<String>,
    pub copy_counter: Option<String>,
    pub reset_counter: Option<String>,
    pub to: Option<String>,
    pub at: Option<Value>,

    pub repeat: Option<Value>,
    pub index: Option<String>,
    pub swap: Option<[String; 2]>,
    #[serde(default)]
    pub save: BTreeMap<String, String>,
}
