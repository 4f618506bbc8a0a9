//! HLSL's answers to the shared core.

use super::bindings::Bindings;
use super::types;
use super::{intrinsics, objects};

use crate::semantic::{Call, Dialect, Lowering, Operand, Result, TemplateArgument, Type, Value};
use crate::syntax::ast::{ConstantBuffer, Variable};

pub struct Hlsl {
    pub bindings: Bindings,
}

impl Dialect for Hlsl {
    fn builtin_type(&self, cx: &mut Lowering, name: &str, arguments: &[TemplateArgument]) -> Result<Type> {
        types::resolve(cx, name, arguments)
    }

    fn has_type(&self, name: &str) -> bool {
        types::has(name)
    }

    fn has_function(&self, name: &str) -> bool {
        intrinsics::has(name)
    }

    fn writes_arguments(&self, name: &str) -> bool {
        name.starts_with("Interlocked")
            || matches!(name, "GetDimensions" | "sincos" | "modf" | "frexp" | "asuint")
    }

    fn builtin_names(&self) -> Vec<&'static str> {
        types::names().chain(intrinsics::names()).collect()
    }

    fn unsupported_feature(&self, name: &str) -> Option<&'static str> {
        let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Some(match name {
            "ddx" | "ddy" | "ddx_coarse" | "ddy_coarse" | "ddx_fine" | "ddy_fine" | "fwidth" | "clip" => {
                "the fragment stage"
            }
            "ResourceDescriptorHeap" | "SamplerDescriptorHeap" => "descriptor heaps",
            "RayQuery" | "RayDesc" | "RaytracingAccelerationStructure" | "TraceRay" => "ray tracing",
            "noise" => "Shader Model 1",
            "CheckAccessFullyMapped" => "tiled resources",
            "vk" => "Vulkan extensions",
            _ if starts_with_any(&["tex1D", "tex2D", "tex3D", "texCUBE"]) => "sampling with derivatives",
            _ if starts_with_any(&["Texture2DMS", "RWTexture2DMS"]) => "multisampled textures",
            _ if starts_with_any(&["RasterizerOrdered", "EvaluateAttribute", "FeedbackTexture"]) => {
                "the fragment stage"
            }
            _ => return None,
        })
    }

    fn call_function(&self, cx: &mut Lowering, call: &Call) -> Result<Operand> {
        intrinsics::call(cx, call).map(Operand::Value)
    }

    fn call_method(&self, cx: &mut Lowering, object: Value, receiver: &str, call: &Call) -> Result<Operand> {
        objects::call_method(cx, &self.bindings, &object, receiver, call).map(Operand::Value)
    }

    fn global<'a>(
        &self,
        cx: &mut Lowering<'a>,
        variable: &'a Variable,
        block: Option<&'a ConstantBuffer>,
    ) -> Result<Option<Operand>> {
        self.bindings.reach(cx, variable, block)
    }

    fn member(&self, cx: &mut Lowering, object: Value, name: &str) -> Result<Operand> {
        objects::member(cx, &self.bindings, &object, name).map(Operand::Value)
    }

    fn index(&self, cx: &mut Lowering, object: Value, index: Value) -> Result<Operand> {
        objects::index(cx, &self.bindings, object, index)
    }

    fn load_element(&self, cx: &mut Lowering, object: &Value, index: &Value) -> Result<Value> {
        let texture = objects::Texture::of(cx, object)?;
        Ok(texture.read(cx, &index.parts, None))
    }

    fn store_element(&self, cx: &mut Lowering, object: &Value, index: &Value, value: Value) -> Result<()> {
        objects::Texture::of(cx, object)?.write(cx, &index.parts, &value);
        Ok(())
    }
}
