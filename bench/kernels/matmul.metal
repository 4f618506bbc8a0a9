#include <metal_stdlib>
using namespace metal;

constant uint TILE = 16;

kernel void multiply(const device float* left [[buffer(0)]],
                     const device float* right [[buffer(1)]],
                     device float* product [[buffer(2)]],
                     constant uint& side [[buffer(3)]],
                     uint2 cell [[thread_position_in_grid]],
                     uint2 local [[thread_position_in_threadgroup]])
{
    threadgroup float left_tile[TILE][TILE];
    threadgroup float right_tile[TILE][TILE];
    float sum = 0.0f;
    for (uint start = 0; start < side; start += TILE) {
        left_tile[local.y][local.x] = left[cell.y * side + start + local.x];
        right_tile[local.y][local.x] = right[(start + local.y) * side + cell.x];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint k = 0; k < TILE; k++) {
            sum += left_tile[local.y][k] * right_tile[k][local.x];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
    product[cell.y * side + cell.x] = sum;
}
