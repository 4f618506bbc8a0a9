#define PI 3.14159265f
#define SUN_STEPS 8

constexpr float GroundRadius = 6360, TopRadius = 6420;
constexpr float Mie = 0.004f;

INLINE float DistanceToTop(float3 origin, float3 direction) {
    float b = dot(origin, direction);
    return -b + sqrtf(fmaxf(b * b - dot(origin, origin) + TopRadius * TopRadius, 0));
}

INLINE float2 Density(float3 position) {
    float height = length(position) - GroundRadius;
    return {expf(-height / 8), expf(-height / 1.2f)};
}

INLINE float2 DepthToSun(float3 position, float3 sun) {
    float stride = DistanceToTop(position, sun) / SUN_STEPS;
    float2 depth = {};
    for (int i = 0; i < SUN_STEPS; i++) {
        float2 density = Density(position + sun * ((i + 0.5f) * stride));
        depth = {depth.x + density.x * stride, depth.y + density.y * stride};
    }
    return depth;
}

KERNEL port(float4* Sky, uint Size, int ViewSteps, float SunElevation, float Anisotropy) {
    const float3 Rayleigh = {0.0058f, 0.0135f, 0.0331f};
    uint x = ID(x), y = ID(y);
    float u = (x + 0.5f) / Size, v = (y + 0.5f) / Size;
    float azimuth = 2 * PI * u, elevation = 0.5f * PI * v * v;
    float3 view = {cosf(elevation) * cosf(azimuth), sinf(elevation), cosf(elevation) * sinf(azimuth)};
    float3 sun = {cosf(SunElevation), sinf(SunElevation), 0};
    float3 eye = {0, GroundRadius + 0.2f, 0};

    float stride = DistanceToTop(eye, view) / ViewSteps;
    float2 depth = {};
    float3 air = {}, haze = {};
    for (int i = 0; i < ViewSteps; i++) {
        float3 position = eye + view * ((i + 0.5f) * stride);
        float2 density = Density(position);
        density = {density.x * stride, density.y * stride};
        depth = {depth.x + density.x, depth.y + density.y};
        float2 toSun = DepthToSun(position, sun), total = {depth.x + toSun.x, depth.y + toSun.y};
        float3 lost = Rayleigh * total.x + 1.1f * Mie * total.y;
        float3 transmittance = {expf(-lost.x), expf(-lost.y), expf(-lost.z)};
        air = air + transmittance * density.x;
        haze = haze + transmittance * density.y;
    }

    float mu = dot(view, sun), g = Anisotropy;
    float airPhase = 3 / (16 * PI) * (1 + mu * mu);
    float hazePhase = (1 - g * g) / (4 * PI * powf(1 + g * g - 2 * g * mu, 1.5f));
    float3 radiance = 20.0f * (air * Rayleigh * airPhase + haze * Mie * hazePhase);
    Sky[y * Size + x] = make_float4(radiance.x, radiance.y, radiance.z, 1);
}
