// Attention of one new token over a cache of halves. A threadgroup takes a head, and its SIMD-groups share the keys.
#include <metal_stdlib>
using namespace metal;

constant constexpr int HEAD_DIM = 128;
constant constexpr int SIMD_GROUPS = 8;
constant constexpr int PER_LANE = HEAD_DIM / 32;

kernel void attention(device const float *queries [[buffer(0)]], device const half *keys [[buffer(1)]],
                      device const half *values [[buffer(2)]], device float *out [[buffer(3)]],
                      constant int &n_keys [[buffer(4)]], constant float &scale [[buffer(5)]],
                      uint head [[threadgroup_position_in_grid]], uint tid [[thread_position_in_threadgroup]],
                      uint simd [[simdgroup_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]]) {
    threadgroup float peaks[SIMD_GROUPS], totals[SIMD_GROUPS], partials[SIMD_GROUPS * HEAD_DIM];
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
        for (int j = 0; j < PER_LANE; j++) score += q[j] * static_cast<float>(keys[j]);
        score = simd_sum(score);
        const float new_peak = max(peak, score);
        const float decay = exp(peak - new_peak), weight = exp(score - new_peak);
        peak = new_peak;
        total = total * decay + weight;
        for (int j = 0; j < PER_LANE; j++) o[j] = o[j] * decay + weight * static_cast<float>(values[j]);
        keys += SIMD_GROUPS * HEAD_DIM;
        values += SIMD_GROUPS * HEAD_DIM;
    }
    if (lane == 0) {
        peaks[simd] = peak;
        totals[simd] = total;
    }
    for (int j = 0; j < PER_LANE; j++) partials[simd * HEAD_DIM + lane * PER_LANE + j] = o[j];
    threadgroup_barrier(mem_flags::mem_threadgroup);

    if (tid < HEAD_DIM) {
        for (int s = 0; s < SIMD_GROUPS; s++) peak = max(peak, peaks[s]);
        float above = 0.0f, below = 0.0f;
        for (int s = 0; s < SIMD_GROUPS; s++) {
            const float factor = exp(peaks[s] - peak);
            above += factor * partials[s * HEAD_DIM + tid];
            below += factor * totals[s];
        }
        out[head * HEAD_DIM + tid] = above / below;
    }
}
