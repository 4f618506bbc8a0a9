// Normalises each row to zero mean and unit variance, with a threadgroup for each.
#include <metal_stdlib>
using namespace metal;

constant uint THREADS = 256;

float group_sum(float value, threadgroup float *scratch, uint tid) {
    scratch[tid] = value;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint stride = THREADS / 2; stride > 0; stride >>= 1) {
        if (tid < stride) scratch[tid] += scratch[tid + stride];
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
    float sum = scratch[0];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    return sum;
}

kernel void layer_norm(device const float *input [[buffer(0)]], device const float *gamma [[buffer(1)]],
                       device const float *beta [[buffer(2)]], device float *output [[buffer(3)]],
                       constant uint &width [[buffer(4)]], constant float &epsilon [[buffer(5)]],
                       uint row [[threadgroup_position_in_grid]], uint tid [[thread_position_in_threadgroup]]) {
    threadgroup float scratch[THREADS];
    device const float *x = input + row * width;
    float sum = 0.0f;
    for (uint i = tid; i < width; i += THREADS) sum += x[i];
    float mean = group_sum(sum, scratch, tid) / width;
    float squares = 0.0f;
    for (uint i = tid; i < width; i += THREADS) squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrt(group_sum(squares, scratch, tid) / width + epsilon);
    for (uint i = tid; i < width; i += THREADS) output[row * width + i] = (x[i] - mean) * scale * gamma[i] + beta[i];
}
