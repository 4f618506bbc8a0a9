INLINE int sign(float x) { return (x > 0) - (x < 0); }

INLINE bool IsSolid(const uint* World, int WorldSize, int3 cell) {
    uint index = (cell.z * WorldSize + cell.y) * WorldSize + cell.x;
    return (World[index / 32] >> (index % 32)) & 1;
}

INLINE bool March(const uint* World, int WorldSize, float3 origin, float3 direction, float& travelled, float& light) {
    int3 cell = {(int)floorf(origin.x), (int)floorf(origin.y), (int)floorf(origin.z)};
    int3 stride = {sign(direction.x), sign(direction.y), sign(direction.z)};
    float3 delta = {fabsf(1 / direction.x), fabsf(1 / direction.y), fabsf(1 / direction.z)};
    float3 walls = make_float3(cell.x + max(stride.x, 0), cell.y + max(stride.y, 0), cell.z + max(stride.z, 0));
    float3 next = (walls - origin) / direction;
    travelled = 0;
    light = 1;
    while (cell.x >= 0 && cell.y >= 0 && cell.z >= 0
           && cell.x < WorldSize && cell.y < WorldSize && cell.z < WorldSize) {
        if (IsSolid(World, WorldSize, cell)) return true;
        if (next.x < next.y && next.x < next.z) {
            travelled = next.x; next.x += delta.x; cell.x += stride.x; light = 0.6f;
        } else if (next.y < next.z) {
            travelled = next.y; next.y += delta.y; cell.y += stride.y; light = 1;
        } else {
            travelled = next.z; next.z += delta.z; cell.z += stride.z; light = 0.8f;
        }
    }
    return false;
}

KERNEL port(const uint* World, uchar4* Result, uint Resolution, int WorldSize) {
    const float3 SKY = {0.55f, 0.7f, 0.95f};
    uint x = ID(x), y = ID(y);
    if (x >= Resolution || y >= Resolution) return;
    float u = (x + 0.5f) / Resolution - 0.5f, v = (y + 0.5f) / Resolution - 0.5f;
    float3 origin = float3{0.503f, 0.551f, 0.021f} * (float)WorldSize;
    float3 direction = normalize({u, -v - 0.5f, 1});
    float3 colour = SKY;
    float travelled, light;
    if (March(World, WorldSize, origin, direction, travelled, light))
        colour = mix(SKY, float3{0.35f, 0.6f, 0.25f} * light, expf(-travelled / WorldSize));
    Result[y * Resolution + x] = encode(make_float4(colour.x, colour.y, colour.z, 1));
}
