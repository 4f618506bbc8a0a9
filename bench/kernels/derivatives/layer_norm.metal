// A threadgroup normalises a row of 1,024.
#include <metal_stdlib>
using namespace metal;

static float total(float4 values, threadgroup float *partial, uint simd, uint lane) {
    float sum = simd_sum(dot(values, float4(1)));
    if (lane == 0) partial[simd] = sum;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    return simd_sum(lane < 8 ? partial[lane] : 0.0f);
}

kernel void layer_norm(const device float4 *x, const device float4 *gain, const device float4 *bias, device float4 *y,
                       uint id [[thread_position_in_grid]], uint column [[thread_position_in_threadgroup]],
                       uint simd [[simdgroup_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]]) {
    threadgroup float sums[8], squares[8];
    float4 centred = x[id] - total(x[id], sums, simd, lane) / 1024;
    float variance = total(centred * centred, squares, simd, lane) / 1024;
    y[id] = centred * rsqrt(variance + 1e-5f) * gain[column] + bias[column];
}
