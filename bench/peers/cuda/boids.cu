struct Boid { float3 position, velocity; };

INLINE float3 Limit(float3 force, float maxForce) {
    float size = length(force);
    return size > maxForce ? force * (maxForce / size) : force;
}

KERNEL port(const Boid* boids, float3* forces, int numBoids, float viewRadius, float avoidRadius, float maxForce) {
    int index = ID(x);
    if (index >= numBoids) return;
    Boid self = boids[index];
    float3 heading = {}, centre = {}, avoidance = {};
    int mates = 0;
    for (int i = 0; i < numBoids; i++) {
        if (i == index) continue;
        Boid other = boids[i];
        float3 offset = other.position - self.position;
        float sqrDistance = dot(offset, offset);
        if (sqrDistance < viewRadius * viewRadius) {
            mates++;
            heading = heading + other.velocity;
            centre = centre + offset;
            if (sqrDistance < avoidRadius * avoidRadius) avoidance = avoidance - offset / sqrDistance;
        }
    }
    float3 force = {};
    if (mates > 0)
        force = Limit(heading / (float)mates - self.velocity, maxForce) + Limit(centre / (float)mates, maxForce)
                + 2.0f * Limit(avoidance, maxForce);
    forces[index] = force;
}
