INLINE uchar4 shade(float2 point, int width, int height) {
    float2 middle = make_float2(width / 2, height / 2), offset = {point.x - middle.x, point.y - middle.y};
    float grey = sqrtf(offset.x * offset.x + offset.y * offset.y) / sqrtf(middle.x * middle.x + middle.y * middle.y);
    return encode(make_float4(grey, grey, grey, 1.0f));
}

KERNEL port(float2* points, uchar4* result, int width, int height) {
    int place = ID(y) * width + ID(x);
    result[place] = shade(points[place], width, height);
}

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 1024, 1, 2)
KERNEL tuned(const float2* points, uchar4* result, int width, int height) {
    int first = blockIdx.y * width + blockIdx.x * 1024 + threadIdx.x;
    float2 loaded[4];
    for (int k = 0; k < 4; k++) loaded[k] = points[first + 256 * k];
    for (int k = 0; k < 4; k++) result[first + 256 * k] = shade(loaded[k], width, height);
}
#endif
