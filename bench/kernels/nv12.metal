// Converts a camera's frame to RGB. It has a plane of luma, and one of chroma at half the resolution.
#include <metal_stdlib>
using namespace metal;

constant float3x3 BT709 = float3x3(float3(1.164f, 1.164f, 1.164f), float3(0.0f, -0.213f, 2.112f),
                                   float3(1.793f, -0.533f, 0.0f));

kernel void nv12_to_rgb(device const uchar *luma [[buffer(0)]], device const uchar2 *chroma [[buffer(1)]],
                        texture2d<half, access::write> frame [[texture(0)]],
                        constant uint &bytesPerRow [[buffer(2)]], ushort2 gid [[thread_position_in_grid]]) {
    if (gid.x >= frame.get_width() || gid.y >= frame.get_height()) return;
    float y = luma[gid.y * bytesPerRow + gid.x];
    float2 cbcr = float2(chroma[(gid.y / 2) * (bytesPerRow / 2) + gid.x / 2]);
    float3 rgb = BT709 * (float3(y - 16.0f, cbcr - 128.0f) * (1.0f / 255.0f));
    frame.write(half4(half3(rgb), 1.0h), gid);
}
