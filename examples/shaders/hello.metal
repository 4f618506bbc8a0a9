// warpweft run hello.metal --in numbers=numbers.csv --out numbers=-
#include <metal_stdlib>
using namespace metal;

kernel void square(device float* numbers [[buffer(0)]], uint id [[thread_position_in_grid]]) {
    numbers[id] *= numbers[id];
}
