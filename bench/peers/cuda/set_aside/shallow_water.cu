#define GRAVITY 9.81f

struct Flux { float3 carried; float slow, fast; };

INLINE Flux flux(float3 water, float2 normal) {
    float speed = (water.y * normal.x + water.z * normal.y) / water.x;
    float celerity = sqrtf(GRAVITY * water.x);
    float pressure = 0.5f * GRAVITY * water.x * water.x;
    float3 carried = water * speed + float3{0.0f, normal.x, normal.y} * pressure;
    return {carried, speed - celerity, speed + celerity};
}

INLINE float3 crossing(float3 left, float3 right, float2 normal) {
    Flux from_left = flux(left, normal), from_right = flux(right, normal);
    float slow = fminf(from_left.slow, from_right.slow), fast = fmaxf(from_left.fast, from_right.fast);
    if (slow >= 0.0f) return from_left.carried;
    if (fast <= 0.0f) return from_right.carried;
    return (from_left.carried * fast - from_right.carried * slow + (right - left) * (slow * fast)) / (fast - slow);
}

INLINE float3 water_at(const float3* cells, int x, int y, int side) {
    return cells[clamp(y, 0, side - 1) * side + clamp(x, 0, side - 1)];
}

KERNEL port(const float3* before, float3* after, int side, float dt_over_dx) {
    int x = ID(x), y = ID(y);
    float3 here = water_at(before, x, y, side);
    float3 west = crossing(water_at(before, x - 1, y, side), here, {1, 0});
    float3 east = crossing(here, water_at(before, x + 1, y, side), {1, 0});
    float3 south = crossing(water_at(before, x, y - 1, side), here, {0, 1});
    float3 north = crossing(here, water_at(before, x, y + 1, side), {0, 1});
    after[y * side + x] = here - (east - west + north - south) * dt_over_dx;
}
