struct Moments { float3 mean; float variance; };

INLINE Moments quadrant(const uchar4* image, int width, int height, float2 centre, float2 direction, int radius) {
    float3 sum = {}, squares = {};
    for (int j = 0; j <= radius; ++j) {
        for (int i = 0; i <= radius; ++i) {
            const int x = clamp((int)floorf(centre.x + direction.x * i), 0, width - 1);
            const int y = clamp((int)floorf(centre.y + direction.y * j), 0, height - 1);
            const float3 colour = xyz(decode(image[y * width + x]));
            sum = sum + colour;
            squares = squares + colour * colour;
        }
    }
    const float share = 1.0f / float((radius + 1) * (radius + 1));
    const float3 mean = sum * share, spread = squares * share - mean * mean;
    return {mean, fabsf(spread.x) + fabsf(spread.y) + fabsf(spread.z)};
}

KERNEL port(const uchar4* inTexture, uchar4* outTexture, int radius, uint width, uint height) {
    uint x = ID(x), y = ID(y);
    if (x >= width || y >= height) return;
    const float2 directions[4] = {{-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    Moments calmest = {{}, 3.402823466e38f};
    for (int k = 0; k < 4; ++k) {
        const Moments moments = quadrant(inTexture, width, height, {x + 0.5f, y + 0.5f}, directions[k], radius);
        if (moments.variance < calmest.variance) calmest = moments;
    }
    outTexture[y * width + x] = encode(make_float4(calmest.mean.x, calmest.mean.y, calmest.mean.z, 1.0f));
}
