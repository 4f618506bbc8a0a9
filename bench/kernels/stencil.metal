#include <metal_stdlib>
using namespace metal;

// One step of heat flow. The faces of the cube keep their temperature.
kernel void diffuse(const device float* heat [[buffer(0)]],
                    device float* next [[buffer(1)]],
                    constant int& side [[buffer(2)]],
                    uint3 cell [[thread_position_in_grid]])
{
    int x = cell.x, y = cell.y, z = cell.z;
    int i = (z * side + y) * side + x;
    float value = heat[i];
    if (x > 0 && y > 0 && z > 0 && x < side - 1 && y < side - 1 && z < side - 1) {
        float around = heat[i - 1] + heat[i + 1] + heat[i - side] + heat[i + side]
                     + heat[i - side * side] + heat[i + side * side];
        value += 0.1f * (around - 6.0f * value);
    }
    next[i] = value;
}
