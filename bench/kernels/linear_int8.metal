// A linear layer with eight-bit activations and weights, and a scale for each output feature.
#include <metal_stdlib>
using namespace metal;

kernel void linear_int8(device const char4 *activations [[buffer(0)]], device const char4 *weights [[buffer(1)]],
                        device const float *scales [[buffer(2)]], device float *output [[buffer(3)]],
                        constant uint &tokens [[buffer(4)]], constant uint &features [[buffer(5)]],
                        constant uint &depth [[buffer(6)]], uint2 gid [[thread_position_in_grid]]) {
    if (gid.x >= features || gid.y >= tokens) return;
    device const char4 *a = activations + gid.y * (depth / 4);
    device const char4 *w = weights + gid.x * (depth / 4);
    int sum = 0;
    for (uint k = 0; k < depth / 4; k++) {
        int4 product = int4(a[k]) * int4(w[k]);
        sum += product.x + product.y + product.z + product.w;
    }
    output[gid.y * features + gid.x] = float(sum) * scales[gid.x];
}
