// A matrix product as machine-learning libraries write it: half tiles in threadgroup memory, and float sums.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint TILE = 64, DEPTH = 32, STRIDE = DEPTH + 8;

// sums = left * rightᵀ, of square matrices. A threadgroup makes a tile, and each of its four SIMD-groups a quarter.
kernel void product(device const half4 *left, device const half4 *right, device float *sums, constant uint &side,
                    uint2 tile [[threadgroup_position_in_grid]], uint local [[thread_index_in_threadgroup]],
                    uint team [[simdgroup_index_in_threadgroup]]) {
    threadgroup half lefts[TILE * STRIDE], rights[TILE * STRIDE];
    const uint top = team / 2 * 32, first = team % 2 * 32;
    simdgroup_float8x8 own[16];
    for (uint i = 0; i < 16; i++) own[i] = make_filled_simdgroup_matrix<float, 8>(0);

    for (uint start = 0; start < side; start += DEPTH) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint i = 0; i < 4; i++) {
            const uint row = i * 16 + local / 8, part = local % 8, place = row * STRIDE / 4 + part;
            ((threadgroup half4 *)lefts)[place] = left[((tile.y * TILE + row) * side + start) / 4 + part];
            ((threadgroup half4 *)rights)[place] = right[((tile.x * TILE + row) * side + start) / 4 + part];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint k = 0; k < DEPTH; k += 8) {
            simdgroup_half8x8 a[4], b[4];
            for (uint i = 0; i < 4; i++) {
                simdgroup_load(a[i], lefts, STRIDE, ulong2(k, top + i * 8));
                simdgroup_load(b[i], rights, STRIDE, ulong2(k, first + i * 8), true);
            }
            for (uint i = 0; i < 16; i++) simdgroup_multiply_accumulate(own[i], a[i / 4], b[i % 4], own[i]);
        }
    }
    for (uint i = 0; i < 16; i++) {
        simdgroup_store(own[i], sums, side, ulong2(tile.x * TILE + first + i % 4 * 8, tile.y * TILE + top + i / 4 * 8));
    }
}
