// Rotary position embedding: turns each pair of a head's features by an angle that grows with the token's position.
#include <metal_stdlib>
using namespace metal;

kernel void rope(device const float *src [[buffer(0)]], device const int *positions [[buffer(1)]],
                 device float *dst [[buffer(2)]], constant uint &n_heads [[buffer(3)]],
                 constant uint &head_dim [[buffer(4)]], constant float &freq_base [[buffer(5)]],
                 uint3 gid [[thread_position_in_grid]]) {
    const uint pair = gid.x, head = gid.y, token = gid.z;
    const float theta = float(positions[token]) * pow(freq_base, -2.0f * pair / head_dim);
    const float cos_theta = cos(theta), sin_theta = sin(theta);

    const ulong offset = (ulong(token) * n_heads + head) * head_dim + pair;
    device const float *in = src + offset;
    device float *out = dst + offset;
    const float x0 = in[0], x1 = in[head_dim / 2];
    out[0] = x0 * cos_theta - x1 * sin_theta;
    out[head_dim / 2] = x0 * sin_theta + x1 * cos_theta;
}
