// NVRTC has no cuda_fp16.h of its own.
INLINE float through_half(float value) {
    asm("{ .reg .f16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h; }" : "+f"(value));
    return value;
}

KERNEL port(const unsigned char* luma, const uchar2* chroma, uchar4* frame, uint bytesPerRow, uint width, uint height) {
    const float3 BT709[3] = {{1.164f, 1.164f, 1.164f}, {0.0f, -0.213f, 2.112f}, {1.793f, -0.533f, 0.0f}};
    unsigned short column = ID(x), row = ID(y);
    if (column >= width || row >= height) return;
    float y = luma[row * bytesPerRow + column];
    uchar2 cbcr = chroma[(row / 2) * (bytesPerRow / 2) + column / 2];
    float3 centred = float3{y - 16.0f, cbcr.x - 128.0f, cbcr.y - 128.0f} * (1.0f / 255.0f);
    float3 rgb = BT709[0] * centred.x + BT709[1] * centred.y + BT709[2] * centred.z;
    frame[row * width + column] = encode(make_float4(through_half(rgb.x), through_half(rgb.y), through_half(rgb.z), 1));
}
