#define MAX_STEPS 128
#define FAR 8.0f

INLINE float3 magnitude(float3 a) { return {fabsf(a.x), fabsf(a.y), fabsf(a.z)}; }
INLINE float3 frac(float3 a) { return a - float3{floorf(a.x), floorf(a.y), floorf(a.z)}; }

INLINE float Scene(float3 p, int Levels) {
    float3 q = magnitude(p) - 1.0f;
    float d = length(float3{fmaxf(q.x, 0), fmaxf(q.y, 0), fmaxf(q.z, 0)}) + fminf(fmaxf(q.x, fmaxf(q.y, q.z)), 0);
    float scale = 1;
    for (int i = 0; i < Levels; i++) {
        float3 cell = frac(p * scale * 0.5f) * 2.0f - 1.0f;
        scale *= 3;
        float3 r = magnitude(1.0f - 3.0f * magnitude(cell));
        float hole = fminf(fmaxf(r.x, r.y), fminf(fmaxf(r.y, r.z), fmaxf(r.z, r.x)));
        d = fmaxf(d, (hole - 1) / scale);
    }
    return d;
}

INLINE float3 Normal(float3 p, int Levels) {
    auto slope = [=](float3 e) { return Scene(p + e, Levels) - Scene(p - e, Levels); };
    return normalize(float3{slope({0.002f, 0, 0}), slope({0, 0.002f, 0}), slope({0, 0, 0.002f})} + 1e-6f);
}

KERNEL port(uchar4* Result, uint Size, int Levels) {
    uint x = ID(x), y = ID(y);
    if (x >= Size || y >= Size) return;
    float u = (x + 0.5f) / Size - 0.5f, v = (y + 0.5f) / Size - 0.5f;
    float3 origin = {1.3f, 1.2f, -3};
    float3 direction = normalize({u - 0.45f, -v - 0.4f, 1});
    float3 colour = float3{0.6f, 0.7f, 0.9f} - 0.2f * v;
    float t = 0;
    for (int i = 0; i < MAX_STEPS && t < FAR; i++) {
        float3 p = origin + t * direction;
        float d = Scene(p, Levels);
        if (d < 0.001f) {
            float light = 0.2f + 0.8f * __saturatef(dot(Normal(p, Levels), {0.48f, 0.64f, -0.6f}));
            colour = float3{0.9f, 0.7f, 0.5f} * light * (1 - (float)i / MAX_STEPS);
            break;
        }
        t += d;
    }
    Result[y * Size + x] = encode(make_float4(colour.x, colour.y, colour.z, 1));
}
