#define GOLDEN_ANGLE 2.3999632f
#define BIAS 0.02f

INLINE float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

KERNEL port(const float* Depth, float* Occlusion, int Size, int SampleCount, float Radius, float TanHalfFov) {
    auto ViewPosition = [=](int x, int y) {
        x = clamp(x, 0, Size - 1), y = clamp(y, 0, Size - 1);
        float u = (x + 0.5f) / Size * 2 - 1, v = (y + 0.5f) / Size * 2 - 1;
        return float3{u * TanHalfFov, v * TanHalfFov, 1} * Depth[y * Size + x];
    };
    int x = ID(x), y = ID(y);
    float3 position = ViewPosition(x, y);
    float3 across = ViewPosition(x + 1, y) - ViewPosition(x - 1, y);
    float3 up = ViewPosition(x, y + 1) - ViewPosition(x, y - 1);
    float3 normal = normalize(cross(up, across));

    float reach = 0.5f * Size * Radius / (position.z * TanHalfFov);
    float rotation = ((x & 3) * 4 + (y & 3)) * 0.39f;
    float sum = 0;
    for (int i = 0; i < SampleCount; i++) {
        float2 direction;
        sincosf(i * GOLDEN_ANGLE + rotation, &direction.y, &direction.x);
        float away = reach * (i + 0.5f) / SampleCount;
        float3 v = ViewPosition(x + (int)(direction.x * away), y + (int)(direction.y * away)) - position;
        sum += fmaxf(dot(v, normal) - BIAS, 0) / (dot(v, v) + 0.01f);
    }
    Occlusion[y * Size + x] = __saturatef(1 - 2 * Radius * sum / SampleCount);
}
