INLINE int mirror(int at, int size) { return at < 0 ? -at : (at >= size ? 2 * size - 2 - at : at); }

INLINE float to_srgb(float light) {
    return light <= 0.0031308f ? 12.92f * light : 1.055f * powf(light, 1.0f / 2.4f) - 0.055f;
}

KERNEL port(const unsigned short* raw, uchar4* photo, float black, float white, float redGain, float blueGain,
            int width, int height) {
    const uint2 gid = {ID(x), ID(y)};
    const int x = gid.x, y = gid.y;
    if (x >= width || y >= height) return;
    auto photosite = [=](int i, int j) { return float(raw[mirror(j, height) * width + mirror(i, width)]); };

    const float centre = photosite(x, y);
    const float nearX = photosite(x - 1, y) + photosite(x + 1, y);
    const float nearY = photosite(x, y - 1) + photosite(x, y + 1);
    const float farX = photosite(x - 2, y) + photosite(x + 2, y);
    const float farY = photosite(x, y - 2) + photosite(x, y + 2);
    const float corners = photosite(x - 1, y - 1) + photosite(x + 1, y - 1) +
                          photosite(x - 1, y + 1) + photosite(x + 1, y + 1);

    const bool redRow = gid.y % 2 == 0, redColumn = gid.x % 2 == 0;
    float3 rgb;
    if (redRow == redColumn) {
        const float green = (4.0f * centre + 2.0f * (nearX + nearY) - farX - farY) / 8.0f;
        const float opposite = (6.0f * centre + 2.0f * corners - 1.5f * (farX + farY)) / 8.0f;
        rgb = redRow ? float3{centre, green, opposite} : float3{opposite, green, centre};
    } else {
        const float across = (5.0f * centre + 4.0f * nearX - corners - farX + 0.5f * farY) / 8.0f;
        const float down = (5.0f * centre + 4.0f * nearY - corners - farY + 0.5f * farX) / 8.0f;
        rgb = redRow ? float3{across, centre, down} : float3{down, centre, across};
    }
    rgb = (rgb - black) / (white - black) * float3{redGain, 1.0f, blueGain};
    rgb = {__saturatef(rgb.x), __saturatef(rgb.y), __saturatef(rgb.z)};
    photo[y * width + x] = encode(make_float4(to_srgb(rgb.x), to_srgb(rgb.y), to_srgb(rgb.z), 1.0f));
}
