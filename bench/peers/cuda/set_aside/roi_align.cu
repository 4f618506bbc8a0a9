INLINE float interpolate(const float* plane, int height, int width, float y, float x) {
    if (y < -1 || y > height || x < -1 || x > width) return 0;
    y = clamp(y, 0.0f, float(height - 1));
    x = clamp(x, 0.0f, float(width - 1));
    const int top = int(y), left = int(x);
    const int bottom = min(top + 1, height - 1), right = min(left + 1, width - 1);
    const float down = y - top, across = x - left;
    return (1 - down) * ((1 - across) * plane[top * width + left] + across * plane[top * width + right]) +
           down * ((1 - across) * plane[bottom * width + left] + across * plane[bottom * width + right]);
}

KERNEL port(const float* features, const float4* boxes, float* pooled, int count, int channels, int height, int width,
            int bins, int samples, float scale) {
    const int index = ID(x);
    if (index >= count) return;
    const int column = index % bins, row = index / bins % bins;
    const int channel = index / bins / bins % channels, n = index / bins / bins / channels;

    const float4 box = boxes[n] * scale - make_float4(0.5f, 0.5f, 0.5f, 0.5f);
    const float2 bin = {(box.z - box.x) / float(bins), (box.w - box.y) / float(bins)};
    const float* plane = features + channel * height * width;
    float sum = 0.0f;
    for (int j = 0; j < samples; j++) {
        const float y = box.y + bin.y * (row + (j + 0.5f) / samples);
        for (int i = 0; i < samples; i++) {
            const float x = box.x + bin.x * (column + (i + 0.5f) / samples);
            sum += interpolate(plane, height, width, y, x);
        }
    }
    pooled[index] = sum / (samples * samples);
}
