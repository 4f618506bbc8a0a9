// A transformer's gated activation, in halves. Each row holds the gates and then the values. A threadgroup takes a row.
#include <metal_stdlib>
using namespace metal;

kernel void swiglu(device const half *src [[buffer(0)]], device half *dst [[buffer(1)]],
                   constant uint &hidden [[buffer(2)]], uint row [[threadgroup_position_in_grid]],
                   uint tid [[thread_position_in_threadgroup]], uint threads [[threads_per_threadgroup]]) {
    device const half *gates = src + ulong(row) * 2 * hidden;
    device const half *values = gates + hidden;
    device half *out = dst + ulong(row) * hidden;
    for (uint i = tid; i < hidden; i += threads) {
        const float gate = gates[i];
        const float silu = gate / (1.0f + exp(-gate));
        out[i] = half(silu * float(values[i]));
    }
}
