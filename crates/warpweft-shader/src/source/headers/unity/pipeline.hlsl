// Stands in for the shader library of Unity's scriptable render pipelines.
#pragma once
#include "UnityShaderVariables.cginc"

#define real float
#define real2 float2
#define real3 float3
#define real4 float4
#define real2x2 float2x2
#define real3x3 float3x3
#define real4x4 float4x4

#define PI 3.141592653589793
#define TWO_PI (2 * PI)
#define FOUR_PI (4 * PI)
#define HALF_PI (PI / 2)
#define INV_PI (1 / PI)
#define INV_TWO_PI (1 / TWO_PI)
#define INV_FOUR_PI (1 / FOUR_PI)
#define INV_HALF_PI (2 / PI)
#define INV_SQRT2 0.7071067811865476
#define LOG2_E 1.4426950408889634
#define FLT_EPS 5.960464478e-8
#define FLT_MIN 1.175494351e-38
#define FLT_MAX 3.402823466e+38
#define FLT_INF asfloat(0x7F800000)
#define HALF_MAX 65504.0
#define HALF_MIN 6.103515625e-5
#define HALF_EPS 4.8828125e-4
#define UNITY_RAW_FAR_CLIP_VALUE (0.0)
#define UINT_MAX 0xFFFFFFFFu
#define INT_MAX 0x7FFFFFFF
#define ZERO_INITIALIZE(type, name) name = (type)0;

#define TEXTURE2D(name) Texture2D name
#define TEXTURE2D_FLOAT(name) Texture2D name
#define TEXTURE2D_HALF(name) Texture2D name
#define TEXTURE2D_ARRAY(name) Texture2DArray name
#define TYPED_TEXTURE2D(texel, name) Texture2D<texel> name
#define TEXTURECUBE_ARRAY(name) TextureCubeArray name
#define TEXTURE3D(name) Texture3D name
#define TEXTURECUBE(name) TextureCube name
#define RW_TEXTURE2D(texel, name) RWTexture2D<texel> name
#define RW_TEXTURE2D_ARRAY(texel, name) RWTexture2DArray<texel> name
#define RW_TEXTURE3D(texel, name) RWTexture3D<texel> name
#define SAMPLER(name) SamplerState name
#define SAMPLER_CMP(name) SamplerComparisonState name
#define TEXTURE2D_PARAM(name, state) Texture2D name, SamplerState state
#define TEXTURE2D_ARGS(name, state) name, state

#define SAMPLE_TEXTURE2D(name, state, at) name.Sample(state, at)
#define SAMPLE_TEXTURE2D_LOD(name, state, at, level) name.SampleLevel(state, at, level)
#define SAMPLE_TEXTURE2D_ARRAY_LOD(name, state, at, layer, level) \
    name.SampleLevel(state, float3(at, layer), level)
#define SAMPLE_TEXTURE3D_LOD(name, state, at, level) name.SampleLevel(state, at, level)
#define SAMPLE_TEXTURECUBE_LOD(name, state, at, level) name.SampleLevel(state, at, level)
#define LOAD_TEXTURE2D(name, at) name.Load(int3(at, 0))
#define LOAD_TEXTURE2D_LOD(name, at, level) name.Load(int3(at, level))
#define LOAD_TEXTURE2D_ARRAY(name, at, layer) name.Load(int4(at, layer, 0))
#define LOAD_TEXTURE3D(name, at) name.Load(int4(at, 0))
#define LOAD_TEXTURE2D_ARRAY_LOD(name, at, layer, level) name.Load(int4(at, layer, level))
#define LOAD_TEXTURE3D_LOD(name, at, level) name.Load(int4(at, level))
#define GATHER_GREEN_TEXTURE2D(name, state, at) name.GatherGreen(state, at)
#define GATHER_BLUE_TEXTURE2D(name, state, at) name.GatherBlue(state, at)
#define GATHER_ALPHA_TEXTURE2D(name, state, at) name.GatherAlpha(state, at)
#define GATHER_TEXTURE2D(name, state, at) name.Gather(state, at)
#define GATHER_RED_TEXTURE2D(name, state, at) name.GatherRed(state, at)

