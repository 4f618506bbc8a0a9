#define WEIGHTS {0.028f, 0.066f, 0.124f, 0.18f, 0.204f, 0.18f, 0.124f, 0.066f, 0.028f}

KERNEL port(const uchar4* source, uchar4* result, int width, int height) {
    const float weights[9] = WEIGHTS;
    float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int y = -4; y <= 4; y++) {
        for (int x = -4; x <= 4; x++) {
            int column = clamp((int)ID(x) + x, 0, width - 1), row = clamp((int)ID(y) + y, 0, height - 1);
            sum = sum + decode(source[row * width + column]) * (weights[x + 4] * weights[y + 4]);
        }
    }
    result[ID(y) * width + ID(x)] = encode(sum);
}

#ifdef VARIANTS
// Each texel is decoded once for the four rows that use it. The arithmetic is still that of 81 taps.
TUNED_SHAPE(32, 4, 1, 32, 16, 1)
KERNEL tuned(const uchar4* __restrict__ source, uchar4* result, int width, int height) {
    const float weights[9] = WEIGHTS;
    float4 sums[4] = {};
    int top = 4 * ID(y);
#pragma unroll
    for (int y = 0; y < 12; y++) {
        const uchar4* row = source + clamp(top + y - 4, 0, height - 1) * width;
#pragma unroll
        for (int x = 0; x < 9; x++) {
            float4 texel = decode(row[clamp((int)ID(x) + x - 4, 0, width - 1)]);
            for (int k = max(y - 8, 0); k <= min(y, 3); k++) sums[k] = sums[k] + texel * (weights[x] * weights[y - k]);
        }
    }
    for (int k = 0; k < 4; k++) result[(top + k) * width + ID(x)] = encode(sums[k]);
}
#endif
