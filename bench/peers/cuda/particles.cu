struct Particle { float3 position, velocity; float life; };

INLINE void advance(Particle& particle, float step) {
    particle.velocity.y -= 9.81f * step;
    particle.position = particle.position + particle.velocity * step;
    if (particle.position.y < 0.0f) {
        particle.position.y = -particle.position.y;
        particle.velocity.y *= -0.8f;
    }
    particle.velocity = particle.velocity * 0.999f;
    particle.life -= step;
}

KERNEL port(Particle* particles, float step) {
    Particle particle = particles[ID(x)];
    advance(particle, step);
    particles[ID(x)] = particle;
}

#ifdef VARIANTS
// Whole lines move between global and shared memory, where the stride does no harm.
TUNED_SHAPE(128, 1, 1, 256, 1, 1)
KERNEL tuned(float4* particles, float step) {
    constexpr int VECTORS = 256 * sizeof(Particle) / sizeof(float4);
    __shared__ float4 staged[VECTORS];
    float4* own = particles + blockIdx.x * VECTORS;
    for (int k = 0, i = threadIdx.x; k < 4; k++, i += 128) if (i < VECTORS) staged[i] = own[i];
    __syncthreads();
    for (int k = 0; k < 2; k++) advance(reinterpret_cast<Particle*>(staged)[threadIdx.x + 128 * k], step);
    __syncthreads();
    for (int k = 0, i = threadIdx.x; k < 4; k++, i += 128) if (i < VECTORS) own[i] = staged[i];
}
#endif
