#define EPSILON 0.05f

struct Particle { float3 position; float life; float3 velocity; float size; };

INLINE float3 Hash(uint x, uint y, uint z) {
    uint h = x * 73856093u ^ y * 19349663u ^ z * 83492791u;
    h = (h ^ (h >> 15)) * 0x2c1b3c6du;
    h ^= h >> 12;
    return make_float3(h & 1023, (h >> 10) & 1023, (h >> 20) & 1023) * (2.0f / 1023) - 1.0f;
}

INLINE float3 Noise(float3 p) {
    float3 whole = {floorf(p.x), floorf(p.y), floorf(p.z)};
    int x = whole.x, y = whole.y, z = whole.z;
    float3 f = p - whole;
    float3 w = f * f * (3.0f - 2.0f * f);
    float3 a = mix(Hash(x, y, z), Hash(x + 1, y, z), w.x);
    float3 b = mix(Hash(x, y + 1, z), Hash(x + 1, y + 1, z), w.x);
    float3 c = mix(Hash(x, y, z + 1), Hash(x + 1, y, z + 1), w.x);
    float3 d = mix(Hash(x, y + 1, z + 1), Hash(x + 1, y + 1, z + 1), w.x);
    return mix(mix(a, b, w.y), mix(c, d, w.y), w.z);
}

INLINE float3 Curl(float3 p) {
    float3 dx = Noise(p + float3{EPSILON, 0, 0}) - Noise(p - float3{EPSILON, 0, 0});
    float3 dy = Noise(p + float3{0, EPSILON, 0}) - Noise(p - float3{0, EPSILON, 0});
    float3 dz = Noise(p + float3{0, 0, EPSILON}) - Noise(p - float3{0, 0, EPSILON});
    return float3{dy.z - dz.y, dz.x - dx.z, dx.y - dy.x} / (2 * EPSILON);
}

KERNEL port(Particle* Particles, uint Count, float DeltaTime, float Frequency, float Drag) {
    uint id = ID(x);
    if (id >= Count) return;
    Particle p = Particles[id];
    p.life -= DeltaTime;
    if (p.life < 0) {
        p.position = Hash(id, 1, 2);
        p.velocity = {};
        p.life = 4;
    }
    p.velocity = mix(p.velocity, Curl(p.position * Frequency), Drag);
    p.position = p.position + p.velocity * DeltaTime;
    float t = __saturatef(p.life);
    p.size = t * t * (3 - 2 * t);
    Particles[id] = p;
}
