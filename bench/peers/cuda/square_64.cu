KERNEL port(float* data, unsigned count) {
    unsigned i = ID(x);
    if (i < count) data[i] *= data[i];
}

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 1024, 1, 1)
KERNEL tuned(float4* data, unsigned) {
    float4 v = data[ID(x)];
    data[ID(x)] = {v.x * v.x, v.y * v.y, v.z * v.z, v.w * v.w};
}
#endif
