INLINE float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

INLINE float next_random(uint& state) {
    state = state * 747796405u + 2891336453u;
    uint word = (state ^ (state >> 16)) * 0x7feb352du;
    return ((word ^ (word >> 15)) >> 8) * (1.0f / 16777216.0f);
}

INLINE uint lower_bound(const float* values, uint count, float wanted) {
    uint low = 0, high = count - 1;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (values[middle] < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

KERNEL port(const float3* vertices, const uint3* triangles, const float* shares, float3* points, float3* normals,
            uint seed, uint triangle_count) {
    uint id = ID(x), state = seed ^ id;
    uint3 corners = triangles[lower_bound(shares, triangle_count, next_random(state))];
    float3 a = vertices[corners.x], b = vertices[corners.y], c = vertices[corners.z];
    float reach = sqrtf(next_random(state));
    float across = next_random(state);
    points[id] = a * (1.0f - reach) + b * (reach * (1.0f - across)) + c * (reach * across);
    normals[id] = normalize(cross(b - a, c - a));
}
