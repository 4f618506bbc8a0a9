// Attention, softmax(Q Kᵀ / sqrt(D)) V, in one pass over the keys. With fast math, NVIDIA's tensor cores multiply.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint D = 64;       // the numbers in a query, a key or a value
constant constexpr uint KEYS = 32;    // the keys in a tile
constant constexpr uint BANDS = 2;    // the bands of 8 queries that a SIMD-group has
constant constexpr uint THREADS = 128;
constant constexpr uint STRIDE = D + 8; // keeps a tile's rows in different banks

// A lane holds two neighbours in one row of a matrix. The other lanes of that row differ from it by 1 and by 8.
float row_max(float own) {
    own = max(own, simd_shuffle_xor(own, 1));
    return max(own, simd_shuffle_xor(own, 8));
}
float row_sum(float own) {
    own += simd_shuffle_xor(own, 1);
    return own + simd_shuffle_xor(own, 8);
}
template <typename T> thread vec<T, 2> &own(thread simdgroup_matrix<T, 8, 8> &matrix) {
    return reinterpret_cast<thread vec<T, 2> &>(matrix.thread_elements());
}

// A threadgroup serves 64 queries.
[[max_total_threads_per_threadgroup(THREADS)]]
kernel void attention(device const half2 *queries, device const half4 *keys, device const half4 *values,
                      device float2 *results, constant uint &query_count, constant uint &key_count,
                      uint group [[threadgroup_position_in_grid]], uint local [[thread_index_in_threadgroup]],
                      uint team [[simdgroup_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]]) {
    threadgroup half key_tile[KEYS * STRIDE], value_tile[KEYS * STRIDE];
    const uint first_query = (group * THREADS / 32 + team) * BANDS * 8 + lane / 16 * 4 + lane / 2 % 4;
    const uint column = lane / 8 % 2 * 4 + lane % 2 * 2;

    simdgroup_half8x8 q[BANDS][D / 8];
    simdgroup_float8x8 sums[BANDS][D / 8];
    float highest[BANDS], total[BANDS];
    for (uint band = 0; band < BANDS; band++) {
        const uint query = min(first_query + band * 8, query_count - 1);
        for (uint d = 0; d < D / 8; d++) {
            own(q[band][d]) = queries[(query * D + d * 8 + column) / 2];
            own(sums[band][d]) = 0;
        }
        highest[band] = -INFINITY;
        total[band] = 0;
    }

    for (uint first_key = 0; first_key < key_count; first_key += KEYS) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint i = local; i < KEYS * D / 4; i += THREADS) {
            const uint row = i / (D / 4), part = i % (D / 4), key = min(first_key + row, key_count - 1);
            ((threadgroup half4 *)key_tile)[row * STRIDE / 4 + part] = keys[key * D / 4 + part];
            ((threadgroup half4 *)value_tile)[row * STRIDE / 4 + part] = values[key * D / 4 + part];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);

        simdgroup_float8x8 scores[BANDS][KEYS / 8];
        for (uint k = 0; k < KEYS / 8; k++) {
            for (uint band = 0; band < BANDS; band++) own(scores[band][k]) = 0;
            for (uint d = 0; d < D / 8; d++) {
                simdgroup_half8x8 key;
                simdgroup_load(key, key_tile, STRIDE, ulong2(d * 8, k * 8), true);
                for (uint band = 0; band < BANDS; band++) {
                    simdgroup_multiply_accumulate(scores[band][k], q[band][d], key, scores[band][k]);
                }
            }
        }

        // Weights are relative to the highest score so far. When that rises, what has been summed shrinks.
        simdgroup_half8x8 weights[BANDS][KEYS / 8];
        for (uint band = 0; band < BANDS; band++) {
            float high = highest[band];
            for (uint k = 0; k < KEYS / 8; k++) {
                thread float2 &score = own(scores[band][k]);
                const bool2 exists = first_key + k * 8 + column + uint2(0, 1) < key_count;
                score = select(float2(-INFINITY), score * rsqrt(float(D)), exists);
                high = max3(high, score.x, score.y);
            }
            high = row_max(high);
            const float shrink = exp(highest[band] - high);
            highest[band] = high;
            total[band] *= shrink;
            for (uint d = 0; d < D / 8; d++) own(sums[band][d]) *= shrink;
            for (uint k = 0; k < KEYS / 8; k++) {
                const float2 weight = exp(own(scores[band][k]) - high);
                total[band] += weight.x + weight.y;
                own(weights[band][k]) = half2(weight);
            }
        }

        for (uint k = 0; k < KEYS / 8; k++) {
            for (uint d = 0; d < D / 8; d++) {
                simdgroup_half8x8 value;
                simdgroup_load(value, value_tile, STRIDE, ulong2(d * 8, k * 8));
                for (uint band = 0; band < BANDS; band++) {
                    simdgroup_multiply_accumulate(sums[band][d], weights[band][k], value, sums[band][d]);
                }
            }
        }
    }

    for (uint band = 0; band < BANDS; band++) {
        const uint query = first_query + band * 8;
        const float whole = row_sum(total[band]);
        for (uint d = 0; d < D / 8; d++) {
            if (query < query_count) results[(query * D + d * 8 + column) / 2] = own(sums[band][d]) / whole;
        }
    }
}
