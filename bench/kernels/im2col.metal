// Unfolds the windows of a convolution into the rows of a matrix, with a thread for each element.
#include <metal_stdlib>
using namespace metal;

kernel void im2col(device const float *src [[buffer(0)]], device float *dst [[buffer(1)]],
                   constant size_t &numel [[buffer(2)]], constant size_t &channels [[buffer(3)]],
                   constant size_t &h_in [[buffer(4)]], constant size_t &w_in [[buffer(5)]],
                   constant size_t &w_out [[buffer(6)]], constant size_t &window [[buffer(7)]],
                   constant size_t &stride [[buffer(8)]], constant size_t &padding [[buffer(9)]],
                   uint tid [[thread_position_in_grid]]) {
    if (tid >= numel) return;
    size_t rest = tid;
    const size_t kx = rest % window;
    rest /= window;
    const size_t ky = rest % window;
    rest /= window;
    const size_t channel = rest % channels;
    rest /= channels;
    const size_t x = (rest % w_out) * stride + kx;
    const size_t y = (rest / w_out) * stride + ky;
    if (y < padding || y >= h_in + padding || x < padding || x >= w_in + padding) {
        dst[tid] = 0.0f;
    } else {
        dst[tid] = src[(channel * h_in + y - padding) * w_in + x - padding];
    }
}
