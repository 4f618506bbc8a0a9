__device__ const uint2 Edges[12] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3},
                                    {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}};

INLINE uint3 Corner(uint index) { return {index & 1, (index >> 1) & 1, index >> 2}; }
INLINE uint Flatten(uint3 at, uint side) { return (at.z * side + at.y) * side + at.x; }
INLINE float3 to_float(uint3 a) { return {(float)a.x, (float)a.y, (float)a.z}; }

KERNEL port(const float* densities, uint* cells, uint cellsPerAxis, float isoLevel) {
    uint3 id = {ID(x), ID(y), ID(z)};
    if (id.x >= cellsPerAxis || id.y >= cellsPerAxis || id.z >= cellsPerAxis) return;

    float values[8];
    uint inside = 0;
    for (uint i = 0; i < 8; i++) {
        uint3 corner = Corner(i);
        values[i] = densities[Flatten({id.x + corner.x, id.y + corner.y, id.z + corner.z}, cellsPerAxis + 1)];
        if (values[i] < isoLevel) inside |= 1u << i;
    }
    if (inside == 0 || inside == 255) {
        cells[Flatten(id, cellsPerAxis)] = inside << 24;
        return;
    }

    float3 sum = {};
    uint crossings = 0;
    for (uint e = 0; e < 12; e++) {
        uint a = Edges[e].x, b = Edges[e].y;
        if (((inside >> a) & 1) == ((inside >> b) & 1)) continue;
        float t = (isoLevel - values[a]) / (values[b] - values[a]);
        sum = sum + mix(to_float(Corner(a)), to_float(Corner(b)), t);
        crossings++;
    }
    float3 place = sum / (float)crossings * 255.0f + 0.5f;
    cells[Flatten(id, cellsPerAxis)] = (uint)place.x | (uint)place.y << 8 | (uint)place.z << 16 | inside << 24;
}
