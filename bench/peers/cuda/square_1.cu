KERNEL port(float* input, float* output, unsigned count) {
    unsigned i = ID(x);
    if (i < count) output[i] = input[i] * input[i];
}

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 1024, 1, 1)
KERNEL tuned(const float4* input, float4* output, unsigned) {
    float4 v = input[ID(x)];
    output[ID(x)] = {v.x * v.x, v.y * v.y, v.z * v.z, v.w * v.w};
}
#endif
