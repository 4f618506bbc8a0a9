// The gates of a mixture of experts: a softmax over each token's best few, and zero for the rest.
// A SIMD-group takes a token.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint EXPERTS = 128;
constant constexpr uint PER_LANE = EXPERTS / 32;

kernel void route(device const float *logits [[buffer(0)]], device float *gates [[buffer(1)]],
                  constant uint &n_tokens [[buffer(2)]], constant uint &top_k [[buffer(3)]],
                  uint gid [[thread_position_in_grid]], uint lane [[thread_index_in_simdgroup]]) {
    const uint token = gid / 32;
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
        const float weight = exp(best - peak);
        total += weight;
        if (winner == expert) {
            weights[winner / 32] = weight;
            scores[winner / 32] = -FLT_MAX;
        }
    }
    for (uint j = 0; j < PER_LANE; j++) gates[token * EXPERTS + j * 32 + lane] = weights[j] / total;
}
