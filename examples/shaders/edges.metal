// Grey-scale, and Sobel's edge detector.
// warpweft run edges.metal --kernel edges --in source=photo.jpg --new target=800x600:rgba8 --out target=edges.png
#include <metal_stdlib>
using namespace metal;

constant float3 rec709 = float3(0.2126f, 0.7152f, 0.0722f);

// Beyond the border, the border goes on.
static float luma(texture2d<float, access::read> source, int2 at) {
    const int2 last = int2(source.get_width(), source.get_height()) - 1;
    return dot(source.read(uint2(clamp(at, int2(0), last))).rgb, rec709);
}

kernel void grey(texture2d<float, access::read> source [[texture(0)]],
                 texture2d<float, access::write> target [[texture(1)]],
                 uint2 id [[thread_position_in_grid]]) {
    target.write(float4(float3(luma(source, int2(id))), 1), id);
}

kernel void edges(texture2d<float, access::read> source [[texture(0)]],
                  texture2d<float, access::write> target [[texture(1)]],
                  uint2 id [[thread_position_in_grid]]) {
    float2 gradient = 0;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            const float2 weight = float2(x * (2 - abs(y)), y * (2 - abs(x)));
            gradient += weight * luma(source, int2(id) + int2(x, y));
        }
    }
    target.write(float4(float3(length(gradient) / 4), 1), id);
}
