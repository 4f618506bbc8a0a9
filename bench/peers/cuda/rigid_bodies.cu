#define ANGULAR_DAMPING 0.1f

struct Spatial { float3 angular, linear; };
struct Mass { float3 inertia; float inverse; };

INLINE float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// Quaternions, with the real part in w.
INLINE float4 inverse(float4 q) { return {-q.x, -q.y, -q.z, q.w}; }
INLINE float4 normalize(float4 q) { return q * (1.0f / sqrtf(dot(xyz(q), xyz(q)) + q.w * q.w)); }

INLINE float3 rotate(float4 q, float3 v) {
    float3 axis = xyz(q);
    return v * (q.w * q.w - dot(axis, axis)) + axis * (dot(v, axis) * 2.0f) + cross(axis, v) * (q.w * 2.0f);
}

INLINE float4 product(float4 a, float4 b) {
    float3 axis = a.w * xyz(b) + b.w * xyz(a) + cross(xyz(a), xyz(b));
    return {axis.x, axis.y, axis.z, a.w * b.w - dot(xyz(a), xyz(b))};
}

KERNEL port(const Mass* masses, const Spatial* forces, float3* positions, float4* rotations, Spatial* velocities,
            float dt) {
    const float3 GRAVITY = {0.0f, -9.81f, 0.0f};
    uint id = ID(x);
    Mass mass = masses[id];
    Spatial force = forces[id], velocity = velocities[id];
    float4 rotation = rotations[id];
    float3 linear = velocity.linear + (force.linear * mass.inverse + GRAVITY) * dt;

    float3 spin = rotate(inverse(rotation), velocity.angular);
    float3 torque = rotate(inverse(rotation), force.angular) - cross(spin, mass.inertia * spin);
    float3 angular = rotate(rotation, spin + torque / mass.inertia * dt) * (1.0f - ANGULAR_DAMPING * dt);

    float3 turn = angular * (0.5f * dt);
    positions[id] = positions[id] + linear * dt;
    rotations[id] = normalize(product({turn.x, turn.y, turn.z, 1.0f}, rotation));
    velocities[id] = {angular, linear};
}
