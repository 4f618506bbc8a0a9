// Develops a camera's RGGB mosaic: gradient-corrected interpolation, white balance and the sRGB curve.
#include <metal_stdlib>
using namespace metal;

static int mirror(int at, int size) {
    return at < 0 ? -at : (at >= size ? 2 * size - 2 - at : at);
}

static float photosite(device const ushort *raw, int2 size, int2 at) {
    return float(raw[mirror(at.y, size.y) * size.x + mirror(at.x, size.x)]);
}

static float to_srgb(float light) {
    return light <= 0.0031308f ? 12.92f * light : 1.055f * pow(light, 1.0f / 2.4f) - 0.055f;
}

kernel void demosaic(device const ushort *raw [[buffer(0)]], constant float &black [[buffer(1)]],
                     constant float &white [[buffer(2)]], constant float &redGain [[buffer(3)]],
                     constant float &blueGain [[buffer(4)]], texture2d<float, access::write> photo [[texture(0)]],
                     uint2 gid [[thread_position_in_grid]]) {
    const int2 size = int2(photo.get_width(), photo.get_height()), p = int2(gid);
    if (p.x >= size.x || p.y >= size.y) return;

    const float centre = photosite(raw, size, p);
    const float nearX = photosite(raw, size, p + int2(-1, 0)) + photosite(raw, size, p + int2(1, 0));
    const float nearY = photosite(raw, size, p + int2(0, -1)) + photosite(raw, size, p + int2(0, 1));
    const float farX = photosite(raw, size, p + int2(-2, 0)) + photosite(raw, size, p + int2(2, 0));
    const float farY = photosite(raw, size, p + int2(0, -2)) + photosite(raw, size, p + int2(0, 2));
    const float corners = photosite(raw, size, p + int2(-1, -1)) + photosite(raw, size, p + int2(1, -1)) +
                          photosite(raw, size, p + int2(-1, 1)) + photosite(raw, size, p + int2(1, 1));

    const bool redRow = gid.y % 2 == 0, redColumn = gid.x % 2 == 0;
    float3 rgb;
    if (redRow == redColumn) {
        const float green = (4.0f * centre + 2.0f * (nearX + nearY) - farX - farY) / 8.0f;
        const float opposite = (6.0f * centre + 2.0f * corners - 1.5f * (farX + farY)) / 8.0f;
        rgb = redRow ? float3(centre, green, opposite) : float3(opposite, green, centre);
    } else {
        const float across = (5.0f * centre + 4.0f * nearX - corners - farX + 0.5f * farY) / 8.0f;
        const float down = (5.0f * centre + 4.0f * nearY - corners - farY + 0.5f * farX) / 8.0f;
        rgb = redRow ? float3(across, centre, down) : float3(down, centre, across);
    }
    rgb = saturate((rgb - black) / (white - black) * float3(redGain, 1.0f, blueGain));
    photo.write(float4(to_srgb(rgb.r), to_srgb(rgb.g), to_srgb(rgb.b), 1.0f), gid);
}
