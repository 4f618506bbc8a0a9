#define TILE 16
#define MAX_LIGHTS 256u

struct PointLight { float3 position; float range; float3 colour; };

INLINE float3 clamp(float3 a, float3 low, float3 high) {
    return {clamp(a.x, low.x, high.x), clamp(a.y, low.y, high.y), clamp(a.z, low.z, high.z)};
}

KERNEL port(const float* Depth, const uchar4* Normals, const uchar4* Albedo, const PointLight* Lights, uchar4* Result,
            uint Size, uint LightCount, float TanHalfFov) {
    __shared__ uint nearest, farthest, listed;
    __shared__ uint list[MAX_LIGHTS];
    auto Slope = [=](float x, float y) {
        return float2{(x / Size * 2 - 1) * TanHalfFov, (y / Size * 2 - 1) * TanHalfFov};
    };
    uint x = ID(x), y = ID(y), index = threadIdx.y * TILE + threadIdx.x;
    if (index == 0) {
        nearest = 0x7f7fffff;
        farthest = 0;
        listed = 0;
    }
    __syncthreads();

    float depth = Depth[y * Size + x];
    atomicMin(&nearest, __float_as_uint(depth));
    atomicMax(&farthest, __float_as_uint(depth));
    __syncthreads();

    float front = __uint_as_float(nearest), back = __uint_as_float(farthest);
    float2 first = Slope(blockIdx.x * TILE, blockIdx.y * TILE);
    float2 last = Slope((blockIdx.x + 1) * TILE, (blockIdx.y + 1) * TILE);
    float3 low = {fminf(first.x * front, first.x * back), fminf(first.y * front, first.y * back), front};
    float3 high = {fmaxf(last.x * front, last.x * back), fmaxf(last.y * front, last.y * back), back};
    for (uint i = index; i < LightCount; i += TILE * TILE) {
        float3 gap = Lights[i].position - clamp(Lights[i].position, low, high);
        if (dot(gap, gap) < Lights[i].range * Lights[i].range) {
            uint slot = atomicAdd(&listed, 1u);
            if (slot < MAX_LIGHTS) list[slot] = i;
        }
    }
    __syncthreads();

    float2 slope = Slope(x + 0.5f, y + 0.5f);
    float3 position = float3{slope.x, slope.y, 1} * depth;
    float3 normal = normalize(xyz(decode(Normals[y * Size + x])) * 2.0f - 1.0f);
    float3 lit = {0.05f, 0.05f, 0.05f};
    uint count = min(listed, MAX_LIGHTS);
    for (uint j = 0; j < count; j++) {
        PointLight light = Lights[list[j]];
        float3 toLight = light.position - position;
        float away = length(toLight) + 0.01f;
        float falloff = __saturatef(1 - away / light.range);
        lit = lit + light.colour * (falloff * falloff * __saturatef(dot(normal, toLight) / away));
    }
    float3 colour = xyz(decode(Albedo[y * Size + x])) * lit;
    Result[y * Size + x] = encode(make_float4(colour.x, colour.y, colour.z, 1));
}
