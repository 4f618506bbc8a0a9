KERNEL port(const float4* left, const float4* right, float4* sums) {
    sums[ID(x)] = left[ID(x)] + right[ID(x)];
}

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 512, 1, 1)
KERNEL tuned(const float4* __restrict__ left, const float4* __restrict__ right, float4* __restrict__ sums) {
    unsigned i = blockIdx.x * 512 + threadIdx.x;
    sums[i] = left[i] + right[i];
    sums[i + 256] = left[i + 256] + right[i + 256];
}
#endif
