INLINE float3 ToYCoCg(float3 c) {
    return {dot(c, {0.25f, 0.5f, 0.25f}), 0.5f * (c.x - c.z), dot(c, {-0.25f, 0.5f, -0.25f})};
}

INLINE float3 ToRgb(float3 c) { return {c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z}; }

INLINE float3 ClipToBox(float3 colour, float3 centre, float3 extent) {
    float3 offset = colour - centre;
    float3 units = offset / extent;
    float most = fmaxf(fabsf(units.x), fmaxf(fabsf(units.y), fabsf(units.z)));
    return most > 1 ? centre + offset / most : colour;
}

KERNEL port(const uchar4* Current, const uchar4* History, const float* Depth, const float2* Motion, uchar4* Result,
            int Width, int Height, float Feedback) {
    int2 pixel = {(int)ID(x), (int)ID(y)};
    if (pixel.x >= Width || pixel.y >= Height) return;

    float3 sum = {}, squares = {};
    float nearestDepth = 1e30f;
    int2 nearest = pixel;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            int2 tap = {clamp(pixel.x + x, 0, Width - 1), clamp(pixel.y + y, 0, Height - 1)};
            float3 colour = ToYCoCg(xyz(decode(Current[tap.y * Width + tap.x])));
            sum = sum + colour;
            squares = squares + colour * colour;
            float depth = Depth[tap.y * Width + tap.x];
            if (depth < nearestDepth) {
                nearestDepth = depth;
                nearest = tap;
            }
        }
    }
    float3 mean = sum / 9.0f, spread = squares / 9.0f - mean * mean;
    float3 deviation = {sqrtf(fmaxf(spread.x, 1e-4f)), sqrtf(fmaxf(spread.y, 1e-4f)), sqrtf(fmaxf(spread.z, 1e-4f))};

    float3 current = ToYCoCg(xyz(decode(Current[pixel.y * Width + pixel.x])));
    float2 motion = Motion[nearest.y * Width + nearest.x];
    float u = (pixel.x + 0.5f) / Width - motion.x, v = (pixel.y + 0.5f) / Height - motion.y;
    float3 history = current;
    if (u >= 0 && v >= 0 && u <= 1 && v <= 1)
        history = ClipToBox(ToYCoCg(xyz(bilinear(History, Width, taps(u, Width), taps(v, Height)))), mean, deviation);

    float change = fabsf(current.x - history.x) / fmaxf(current.x, fmaxf(history.x, 0.2f));
    float weight = Feedback * (1 - 0.25f * change * change);
    float3 colour = ToRgb(mix(current, history, weight));
    Result[pixel.y * Width + pixel.x] = encode(make_float4(colour.x, colour.y, colour.z, 1));
}
