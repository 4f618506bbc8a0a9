#include <metal_stdlib>
using namespace metal;
struct Settings { float3x3 turn; half2 gain; bool flips; };
kernel void blur(texture2d<half, access::sample> source [[texture(0)]], texture2d<half, access::write> result,
                 constant Settings *settings, ushort2 id [[thread_position_in_grid]]) {
    constexpr sampler smooth(coord::pixel, address::clamp_to_edge, filter::linear);
    if (any(id >= ushort2(result.get_width(), result.get_height()))) return;
    threadgroup float4 row[16];
    array<float, 2> steps = {.5, 1e-3};
    float3 at = settings->turn * float3(float2(id), steps[settings->flips]);
    switch (id.x) { case 1: at.xy = fast::normalize(at.yx); break; default: at *= M_PI_F; }
    row[id.y] = select(float4(0), float4(source.sample(smooth, at.xy)), at.xyzx > 0);
    result.write(half4(reinterpret_cast<threadgroup half4 *>(row)[1].rgb, settings->gain.x), id);
}
