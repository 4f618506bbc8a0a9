constexpr uint EXPERTS = 128;
constexpr uint PER_LANE = EXPERTS / 32;

INLINE float simd_max(float x) {
    for (int d = 16; d; d /= 2) x = fmaxf(x, __shfl_xor_sync(ALL, x, d));
    return x;
}

INLINE uint simd_min(uint x) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL, x);
#else
    for (int d = 16; d; d /= 2) x = min(x, __shfl_xor_sync(ALL, x, d));
    return x;
#endif
}

KERNEL port(const float* logits, float* gates, uint n_tokens, uint top_k) {
    const uint token = ID(x) / 32, lane = threadIdx.x % 32;
    if (token >= n_tokens) return;

    float scores[PER_LANE], weights[PER_LANE];
    for (uint j = 0; j < PER_LANE; j++) {
        scores[j] = logits[token * EXPERTS + j * 32 + lane];
        weights[j] = 0.0f;
    }
    float peak = 0.0f, total = 0.0f;
    for (uint k = 0; k < top_k; k++) {
        float own = scores[0];
        uint expert = lane;
        for (uint j = 1; j < PER_LANE; j++) {
            if (scores[j] > own) {
                own = scores[j];
                expert = j * 32 + lane;
            }
        }
        const float best = simd_max(own);
        const uint winner = simd_min(own == best ? expert : EXPERTS);
        if (k == 0) peak = best;
        const float weight = expf(best - peak);
        total += weight;
        if (winner == expert) {
            weights[winner / 32] = weight;
            scores[winner / 32] = -3.402823466e38f;
        }
    }
    for (uint j = 0; j < PER_LANE; j++) gates[token * EXPERTS + j * 32 + lane] = weights[j] / total;
}
