//! Stand-ins for the headers that ship with Unity and with Metal.

use crate::syntax::Language;

const UNITY_SUPPORT: (&str, &str) = ("HLSLSupport.cginc", include_str!("headers/unity/support.hlsl"));
const UNITY_VARIABLES: (&str, &str) = (
    "UnityShaderVariables.cginc",
    include_str!("headers/unity/variables.hlsl"),
);
const UNITY_BUILT_IN: (&str, &str) = ("UnityCG.cginc", include_str!("headers/unity/built_in.hlsl"));
const UNITY_PIPELINE: (&str, &str) = ("Common.hlsl", include_str!("headers/unity/pipeline.hlsl"));
const METAL_LIBRARY: (&str, &str) = ("metal_stdlib", include_str!("headers/metal/stdlib.metal"));
const METAL_TRAITS: (&str, &str) = (
    "metal_type_traits",
    include_str!("headers/metal/type_traits.metal"),
);
const APPLE_TARGETS: (&str, &str) = ("TargetConditionals.h", include_str!("headers/metal/targets.h"));

/// Headers of the built-in render pipeline that compute shaders include for what is in `UnityCG.cginc`.
const UNITY_BUILT_IN_FAMILY: &[&str] = &[
    "unitycg.cginc",
    "autolight.cginc",
    "lighting.cginc",
    "unitydeferredlibrary.cginc",
    "unitygbuffer.cginc",
    "unityglobalillumination.cginc",
    "unityimagebasedlighting.cginc",
    "unityinstancing.cginc",
    "unitylightingcommon.cginc",
    "unitypbslighting.cginc",
    "unityshaderutilities.cginc",
    "unityshadowlibrary.cginc",
    "unitystandardbrdf.cginc",
    "unitystandardconfig.cginc",
    "unitystandardutils.cginc",
];

/// The name and text of the stand-in for a header, if there is one.
pub fn find(language: Language, name: &str) -> Option<(&'static str, &'static str)> {
    match language {
        Language::Hlsl => find_unity(&name.to_ascii_lowercase()),
        Language::Metal => find_metal(name),
    }
}

fn find_unity(name: &str) -> Option<(&'static str, &'static str)> {
    match name {
        "hlslsupport.cginc" => Some(UNITY_SUPPORT),
        "unityshadervariables.cginc" => Some(UNITY_VARIABLES),
        _ if UNITY_BUILT_IN_FAMILY.contains(&name) => Some(UNITY_BUILT_IN),
        _ if name.starts_with("packages/com.unity.render-pipelines.") => Some(UNITY_PIPELINE),
        _ => None,
    }
}

fn find_metal(name: &str) -> Option<(&'static str, &'static str)> {
    let is_standard = name.starts_with("metal_") && !name.contains('.');
    let own = [METAL_TRAITS, APPLE_TARGETS]
        .into_iter()
        .find(|header| header.0 == name);
    own.or((is_standard || name.starts_with("simd/")).then_some(METAL_LIBRARY))
}
