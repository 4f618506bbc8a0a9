// A Julia set whose constant circles the origin.
// warpweft run julia.metal --new image=640x480:rgba8 --set time=3 --out image=julia.png
#include <metal_stdlib>
using namespace metal;

constant int iterations = 256;

kernel void julia(texture2d<float, access::write> image [[texture(0)]],
                  constant float& time [[buffer(0)]],
                  uint2 id [[thread_position_in_grid]]) {
    const float2 size = float2(image.get_width(), image.get_height());
    const float angle = 2.6f + 0.12f * time;
    const float2 c = 0.7885f * float2(cos(angle), sin(angle));

    float2 z = (2 * float2(id) + 1 - size) / size.y * 1.25f;
    int count = 0;
    while (count < iterations && length_squared(z) < 256) {
        z = float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        ++count;
    }

    float3 colour = 0;
    if (count < iterations) {
        const float heat = max(count + 3 - log2(log2(length_squared(z))), 0.0f) / 60;
        colour = 1 - exp(-float3(3 * heat, 1.4f * heat, 0.9f) * float3(heat, heat, sqrt(heat)) - 0.03f);
    }
    image.write(float4(colour, 1), id);
}
