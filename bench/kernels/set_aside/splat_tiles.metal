// Blends Gaussian splats from front to back. A threadgroup takes a tile, and fetches its sorted splats in batches.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint BATCH = 16 * 16;

struct Splat {
    float2 centre;
    packed_float3 conic;
    float opacity;
    packed_float3 colour;
    float depth;
};

kernel void blend_splats(device const Splat *splats [[buffer(0)]], device const uint *sorted [[buffer(1)]],
                         device const uint *tile_starts [[buffer(2)]], constant uint &tiles_across [[buffer(3)]],
                         texture2d<float, access::write> image [[texture(0)]], uint2 gid [[thread_position_in_grid]],
                         uint2 tile [[threadgroup_position_in_grid]], uint rank [[thread_index_in_threadgroup]]) {
    threadgroup Splat batch[BATCH];
    const uint tile_index = tile.y * tiles_across + tile.x;
    const uint start = tile_starts[tile_index], end = tile_starts[tile_index + 1];
    const float2 pixel = float2(gid) + 0.5f;

    float3 colour = 0.0f;
    float transmittance = 1.0f;
    bool done = false;
    for (uint first = start; first < end; first += BATCH) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (first + rank < end) batch[rank] = splats[sorted[first + rank]];
        threadgroup_barrier(mem_flags::mem_threadgroup);

        const uint count = min(BATCH, end - first);
        for (uint i = 0; i < count && !done; i++) {
            const float2 d = batch[i].centre - pixel;
            const float3 conic = batch[i].conic;
            const float power = 0.5f * (conic.x * d.x * d.x + conic.z * d.y * d.y) + conic.y * d.x * d.y;
            const float alpha = min(0.99f, batch[i].opacity * exp(-power));
            if (alpha < 1.0f / 255.0f) continue;
            colour += float3(batch[i].colour) * (alpha * transmittance);
            transmittance *= 1.0f - alpha;
            done = transmittance < 1e-4f;
        }
    }
    image.write(float4(colour, 1.0f - transmittance), gid);
}
