constexpr uint BATCH = 16 * 16;

struct Splat { float2 centre; float3 conic; float opacity; float3 colour; float depth; };

KERNEL port(const Splat* splats, const uint* sorted, const uint* tile_starts, uchar4* image, uint tiles_across,
            uint width) {
    __shared__ Splat batch[BATCH];
    const uint x = ID(x), y = ID(y), rank = threadIdx.y * blockDim.x + threadIdx.x;
    const uint tile_index = blockIdx.y * tiles_across + blockIdx.x;
    const uint start = tile_starts[tile_index], end = tile_starts[tile_index + 1];
    const float2 pixel = {x + 0.5f, y + 0.5f};

    float3 colour = {};
    float transmittance = 1.0f;
    bool done = false;
    for (uint first = start; first < end; first += BATCH) {
        __syncthreads();
        if (first + rank < end) batch[rank] = splats[sorted[first + rank]];
        __syncthreads();

        const uint count = min(BATCH, end - first);
        for (uint i = 0; i < count && !done; i++) {
            const float2 d = {batch[i].centre.x - pixel.x, batch[i].centre.y - pixel.y};
            const float3 conic = batch[i].conic;
            const float power = 0.5f * (conic.x * d.x * d.x + conic.z * d.y * d.y) + conic.y * d.x * d.y;
            const float alpha = fminf(0.99f, batch[i].opacity * expf(-power));
            if (alpha < 1.0f / 255.0f) continue;
            colour = colour + batch[i].colour * (alpha * transmittance);
            transmittance *= 1.0f - alpha;
            done = transmittance < 1e-4f;
        }
    }
    image[y * width + x] = encode(make_float4(colour.x, colour.y, colour.z, 1.0f - transmittance));
}
