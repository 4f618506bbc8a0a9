// Thins a point cloud to one point for each voxel of a cube: the mean of the points in it.
#include <metal_stdlib>
using namespace metal;

struct Lattice {
    packed_float3 corner;
    float spacing;
    uint side;
};

// Offsets within the voxel are summed as integers, so the order of the threads cannot change the result.
// That leaves room for a million points in a voxel.
struct Voxel {
    atomic_uint sum[3];
    atomic_uint count;
};

constant float steps = 4096;

kernel void gather(device const packed_float3* points [[buffer(0)]],
                   device Voxel* voxels [[buffer(1)]],
                   constant Lattice& lattice [[buffer(2)]],
                   uint id [[thread_position_in_grid]]) {
    const float3 scaled = (float3(points[id]) - float3(lattice.corner)) / lattice.spacing;
    if (!all(scaled >= 0 && scaled < lattice.side)) {
        return;
    }
    const uint3 cell = uint3(scaled);
    device Voxel& voxel = voxels[(cell.z * lattice.side + cell.y) * lattice.side + cell.x];
    for (int axis = 0; axis < 3; ++axis) {
        atomic_fetch_add_explicit(&voxel.sum[axis], uint(fract(scaled[axis]) * steps), memory_order_relaxed);
    }
    atomic_fetch_add_explicit(&voxel.count, 1, memory_order_relaxed);
}

kernel void average(device const uint4* voxels [[buffer(1)]],
                    constant Lattice& lattice [[buffer(2)]],
                    device packed_float3* kept [[buffer(3)]],
                    device atomic_uint* count [[buffer(4)]],
                    uint3 cell [[thread_position_in_grid]]) {
    const uint4 voxel = voxels[(cell.z * lattice.side + cell.y) * lattice.side + cell.x];
    if (voxel.w > 0) {
        const float3 within = (float3(voxel.xyz) / voxel.w + 0.5f) / steps;
        const uint place = atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
        kept[place] = float3(lattice.corner) + (float3(cell) + within) * lattice.spacing;
    }
}
