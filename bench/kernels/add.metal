#include <metal_stdlib>
using namespace metal;

kernel void add(const device float4* left [[buffer(0)]],
                const device float4* right [[buffer(1)]],
                device float4* sums [[buffer(2)]],
                uint i [[thread_position_in_grid]])
{
    sums[i] = left[i] + right[i];
}
