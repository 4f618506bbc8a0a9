// A painterly filter: each pixel takes the mean of the calmest of the four squares that meet at it.
#include <metal_stdlib>
using namespace metal;

struct Moments {
    float3 mean;
    float variance;
};

static Moments quadrant(texture2d<float, access::sample> image, float2 centre, float2 direction, int radius) {
    constexpr sampler nearest(coord::pixel, address::clamp_to_edge, filter::nearest);
    float3 sum = 0.0f, squares = 0.0f;
    for (int j = 0; j <= radius; ++j) {
        for (int i = 0; i <= radius; ++i) {
            const float3 colour = image.sample(nearest, centre + direction * float2(i, j)).rgb;
            sum += colour;
            squares += colour * colour;
        }
    }
    const float share = 1.0f / float((radius + 1) * (radius + 1));
    const float3 mean = sum * share, spread = abs(squares * share - mean * mean);
    return {mean, spread.r + spread.g + spread.b};
}

kernel void kuwahara(texture2d<float, access::sample> inTexture [[texture(0)]],
                     texture2d<float, access::write> outTexture [[texture(1)]],
                     constant int *radius [[buffer(0)]], uint2 gid [[thread_position_in_grid]]) {
    if (gid.x >= outTexture.get_width() || gid.y >= outTexture.get_height()) return;
    const float2 directions[4] = {float2(-1, -1), float2(1, -1), float2(-1, 1), float2(1, 1)};
    Moments calmest = {float3(0.0f), FLT_MAX};
    for (int k = 0; k < 4; ++k) {
        const Moments moments = quadrant(inTexture, float2(gid) + 0.5f, directions[k], *radius);
        if (moments.variance < calmest.variance) calmest = moments;
    }
    outTexture.write(float4(calmest.mean, 1.0f), gid);
}
