// examples/src/sph.rs line by line. In place of the library's grid is the usual one: cells as wide as the radius over
// the known tank, drops sorted into them by CUB, and a loop over 27 cells. With ROWS, three cells in a row are one loop.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace sph {

constexpr float SOUND_SPEED = 15;

struct Droplet { float3 position, velocity; };
struct Water { float mass, radius; };
struct Grid { int size; float scale; const uint* starts; const float4* positions; };

// There is a margin of empty cells around the tank.
INLINE int cell_of(float3 position, Grid grid) {
    auto along = [&](float x) { return clamp((int)floorf(x * grid.scale) + 2, 1, grid.size - 2); };
    return (along(position.z) * grid.size + along(position.y)) * grid.size + along(position.x);
}

__global__ void assign(const Droplet* drops, int count, Grid grid, uint* cells, uint* order, uint* counts) {
    if (ID(x) >= count) return;
    int cell = cell_of(drops[ID(x)].position, grid);
    cells[ID(x)] = cell, order[ID(x)] = ID(x);
    atomicAdd(&counts[cell], 1);
}

__global__ void reorder(const Droplet* drops, int count, const uint* order, Droplet* sorted, float4* positions) {
    if (ID(x) >= count) return;
    Droplet drop = drops[order[ID(x)]];
    sorted[ID(x)] = drop;
    positions[ID(x)] = {drop.position.x, drop.position.y, drop.position.z, 0};
}

template <bool ROWS, class Visit> INLINE void within(Grid grid, float3 centre, float radius, Visit visit) {
    int home = cell_of(centre, grid), run = ROWS ? 3 : 1;
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x += run) {
                int cell = home + (z * grid.size + y) * grid.size + x;
                for (uint other = __ldg(&grid.starts[cell]), end = __ldg(&grid.starts[cell + run]); other < end; other++) {
                    float3 offset = xyz(__ldg(&grid.positions[other])) - centre;
                    float squared = dot(offset, offset);
                    if (squared <= radius * radius) visit(other, offset, squared);
                }
            }
}

INLINE float cube(float x) { return x * x * x; }
INLINE float pressure(float density) { return SOUND_SPEED * SOUND_SPEED * fmaxf(density - 1, 0); }

template <bool ROWS> __global__ void weigh(const Droplet* __restrict__ drops, int count, Grid grid, Water water, float* densities) {
    if (ID(x) >= count) return;
    float radius = water.radius, sum = 0;
    within<ROWS>(grid, drops[ID(x)].position, radius, [&](uint, float3, float squared) { sum += cube(radius * radius - squared); });
    densities[ID(x)] = water.mass * 315 / (64 * PI * cube(cube(radius))) * sum;
}

template <bool ROWS>
__global__ void advance(const Droplet* __restrict__ drops, int count, Grid grid, Water water,
                        const float* __restrict__ densities, Droplet* __restrict__ moved, float dt) {
    if (ID(x) >= count) return;
    float3 position = drops[ID(x)].position, velocity = drops[ID(x)].velocity, force = {};
    float radius = water.radius, viscosity = 0.01f * SOUND_SPEED * radius, own = densities[ID(x)];
    within<ROWS>(grid, position, radius, [&](uint other, float3 offset, float squared) {
        if (!(squared > 0)) return;
        float distance = sqrtf(squared), density = densities[other];
        float push = 0.5f * (pressure(own) + pressure(density)) * (radius - distance);
        float3 drag = viscosity * distance * (drops[other].velocity - velocity);
        force = force + (radius - distance) / (distance * density) * (drag - push * offset);
    });
    float3 beyond = position - float3{__saturatef(position.x), __saturatef(position.y), __saturatef(position.z)};
    float3 walls = -(SOUND_SPEED / radius) * (SOUND_SPEED / radius) * beyond;
    float3 acceleration = water.mass * 45 / (PI * cube(radius * radius) * own) * force + walls + float3{0, GRAVITY, 0};
    velocity = velocity + dt * acceleration;
    moved[ID(x)] = {position + dt * velocity, velocity};
}

template <bool ROWS> void run(float dt, Water water) {
    auto start = read_start<Droplet>();
    int count = start.size(), size = (int)(1 / water.radius) + 5, slots = size * size * size + 1, bits = ceil(log2(slots));
    Droplet *drops = allocate<Droplet>(count), *sorted = allocate<Droplet>(count);
    float4* positions = allocate<float4>(count);
    float* densities = allocate<float>(count);
    uint *cells = allocate<uint>(2 * count), *order = allocate<uint>(2 * count), *starts = allocate<uint>(slots);
    size_t room = 64 << 20;
    char* scratch = allocate<char>(room);
    Grid grid = {size, 1 / water.radius, starts, positions};
    measure(start, drops, [&](cudaStream_t stream) {
        cudaMemsetAsync(starts, 0, slots * sizeof(uint), stream);
        assign<<<groups(count), THREADS, 0, stream>>>(drops, count, grid, cells, order, starts);
        check(cub::DeviceScan::ExclusiveSum(scratch, room, starts, starts, slots, stream));
        check(cub::DeviceRadixSort::SortPairs(scratch, room, cells, cells + count, order, order + count, count, 0, bits, stream));
        reorder<<<groups(count), THREADS, 0, stream>>>(drops, count, order + count, sorted, positions);
        weigh<ROWS><<<groups(count), THREADS, 0, stream>>>(sorted, count, grid, water, densities);
        advance<ROWS><<<groups(count), THREADS, 0, stream>>>(sorted, count, grid, water, densities, drops, dt);
    });
}

}  // namespace sph
