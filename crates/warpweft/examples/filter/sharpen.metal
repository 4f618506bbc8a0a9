#include <metal_stdlib>
using namespace metal;

// An unsharp mask: adds back the difference between a pixel and the mean of its neighbourhood.
kernel void sharpen(texture2d<half, access::sample> source [[texture(0)]],
                    texture2d<half, access::write> result [[texture(1)]],
                    constant float &amount [[buffer(0)]],
                    uint2 pixel [[thread_position_in_grid]])
{
    if (pixel.x >= result.get_width() || pixel.y >= result.get_height())
        return;

    constexpr sampler texels(coord::pixel, address::clamp_to_edge);
    float3 mean = 0;
    for (int y = -1; y <= 1; ++y)
        for (int x = -1; x <= 1; ++x)
            mean += float3(source.sample(texels, float2(pixel) + 0.5 + float2(x, y)).rgb) / 9;

    half4 colour = source.read(pixel);
    result.write(half4(half3(mix(mean, float3(colour.rgb), 1 + amount)), colour.a), pixel);
}
