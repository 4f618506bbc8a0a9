//! `warpweft list`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};
use warpweft::{BufferKind, Layout, LayoutKind, Parameter, ParameterKind, ShaderKernel, TextureKind};

use super::print;
use crate::check::{Compiled, Progress};
use crate::data::element::Element;
use crate::source::SourceOptions;

#[derive(Debug, clap::Args)]
pub struct List {
    /// A .compute, .hlsl or .metal file
    file: PathBuf,
    /// Include the parameters that a kernel does not use
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    source: SourceOptions,
}

impl List {
    pub fn execute(self) -> Result<ExitCode> {
        let compiled = Compiled::shader(&self.file, &self.source, &Progress::new());
        compiled.report();
        for kernel in &compiled.kernels {
            match kernel.group_size() {
                Some([x, y, z]) => print(format_args!("{} (groups of {x}x{y}x{z})", kernel.name()))?,
                None => print(kernel.name())?,
            }
            let mut parameters = kernel.parameters()?;
            parameters.retain(|parameter| parameter.is_used || self.all);
            let width = |text: fn(&Parameter) -> &String| {
                parameters.iter().map(|it| text(it).len()).max().unwrap_or(0)
            };
            let (names, types) = (width(|it| &it.name), width(|it| &it.type_name));
            for parameter @ Parameter { name, type_name, .. } in &parameters {
                print(format_args!(
                    "  {name:names$}  {type_name:types$}  {}",
                    summary(parameter)
                ))?;
            }
        }
        Ok(if compiled.passes() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// The name of a parameter's kind, and the flags that give it a value.
fn kind_of(parameter: &Parameter) -> (&'static str, &'static str) {
    match parameter.kind {
        ParameterKind::Buffer {
            kind: BufferKind::Bytes,
            ..
        } => ("buffer", "--in, --new BYTES"),
        ParameterKind::Buffer { .. } => ("buffer", "--in, --new COUNT"),
        ParameterKind::Texture {
            kind: TextureKind::D1,
            ..
        } => ("texture", "--in, --new COUNT"),
        ParameterKind::Texture { .. } => ("texture", "--in, --new WxH"),
        ParameterKind::Sampler { .. } => ("sampler", "--sampler"),
        ParameterKind::Threadgroup { .. } => ("threadgroup", "--new BYTES"),
        ParameterKind::FunctionConstant { .. } => ("function_constant", "--set"),
        _ => ("constant", "--set"),
    }
}

fn layout_of(parameter: &Parameter) -> Option<&Layout> {
    match &parameter.kind {
        ParameterKind::Constant { layout, .. } | ParameterKind::FunctionConstant { layout, .. } => {
            Some(layout)
        }
        ParameterKind::Buffer { element, .. } | ParameterKind::Threadgroup { element, .. } => Some(element),
        _ => None,
    }
}

fn is_writable(parameter: &Parameter) -> bool {
    matches!(
        parameter.kind,
        ParameterKind::Buffer { writable: true, .. } | ParameterKind::Texture { writable: true, .. }
    )
}

fn summary(parameter: &Parameter) -> String {
    let mut summary = kind_of(parameter).1.to_owned();
    if is_writable(parameter) {
        summary += ", --out";
    }
    if let Some(element) = layout_of(parameter).map(Element::of).filter(Element::is_struct) {
        summary += &format!("; {} bytes: {}", element.size, element.member_list());
    }
    if !parameter.is_used {
        summary += " (unused)";
    }
    summary
}

/// A kernel and its parameters, for `check --json`.
pub fn to_json(kernel: &ShaderKernel) -> Result<Value> {
    let describe = |parameter: &Parameter| {
        json!({
            "name": parameter.name,
            "type": parameter.type_name,
            "kind": kind_of(parameter).0,
            "index": parameter.index,
            "used": parameter.is_used,
            "writable": is_writable(parameter),
            "size": layout_of(parameter).map(Layout::size),
            "layout": layout_of(parameter).map(layout_to_json),
            "length": parameter.array_length,
            "block": match &parameter.kind {
                ParameterKind::Constant { block, .. } => block.as_deref(),
                _ => None,
            },
        })
    };
    let parameters: Value = kernel.parameters()?.iter().map(describe).collect();
    Ok(json!({"name": kernel.name(), "group_size": kernel.group_size(), "parameters": parameters}))
}

fn layout_to_json(layout: &Layout) -> Value {
    let (size, parts) = (layout.size(), layout.parts());
    match layout.kind() {
        LayoutKind::Scalar(scalar) => json!({"size": size, "scalar": scalar.to_string()}),
        LayoutKind::Struct => {
            let fields = parts.iter().map(
                |field| json!({"name": field.name, "offset": field.offset, "layout": layout_to_json(&field.layout)}),
            );
            json!({"size": size, "fields": fields.collect::<Value>()})
        }
        _ => json!({
            "size": size,
            "count": parts.len(),
            "stride": parts.get(1).map_or(size, |second| second.offset),
            "element": parts.first().map(|first| layout_to_json(&first.layout)),
        }),
    }
}
