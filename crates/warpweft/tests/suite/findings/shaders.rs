//! Runs a kernel body of one language, with what most of these tests need around it.

use warpweft::prelude::*;
use warpweft::{CheckOptions, Error, Finding, FindingKind};

/// The words of `data` and of `flags`.
pub const WORDS: usize = 4096;

const HLSL_HEAD: &str =
    "RWStructuredBuffer<uint> data, flags; RWByteAddressBuffer bytes; groupshared uint tile[64];";
const HLSL_ENTRY: &str = "[numthreads(64, 1, 1)]
void Main(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex, uint group : SV_GroupID) {";

const METAL_HEAD: &str = "#include <metal_stdlib>\nusing namespace metal;";
const METAL_ENTRY: &str = "kernel void Main(device uint* data, device atomic_uint* flags, device uint* bytes,
    uint id [[thread_position_in_grid]], uint local [[thread_index_in_threadgroup]],
    uint group [[threadgroup_position_in_grid]]) { threadgroup uint tile[64];";

/// A body in groups of 64 threads. What stands before a `---` goes outside the kernel.
pub struct Source {
    file: &'static str,
    text: String,
    groups: u32,
}

pub fn unity(body: &str) -> Source {
    Source::new("test.compute", [HLSL_HEAD, HLSL_ENTRY], body)
}

pub fn metal(body: &str) -> Source {
    Source::new("test.metal", [METAL_HEAD, METAL_ENTRY], body)
}

impl Source {
    fn new(file: &'static str, [head, entry]: [&str; 2], body: &str) -> Self {
        let (outside, body) = body.split_once("---").unwrap_or(("", body));
        Self {
            file,
            text: format!("{head}\n{outside}\n{entry}\n{body}\n}}"),
            groups: 1,
        }
    }

    pub fn groups(self, groups: u32) -> Self {
        Self { groups, ..self }
    }

    pub fn ending_with(mut self, statement: &str) -> Self {
        self.text.insert_str(self.text.len() - "}".len(), statement);
        self
    }

    /// The findings, and what is left in `data` followed by `flags`.
    pub fn run_on(&self, device: &Device) -> (Vec<Finding>, Vec<u32>) {
        let kernel = Shader::from_source(self.file, &self.text).and_then(|shader| shader.kernel("Main"));
        let kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
        let [data, flags] = ["data", "flags"].map(|_| device.buffer_zeroed::<u32>(WORDS).unwrap());
        kernel.set_buffer("data", &data).unwrap();
        kernel.set_buffer("flags", &flags).unwrap();
        kernel
            .set_buffer("bytes", &device.buffer_zeroed::<u32>(WORDS).unwrap())
            .unwrap();
        let findings = match kernel.dispatch(device, Grid::groups(self.groups).group_size(64)) {
            Ok(()) => Vec::new(),
            Err(Error::Findings(findings)) => findings,
            Err(error) => panic!("{error}"),
        };
        (
            findings,
            [data.to_vec().unwrap(), flags.to_vec().unwrap()].concat(),
        )
    }

    pub fn run(&self) -> (Vec<Finding>, Vec<u32>) {
        self.run_on(&Device::checked(CheckOptions::new()))
    }

    /// Gives the words that it leaves.
    #[track_caller]
    pub fn is_clean(&self) -> Vec<u32> {
        let (findings, words) = self.run();
        assert!(
            findings.is_empty(),
            "{}\n{}",
            self.text,
            Error::Findings(findings)
        );
        words
    }

    /// Every finding is of this kind, and the first shows these words.
    #[track_caller]
    pub fn has(&self, kind: FindingKind, words: &[&str]) -> Vec<Finding> {
        let (findings, _) = self.run();
        let shown = findings.first().map(ToString::to_string).unwrap_or_default();
        let is_right = !findings.is_empty()
            && findings.iter().all(|finding| finding.kind == kind)
            && words.iter().all(|word| shown.contains(word));
        assert!(is_right, "{}\n{}", self.text, Error::Findings(findings));
        findings
    }
}
