INLINE int cell(int side) { return (ID(z) * side + ID(y)) * side + ID(x); }

INLINE float3 origin_of(float4 here, int side, float step) {
    return {(ID(x) + 0.5f - (here.x - 0.5f) * step) / side, (ID(y) + 0.5f - (here.y - 0.5f) * step) / side,
            (ID(z) + 0.5f - (here.z - 0.5f) * step) / side};
}

INLINE void advect(const uchar4* field, uchar4* result, int side, float step) {
    float3 origin = origin_of(decode(field[cell(side)]), side, step);
    Taps x = taps(origin.x, side), y = taps(origin.y, side), z = taps(origin.z, side);
    result[cell(side)] = encode(mix(bilinear(field + z.low * side * side, side, x, y),
                                    bilinear(field + z.high * side * side, side, x, y), z.weight));
}

KERNEL port(const uchar4* field, uchar4* result, int side, float step) { advect(field, result, side, step); }

#ifdef VARIANTS
TUNED_SHAPE(32, 4, 2, 32, 4, 2)
KERNEL tuned(const uchar4* __restrict__ field, uchar4* __restrict__ result, int side, float step) {
    advect(field, result, side, step);
}

KERNEL hardware(cudaTextureObject_t field, uchar4* result, int side, float step) {
    float4 here = tex3D<float4>(field, (ID(x) + 0.5f) / side, (ID(y) + 0.5f) / side, (ID(z) + 0.5f) / side);
    float3 origin = origin_of(here, side, step);
    result[cell(side)] = encode(tex3D<float4>(field, origin.x, origin.y, origin.z));
}
#endif
