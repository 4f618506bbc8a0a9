INLINE float random(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state ^ (state >> 15)) * 277803737u;
    return (word >> 8) / 16777216.0f;
}

INLINE float scene(float3 p) {
    float ball = length(p - make_float3(-0.8f, 0.0f, 0.0f)) - 0.7f;
    float3 q = make_float3(fabsf(p.x - 0.9f), fabsf(p.y + 0.2f), fabsf(p.z)) - make_float3(0.4f, 0.4f, 0.4f);
    float box = length(make_float3(fmaxf(q.x, 0.0f), fmaxf(q.y, 0.0f), fmaxf(q.z, 0.0f))) - 0.1f;
    return fminf(fminf(ball, box), p.y + 0.7f);
}

INLINE float3 normal_at(float3 p) {
    float here = scene(p);
    return normalize(make_float3(scene(p + make_float3(0.001f, 0.0f, 0.0f)) - here,
                                 scene(p + make_float3(0.0f, 0.001f, 0.0f)) - here,
                                 scene(p + make_float3(0.0f, 0.0f, 0.001f)) - here));
}

INLINE float march(float3 origin, float3 direction) {
    float travelled = 0.0f;
    for (int step = 0; step < 96; step++) {
        float clearance = scene(origin + direction * travelled);
        if (clearance < 0.001f || travelled > 20.0f) break;
        travelled += clearance;
    }
    return travelled;
}

INLINE float3 trace(float3 origin, float3 direction, unsigned& state) {
    float3 carried = {1.0f, 1.0f, 1.0f};
    for (int bounce = 0; bounce < 4; bounce++) {
        float travelled = march(origin, direction);
        if (travelled > 20.0f) return carried * make_float3(0.7f, 0.8f, 1.0f) * (0.75f + 0.25f * direction.y);
        float3 hit = origin + direction * travelled, normal = normal_at(hit);
        float height = 2.0f * random(state) - 1.0f, angle = 6.2831855f * random(state);
        float radius = sqrtf(1.0f - height * height);
        direction = normalize(normal * 1.001f + make_float3(radius * cosf(angle), radius * sinf(angle), height));
        origin = hit + normal * 0.01f;
        carried = carried * make_float3(0.8f, 0.7f, 0.6f);
    }
    return {0.0f, 0.0f, 0.0f};
}

INLINE void draw(uchar4* image, int side, unsigned samples) {
    unsigned state = (ID(y) * side + ID(x)) * 2654435761u;
    float3 sum = {0.0f, 0.0f, 0.0f};
    for (unsigned sample = 0; sample < samples; sample++) {
        float x = (ID(x) + random(state)) / side - 0.5f, y = 0.4f - (ID(y) + random(state)) / side;
        sum = sum + trace(make_float3(0.0f, 0.5f, 4.0f), normalize(make_float3(x, y, -1.0f)), state);
    }
    float3 mean = sum * (1.0f / samples);
    image[ID(y) * side + ID(x)] = encode(make_float4(mean.x, mean.y, mean.z, 1.0f));
}

KERNEL port(uchar4* image, int side, unsigned samples) { draw(image, side, samples); }

#ifdef VARIANTS
TUNED_SHAPE(8, 8, 1, 8, 8, 1)
KERNEL tuned(uchar4* image, int side, unsigned samples) { draw(image, side, samples); }
#endif
