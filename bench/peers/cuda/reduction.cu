KERNEL port(const float* values, float* sums) {
    __shared__ float partial[256];
    unsigned index = threadIdx.x;
    partial[index] = values[ID(x)];
    __syncthreads();
    for (unsigned stride = 128; stride > 0; stride >>= 1) {
        if (index < stride) partial[index] += partial[index + stride];
        __syncthreads();
    }
    if (index == 0) sums[blockIdx.x] = partial[0];
}

#ifdef VARIANTS
// One warp does the work of a group.
TUNED_SHAPE(256, 1, 1, 2048, 1, 1)
KERNEL tuned(const float4* values, float* sums) {
    unsigned warp = ID(x) / 32, lane = threadIdx.x % 32;
    float4 four = values[warp * 64 + lane] + values[warp * 64 + lane + 32];
    float sum = (four.x + four.y) + (four.z + four.w);
    for (int distance = 16; distance > 0; distance >>= 1) sum += __shfl_xor_sync(~0u, sum, distance);
    if (lane == 0) sums[warp] = sum;
}
#endif
