constexpr int STEPS = 16;

INLINE int2 snap(float3 corner) { return {(int)(corner.x * STEPS), (int)(corner.y * STEPS)}; }

INLINE int edge(int2 from, int2 to, int2 point) {
    return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

KERNEL port(const float3* corners, uint* depths, uint side) {
    uint id = ID(x);
    float3 first = corners[3 * id], second = corners[3 * id + 1], third = corners[3 * id + 2];
    int2 a = snap(first), b = snap(second), c = snap(third);
    int area = edge(a, b, c);
    if (area <= 0) return;
    float3 slopes = float3{first.z, second.z, third.z} / (float)area;
    int last = (int)side - 1;
    int2 low = {max(min(min(a.x, b.x), c.x) / STEPS, 0), max(min(min(a.y, b.y), c.y) / STEPS, 0)};
    int2 high = {min(max(max(a.x, b.x), c.x) / STEPS, last), min(max(max(a.y, b.y), c.y) / STEPS, last)};
    for (int y = low.y; y <= high.y; y++) {
        for (int x = low.x; x <= high.x; x++) {
            int2 centre = {x * STEPS + STEPS / 2, y * STEPS + STEPS / 2};
            int u = edge(b, c, centre), v = edge(c, a, centre), w = edge(a, b, centre);
            if (u >= 0 && v >= 0 && w >= 0) {
                float depth = dot(slopes, {(float)u, (float)v, (float)w});
                atomicMin(&depths[y * (int)side + x], __float_as_uint(depth));
            }
        }
    }
}
