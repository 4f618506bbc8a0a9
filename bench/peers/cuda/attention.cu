constexpr int HEAD_DIM = 128;
constexpr int SIMD_GROUPS = 8;
constexpr int PER_LANE = HEAD_DIM / 32;

// NVRTC has no cuda_fp16.h of its own.
INLINE float from_half(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

KERNEL port(const float* queries, const unsigned short* keys, const unsigned short* values, float* out, int n_keys,
            float scale) {
    __shared__ float peaks[SIMD_GROUPS], totals[SIMD_GROUPS], partials[SIMD_GROUPS * HEAD_DIM];
    uint head = blockIdx.x, tid = threadIdx.x, simd = tid / 32, lane = tid % 32;
    queries += head * HEAD_DIM + lane * PER_LANE;
    keys += (head * n_keys + simd) * HEAD_DIM + lane * PER_LANE;
    values += (head * n_keys + simd) * HEAD_DIM + lane * PER_LANE;

    float q[PER_LANE], o[PER_LANE];
    for (int j = 0; j < PER_LANE; j++) {
        q[j] = scale * queries[j];
        o[j] = 0.0f;
    }
    float peak = -1e30f, total = 0.0f;
    for (int i = simd; i < n_keys; i += SIMD_GROUPS) {
        float score = 0.0f;
        for (int j = 0; j < PER_LANE; j++) score += q[j] * from_half(keys[j]);
        score = simd_sum(score);
        const float new_peak = fmaxf(peak, score);
        const float decay = expf(peak - new_peak), weight = expf(score - new_peak);
        peak = new_peak;
        total = total * decay + weight;
        for (int j = 0; j < PER_LANE; j++) o[j] = o[j] * decay + weight * from_half(values[j]);
        keys += SIMD_GROUPS * HEAD_DIM;
        values += SIMD_GROUPS * HEAD_DIM;
    }
    if (lane == 0) {
        peaks[simd] = peak;
        totals[simd] = total;
    }
    for (int j = 0; j < PER_LANE; j++) partials[simd * HEAD_DIM + lane * PER_LANE + j] = o[j];
    __syncthreads();

    if (tid < HEAD_DIM) {
        for (int s = 0; s < SIMD_GROUPS; s++) peak = fmaxf(peak, peaks[s]);
        float above = 0.0f, below = 0.0f;
        for (int s = 0; s < SIMD_GROUPS; s++) {
            const float factor = expf(peaks[s] - peak);
            above += factor * partials[s * HEAD_DIM + tid];
            below += factor * totals[s];
        }
        out[head * HEAD_DIM + tid] = above / below;
    }
}
