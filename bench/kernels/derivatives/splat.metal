// Adds Gaussians to a picture, each over 5 by 5 pixels. A splat is its centre, its width and its brightness.
#include <metal_stdlib>
using namespace metal;

kernel void splat(const device float4 *splats, device atomic_float *image, constant int &size,
                  uint id [[thread_position_in_grid]]) {
    float4 s = splats[id];
    float2 centre = s.xy * size;
    for (int j = -2; j <= 2; j++) {
        for (int i = -2; i <= 2; i++) {
            int2 pixel = int2(centre) + int2(i, j);
            float2 d = (float2(pixel) + 0.5f - centre) / (0.5f + s.z);
            atomic_fetch_add_explicit(&image[pixel.y * size + pixel.x], s.w * exp(-dot(d, d)), memory_order_relaxed);
        }
    }
}
