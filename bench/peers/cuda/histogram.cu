INLINE void histogram(const float* values, unsigned* bins, int each) {
    __shared__ unsigned local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (int k = 0; k < each; k++) {
        float value = values[(blockIdx.x * each + k) * 256 + threadIdx.x];
        atomicAdd(&local[min((unsigned)(value * 256), 255u)], 1);
    }
    __syncthreads();
    if (local[threadIdx.x] > 0) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

KERNEL port(const float* values, unsigned* bins) { histogram(values, bins, 1); }

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 16384, 1, 1)
KERNEL tuned(const float* __restrict__ values, unsigned* bins) { histogram(values, bins, 64); }
#endif
