//! What the shared core asks of Metal.

use super::function_constants::{self, FunctionConstants};
use super::inputs::ThreadInput;
use super::library::{self, Samplers};
use super::types;
use crate::options::Variant;
use crate::semantic::{
    Call, Dialect, Lowering, Lvalue, Operand, Result, Signature, TemplateArgument, Type, Value,
};
use crate::syntax::ast::{ConstantBuffer, Expr, ExprKind, Variable};

/// The starts of names, and what they belong to.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (
        &[
            "raytracing",
            "intersector",
            "intersection_",
            "acceleration_structure",
            "primitive_acceleration",
            "instance_acceleration",
            "MTLAccelerationStructure",
        ],
        "ray tracing",
    ),
    (&["tensor", "cooperative_tensor", "dextents", "mpp"], "tensors"),
    (&["imageblock"], "imageblocks"),
    (&["visible_function_table"], "function tables"),
    (
        &["command_buffer", "render_command", "compute_command"],
        "indirect command buffers",
    ),
    (&["texture2d_ms", "depth2d_ms"], "multisampled textures"),
    (
        &["dfdx", "dfdy", "fwidth", "discard_fragment"],
        "the fragment stage",
    ),
    (&["rasterization_rate_map"], "rasterization rate maps"),
    (
        &[
            "rgba8unorm",
            "rgba8snorm",
            "srgba8unorm",
            "rgb10a2",
            "rg11b10f",
            "rgb9e5",
        ],
        "packed pixel types",
    ),
];

pub struct Metal<'v> {
    pub function_constants: FunctionConstants<'v>,
    samplers: Samplers,
}

impl<'v> Metal<'v> {
    pub fn new(variant: &'v Variant) -> Self {
        Self {
            function_constants: FunctionConstants::new(&variant.function_constants),
            samplers: Samplers::default(),
        }
    }
}

impl Dialect for Metal<'_> {
    fn builtin_type(&self, cx: &mut Lowering, name: &str, arguments: &[TemplateArgument]) -> Result<Type> {
        types::resolve(cx, name, arguments)
    }

    fn has_type(&self, name: &str) -> bool {
        types::has(name)
    }

    fn has_function(&self, name: &str) -> bool {
        library::has(name)
    }

    fn signature_of(&self, name: &str) -> Option<Signature> {
        library::signature_of(name)
    }

    fn writes_arguments(&self, name: &str) -> bool {
        matches!(name, "sincos" | "modf" | "frexp")
    }

    fn may_be_lambda(&self, callee: &Expr) -> bool {
        !matches!(&callee.kind, ExprKind::Member { member, .. } if library::has_method(&member.ident.name))
    }

    fn builtin_names(&self) -> Vec<&'static str> {
        library::names().chain(types::names()).collect()
    }

    fn unsupported_feature(&self, name: &str) -> Option<&'static str> {
        if Type::parse_numeric(name, |word| {
            (word == "double").then_some(warpweft_ir::Scalar::F64)
        })
        .is_some()
        {
            return Some("a type that Metal does not have");
        }
        let starts_name = |start: &&str| {
            name.strip_prefix(start)
                .is_some_and(|rest| *start != "tensor" || rest.is_empty())
        };
        UNSUPPORTED
            .iter()
            .find(|(starts, _)| starts.iter().any(starts_name))
            .map(|(_, feature)| *feature)
    }

    fn missing_library(&self, name: &str) -> Option<&'static str> {
        const COMMON: [&str; 8] = [
            "access",
            "address",
            "array",
            "coord",
            "filter",
            "mem_flags",
            "metal",
            "numeric_limits",
        ];
        (COMMON.contains(&name) || name.starts_with("memory_order") || name.starts_with("MTL"))
            .then_some("start the file with `#include <metal_stdlib>` and `using namespace metal;`")
    }

    fn call_by_syntax(&self, cx: &mut Lowering, name: &str, arguments: &[Expr]) -> Option<Result<Operand>> {
        (name == "is_function_constant_defined").then(|| self.function_constants.is_defined(cx, arguments))
    }

    fn call_function(&self, cx: &mut Lowering, call: &Call) -> Result<Operand> {
        library::call(cx, call).map(Operand::Value)
    }

    fn call_method(&self, cx: &mut Lowering, object: Value, receiver: &str, call: &Call) -> Result<Operand> {
        if object
            .ty
            .as_object()
            .is_some_and(|object| object.name == types::LOG)
        {
            return library::logging::call_method(cx, call).map(Operand::Value);
        }
        library::call_method(cx, &self.samplers, &object, receiver, call).map(Operand::Value)
    }

    fn construct_object(&self, cx: &mut Lowering, ty: &Type, arguments: &[Operand]) -> Result<Value> {
        match ty.as_object() {
            Some(object) if object.name == types::SAMPLER => self.samplers.construct(cx, ty, arguments),
            Some(object) if object.name == types::LOG => library::logging::construct(cx, ty, arguments),
            _ if arguments.is_empty() => cx.zero(ty),
            _ => Err(cx.error(format!("a `{ty}` cannot be made from a `{}`", arguments[0].ty()))),
        }
    }

    fn global<'a>(
        &self,
        cx: &mut Lowering<'a>,
        variable: &'a Variable,
        _: Option<&'a ConstantBuffer>,
    ) -> Result<Option<Operand>> {
        if let Some(attribute) = function_constants::attribute_of(variable) {
            return self.function_constants.define(cx, variable, attribute).map(Some);
        }
        for name in variable.attributes.iter().map(|attribute| &attribute.name.name) {
            let Some(input) = ThreadInput::named(name) else {
                continue;
            };
            let ty = cx.resolve_type(&variable.ty)?.ty;
            input.check_type(cx, name, &ty)?;
            return Ok(Some(Lvalue::frozen(input.value(cx, &ty), cx.span).into()));
        }
        Ok(None)
    }
}
