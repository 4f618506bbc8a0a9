// A step of the material point method with moving least squares, for a fluid in a plane.
#include <metal_stdlib>
using namespace metal;

struct Particle {
    float2 position, velocity;
    float4 affine;
    float volume;
};

constant int SIZE = 512;
constant float DT = 1e-5f, STIFFNESS = 400.0f;

static float weight(float f, int node) {
    float d = abs(f - node);
    return node == 1 ? 0.75f - d * d : 0.5f * (1.5f - d) * (1.5f - d);
}

kernel void scatter(const device Particle *particles, device atomic_float *grid, uint id [[thread_position_in_grid]]) {
    Particle p = particles[id];
    int2 base = int2(p.position * SIZE - 0.5f);
    float2 f = p.position * SIZE - float2(base);
    float stress = -4 * DT * STIFFNESS * SIZE * SIZE * (p.volume - 1);
    float4 a = p.affine + float4(stress, 0, 0, stress);
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) {
            float w = weight(f.x, i) * weight(f.y, j);
            float2 d = (float2(i, j) - f) / SIZE;
            int node = 4 * ((base.y + j) * SIZE + base.x + i);
            atomic_fetch_add_explicit(&grid[node], w * (p.velocity.x + dot(a.xy, d)), memory_order_relaxed);
            atomic_fetch_add_explicit(&grid[node + 1], w * (p.velocity.y + dot(a.zw, d)), memory_order_relaxed);
            atomic_fetch_add_explicit(&grid[node + 2], w, memory_order_relaxed);
        }
    }
}

kernel void update(const device float4 *grid, device float2 *velocities, uint id [[thread_position_in_grid]]) {
    float4 node = grid[id];
    velocities[id] = node.xy / (node.z + 1e-6f) - float2(0, 9.8f * DT);
}

kernel void gather(device Particle *particles, const device float2 *velocities, uint id [[thread_position_in_grid]]) {
    Particle p = particles[id];
    int2 base = int2(p.position * SIZE - 0.5f);
    float2 f = p.position * SIZE - float2(base), velocity = 0;
    float4 affine = 0;
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) {
            float2 v = weight(f.x, i) * weight(f.y, j) * velocities[(base.y + j) * SIZE + base.x + i];
            float2 d = 4 * SIZE * (float2(i, j) - f);
            velocity += v;
            affine += float4(v.x * d, v.y * d);
        }
    }
    particles[id] = {p.position + DT * velocity, velocity, affine, p.volume * (1 + DT * (affine.x + affine.w))};
}
