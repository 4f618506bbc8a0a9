INLINE float3 pull(float4 other, float3 position) {
    float3 offset = make_float3(other.x, other.y, other.z) - position;
    float inverse = 1.0f / sqrtf(dot(offset, offset) + 0.01f);
    return offset * (other.w * inverse * inverse * inverse);
}

KERNEL port(const float4* bodies, float4* accelerations, unsigned count) {
    if (ID(x) >= count) return;
    float4 own = bodies[ID(x)];
    float3 sum = {0.0f, 0.0f, 0.0f};
    for (unsigned i = 0; i < count; i++) sum = sum + pull(bodies[i], make_float3(own.x, own.y, own.z));
    accelerations[ID(x)] = {sum.x / count, sum.y / count, sum.z / count, 0.0f};
}

#ifdef VARIANTS
TUNED_SHAPE(128, 1, 1, 128, 1, 1)
KERNEL tuned(const float4* __restrict__ bodies, float4* accelerations, unsigned count) {
    __shared__ float4 tile[128];
    float4 own = bodies[ID(x)];
    float3 sum = {0.0f, 0.0f, 0.0f};
    for (unsigned start = 0; start < count; start += 128) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int i = 0; i < 128; i++) sum = sum + pull(tile[i], make_float3(own.x, own.y, own.z));
        __syncthreads();
    }
    accelerations[ID(x)] = {sum.x / count, sum.y / count, sum.z / count, 0.0f};
}
#endif
