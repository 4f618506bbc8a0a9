struct Pending { uint node, axis; float gap; };

KERNEL port(const float3* points, const float3* queries, float* distances, uint count) {
    uint id = ID(x);
    float3 query = queries[id];
    float best = 3.402823466e38f;
    Pending stack[24];
    int top = 0;
    stack[top++] = {0, 0, 0.0f};
    while (top > 0) {
        Pending next = stack[--top];
        if (next.gap >= best) continue;
        uint node = next.node, axis = next.axis;
        while (node < count) {
            float3 offset = query - points[node];
            best = fminf(best, dot(offset, offset));
            float side = axis == 0 ? offset.x : axis == 1 ? offset.y : offset.z;
            axis = (axis + 1) % 3;
            stack[top++] = {2 * node + (side < 0.0f ? 2 : 1), axis, side * side};
            node = 2 * node + (side < 0.0f ? 1 : 2);
        }
    }
    distances[id] = sqrtf(best);
}
