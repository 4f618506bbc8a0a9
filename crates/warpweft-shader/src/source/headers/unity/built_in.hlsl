// Stands in for the helpers of Unity's built-in render pipeline that compute shaders use.
#pragma once
#include "UnityShaderVariables.cginc"

#define UNITY_PI 3.141592653589793f
#define UNITY_TWO_PI (2 * UNITY_PI)
#define UNITY_FOUR_PI (4 * UNITY_PI)
#define UNITY_HALF_PI (UNITY_PI / 2)
#define UNITY_INV_PI (1 / UNITY_PI)
#define UNITY_INV_TWO_PI (1 / UNITY_TWO_PI)
#define UNITY_INV_FOUR_PI (1 / UNITY_FOUR_PI)
#define UNITY_INV_HALF_PI (2 / UNITY_PI)

float Linear01Depth(float depth) { return rcp(depth * _ZBufferParams.x + _ZBufferParams.y); }
float LinearEyeDepth(float depth) { return rcp(depth * _ZBufferParams.z + _ZBufferParams.w); }

// The sRGB transfer function and its inverse.
float GammaToLinearSpaceExact(float encoded)
{
    return encoded > 0.04045 ? pow((encoded + 0.055) / 1.055, 2.4) : encoded / 12.92;
}

float LinearToGammaSpaceExact(float light)
{
    return light > 0.0031308 ? 1.055 * pow(light, 1 / 2.4) - 0.055 : 12.92 * max(light, 0);
}

float3 GammaToLinearSpace(float3 c)
{
    return float3(GammaToLinearSpaceExact(c.r), GammaToLinearSpaceExact(c.g), GammaToLinearSpaceExact(c.b));
}

float3 LinearToGammaSpace(float3 c)
{
    return float3(LinearToGammaSpaceExact(c.r), LinearToGammaSpaceExact(c.g), LinearToGammaSpaceExact(c.b));
}

float LinearRgbToLuminance(float3 color) { return dot(color, float3(0.2126729, 0.7151522, 0.0721750)); }

float Luminance(float3 color)
{
#ifdef UNITY_COLORSPACE_GAMMA
    return dot(color, float3(0.22, 0.707, 0.071));
#else
    return dot(color, float3(0.0396819152, 0.45802179, 0.00609653955));
#endif
}

// A normal map holds x in red or in alpha, with one in the other.
float3 UnpackNormal(float4 texel)
{
    float2 across = 2 * float2(texel.r * texel.a, texel.g) - 1;
    return float3(across, sqrt(saturate(1 - dot(across, across))));
}

float DecodeFloatRG(float2 digits) { return digits.x + digits.y / 255; }
float DecodeFloatRGBA(float4 digits) { return DecodeFloatRG(digits.xy) + DecodeFloatRG(digits.zw) / 65025; }

float4 UnityWorldToClipPos(float3 position) { return mul(UNITY_MATRIX_VP, float4(position, 1)); }
float3 UnityWorldToViewPos(float3 position) { return mul(UNITY_MATRIX_V, float4(position, 1)).xyz; }
float3 UnityWorldSpaceViewDir(float3 position) { return _WorldSpaceCameraPos - position; }

float4 UnityObjectToClipPos(float3 position)
{
    return UnityWorldToClipPos(mul(unity_ObjectToWorld, float4(position, 1)).xyz);
}

float4 ComputeScreenPos(float4 clip)
{
    return float4((float2(clip.x, clip.y * _ProjectionParams.x) + clip.w) / 2, clip.zw);
}
