#include <metal_stdlib>
using namespace metal;

kernel void resample(texture2d<float, access::sample> source [[texture(0)]],
                     texture2d<float, access::write> target [[texture(1)]],
                     constant int& side [[buffer(0)]],
                     uint2 pixel [[thread_position_in_grid]])
{
    constexpr sampler smooth(filter::linear, address::clamp_to_edge);
    float2 place = (float2(pixel) + 0.5f) / float(side);
    target.write(source.sample(smooth, place), pixel);
}
