#include <metal_stdlib>
using namespace metal;

kernel void copy(texture2d<float, access::read> source [[texture(0)]],
                 texture2d<float, access::write> target [[texture(1)]],
                 uint2 pixel [[thread_position_in_grid]])
{
    target.write(source.read(pixel), pixel);
}
