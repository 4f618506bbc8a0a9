// The median of each 5x5 window of a depth map.
#include <metal_stdlib>
using namespace metal;

constant int RADIUS = 2;
constant int COUNT = (2 * RADIUS + 1) * (2 * RADIUS + 1);

kernel void median_filter(texture2d<float, access::read> source [[texture(0)]],
                          texture2d<float, access::write> target [[texture(1)]],
                          uint2 gid [[thread_position_in_grid]]) {
    int2 last = int2(source.get_width(), source.get_height()) - 1;
    float window[COUNT];
    int n = 0;
    for (int y = -RADIUS; y <= RADIUS; y++)
        for (int x = -RADIUS; x <= RADIUS; x++)
            window[n++] = source.read(uint2(clamp(int2(gid) + int2(x, y), int2(0), last))).r;
    for (int i = 0; i <= COUNT / 2; i++)
        for (int j = i + 1; j < COUNT; j++) {
            float low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    target.write(float4(window[COUNT / 2]), gid);
}
