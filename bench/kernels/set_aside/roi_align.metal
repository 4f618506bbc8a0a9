// Pools each detected box of a feature map into a small square of bins, by bilinear samples.
#include <metal_stdlib>
using namespace metal;

template <typename T>
static T interpolate(device const T *plane, int height, int width, T y, T x) {
    if (y < -1 || y > height || x < -1 || x > width) return 0;
    y = clamp(y, T(0), T(height - 1));
    x = clamp(x, T(0), T(width - 1));
    const int top = int(y), left = int(x);
    const int bottom = min(top + 1, height - 1), right = min(left + 1, width - 1);
    const T down = y - top, across = x - left;
    return (1 - down) * ((1 - across) * plane[top * width + left] + across * plane[top * width + right]) +
           down * ((1 - across) * plane[bottom * width + left] + across * plane[bottom * width + right]);
}

kernel void roi_align(device const float *features [[buffer(0)]], device const float4 *boxes [[buffer(1)]],
                      device float *pooled [[buffer(2)]], constant int &count [[buffer(3)]],
                      constant int &channels [[buffer(4)]], constant int &height [[buffer(5)]],
                      constant int &width [[buffer(6)]], constant int &bins [[buffer(7)]],
                      constant int &samples [[buffer(8)]], constant float &scale [[buffer(9)]],
                      uint gid [[thread_position_in_grid]]) {
    const int index = gid;
    if (index >= count) return;
    const int column = index % bins, row = index / bins % bins;
    const int channel = index / bins / bins % channels, n = index / bins / bins / channels;

    const float4 box = boxes[n] * scale - 0.5f;
    const float2 bin = (box.zw - box.xy) / float(bins);
    device const float *plane = features + channel * height * width;
    float sum = 0.0f;
    for (int j = 0; j < samples; j++) {
        const float y = box.y + bin.y * (row + (j + 0.5f) / samples);
        for (int i = 0; i < samples; i++) {
            const float x = box.x + bin.x * (column + (i + 0.5f) / samples);
            sum += interpolate(plane, height, width, y, x);
        }
    }
    pooled[index] = sum / (samples * samples);
}
