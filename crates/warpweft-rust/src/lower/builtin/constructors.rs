//! glam's free functions that make a value of their arguments, in order.

use std::any::type_name_of_val;

macro_rules! paths {
    ($($name:ident)*) => {
        [$(type_name_of_val(&glam::$name)),*]
    };
}

/// The path of each, as rustc names it on this host.
pub(super) fn paths() -> impl Iterator<Item = &'static str> {
    let paths = paths! {
        vec2 vec3 vec3a vec4 dvec2 dvec3 dvec4 quat dquat mat2 mat3 mat3a mat4 dmat2 dmat3 dmat4
        i8vec2 i8vec3 i8vec4 u8vec2 u8vec3 u8vec4 i16vec2 i16vec3 i16vec4 u16vec2 u16vec3 u16vec4
        ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 i64vec2 i64vec3 i64vec4 u64vec2 u64vec3 u64vec4
        usizevec2 usizevec3 usizevec4 bvec2 bvec3 bvec3a bvec4 bvec4a
    };
    paths.into_iter()
}
