// The distance from each query to the nearest point of a k-d tree that is stored as a heap.
#include <metal_stdlib>
using namespace metal;

struct Pending { uint node; uint axis; float gap; };

kernel void nearest(device const packed_float3 *points [[buffer(0)]],
                    device const packed_float3 *queries [[buffer(1)]], device float *distances [[buffer(2)]],
                    constant uint &count [[buffer(3)]], uint id [[thread_position_in_grid]]) {
    float3 query = queries[id];
    float best = FLT_MAX;
    Pending stack[24];
    int top = 0;
    stack[top++] = {0, 0, 0.0f};
    while (top > 0) {
        Pending next = stack[--top];
        if (next.gap >= best) continue;
        uint node = next.node, axis = next.axis;
        while (node < count) {
            float3 offset = query - float3(points[node]);
            best = min(best, length_squared(offset));
            float side = offset[axis];
            axis = (axis + 1) % 3;
            stack[top++] = {2 * node + (side < 0.0f ? 2 : 1), axis, side * side};
            node = 2 * node + (side < 0.0f ? 1 : 2);
        }
    }
    distances[id] = sqrt(best);
}
