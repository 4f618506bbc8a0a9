#include <metal_stdlib>
using namespace metal;

kernel void sample(texture2d<float> image, sampler smooth, device float* taps, uint id [[thread_position_in_grid]]) {
    taps[id] = image.sample(smooth, float2(0, 0.25f * (id + 1))).r;
}
