// Mirrors a point across the line with this normal, if it lies behind it.
INLINE float2 fold(float2 p, float2 normal) {
    float depth = 2.0f * fminf(normal.x * p.x + normal.y * p.y, 0.0f);
    return {p.x - depth * normal.x, p.y - depth * normal.y};
}

INLINE float to_edge(float2 p, float from, float to, float radius) {
    float x = p.x - clamp(p.x, from, to), y = p.y - radius;
    return sqrtf(x * x + y * y) * copysignf(1.0f, y);
}

INLINE uchar4 shade(int column, int row, int side, float time) {
    float2 p = {fabsf((2.0f * column - side) / side), fabsf((2.0f * row - side) / side)};
    float hexagon = to_edge(fold(p, {-0.8660254f, 0.5f}), -0.57735026f * 0.3f, 0.57735026f * 0.3f, 0.3f);
    float2 folded = fold(fold(p, {-0.5f, 0.8660254f}), {0.8660254f, -0.5f});
    float star = to_edge(folded, 0.57735026f * 0.5f, 1.7320508f * 0.5f, 0.5f);
    float blend = fabsf(sinf(time)), d = star * blend + hexagon * (1.0f - blend);

    float3 colour = d > 0.0f ? make_float3(0.9f, 0.6f, 0.3f) : make_float3(0.65f, 0.85f, 1.0f);
    colour = colour * (1.0f - expf(-6.0f * fabsf(d))) * (0.8f + 0.2f * cosf(140.0f * d));
    float t = clamp(fabsf(d) / 0.015f, 0.0f, 1.0f), outline = 1.0f - t * t * (3.0f - 2.0f * t);
    colour = colour + (make_float3(1.0f, 1.0f, 1.0f) - colour) * outline;
    return encode(make_float4(colour.x, colour.y, colour.z, 1.0f));
}

KERNEL port(uchar4* image, int side, float time) { image[ID(y) * side + ID(x)] = shade(ID(x), ID(y), side, time); }

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 256, 4, 1)
KERNEL tuned(uchar4* image, int side, float time) {
    for (int k = 0, row = 4 * blockIdx.y; k < 4; k++, row++) image[row * side + ID(x)] = shade(ID(x), row, side, time);
}
#endif