// There is one view, so a texture with a layer for each eye is a plain one.
#define TEXTURE2D_X TEXTURE2D
#define TEXTURE2D_X_FLOAT TEXTURE2D
#define RW_TEXTURE2D_X RW_TEXTURE2D
#define LOAD_TEXTURE2D_X LOAD_TEXTURE2D
#define LOAD_TEXTURE2D_X_LOD LOAD_TEXTURE2D_LOD
#define SAMPLE_TEXTURE2D_X_LOD SAMPLE_TEXTURE2D_LOD
#define COORD_TEXTURE2D_X(at) (at)
#define UNITY_XR_ASSIGN_VIEW_INDEX(index)

template <typename T> T Sq(T value) { return value * value; }
template <typename T> T Min3(T a, T b, T c) { return min(a, min(b, c)); }
template <typename T> T Max3(T a, T b, T c) { return max(a, max(b, c)); }
float DegToRad(float angle) { return radians(angle); }
float RadToDeg(float angle) { return degrees(angle); }
float3 SafeNormalize(float3 v) { return v * rsqrt(max(dot(v, v), FLT_MIN)); }
float Luminance(float3 color) { return dot(color, float3(0.2126729, 0.7151522, 0.0721750)); }
float Linear01Depth(float depth, float4 planes) { return rcp(depth * planes.x + planes.y); }
float LinearEyeDepth(float depth, float4 planes) { return rcp(depth * planes.z + planes.w); }

template <typename T> void Swap(inout T a, inout T b) { T first = a; a = b; b = first; }
template <typename T, typename U> T PositivePow(T base, U power) { return pow(abs(base), power); }
template <typename T> T Smoothstep01(T x) { return x * x * (3 - 2 * x); }
template <typename T> T Remap(T fromLow, T fromHigh, T low, T high, T x)
{
    return lerp(low, high, (x - fromLow) / (fromHigh - fromLow));
}
float Length2(float3 v) { return dot(v, v); }
float Pow4(float x) { return Sq(Sq(x)); }
float SafeSqrt(float x) { return sqrt(max(x, 0)); }
float FastSign(float x) { return (asuint(x) >> 31) != 0 ? -1.0 : 1.0; }
bool IsNaN(float x) { return isnan(x); }
bool IsInf(float x) { return isinf(x); }
bool IsFinite(float x) { return isfinite(x); }
template <typename T> bool AnyIsNaN(T v) { return any(isnan(v)); }
template <typename T> bool AnyIsInf(T v) { return any(isinf(v)); }
uint DivRoundUp(uint count, uint size) { return (count + size - 1) / size; }
uint BitFieldExtract(uint word, uint first, uint count) { return (word >> first) & ((1u << count) - 1); }
bool IsBitSet(uint word, uint bit) { return ((word >> bit) & 1) != 0; }

// The sRGB transfer function and its inverse, which leave alpha alone.
template <typename T> T SRGBToLinear(T c) { return select(c > 0.04045, pow(abs(c + 0.055) / 1.055, 2.4), c / 12.92); }
template <typename T> T LinearToSRGB(T c) { return select(c > 0.0031308, 1.055 * pow(abs(c), 1 / 2.4) - 0.055, c * 12.92); }
float4 SRGBToLinear(float4 c) { return float4(SRGBToLinear(c.rgb), c.a); }
float4 LinearToSRGB(float4 c) { return float4(LinearToSRGB(c.rgb), c.a); }

// Clip space has y upside down, as on Direct3D.
float4 ComputeClipSpacePosition(float2 uv, float depth) { return float4(2 * uv.x - 1, 1 - 2 * uv.y, depth, 1); }

float3 ComputeWorldSpacePosition(float2 uv, float depth, float4x4 clipToWorld)
{
    float4 position = mul(clipToWorld, ComputeClipSpacePosition(uv, depth));
    return position.xyz / position.w;
}
