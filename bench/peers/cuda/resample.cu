KERNEL port(const uchar4* source, uchar4* target, int side, int source_side) {
    Taps x = taps((ID(x) + 0.5f) / side, source_side), y = taps((ID(y) + 0.5f) / side, source_side);
    target[ID(y) * side + ID(x)] = encode(bilinear(source, source_side, x, y));
}

#ifdef VARIANTS
TUNED_SHAPE(64, 4, 1, 64, 16, 1)
KERNEL tuned(const uchar4* __restrict__ source, uchar4* __restrict__ target, int side, int source_side) {
    Taps x = taps((ID(x) + 0.5f) / side, source_side);
    for (int k = 0, row = 4 * ID(y); k < 4; k++, row++) {
        Taps y = taps((row + 0.5f) / side, source_side);
        target[row * side + ID(x)] = encode(bilinear(source, source_side, x, y));
    }
}

KERNEL hardware(cudaTextureObject_t source, uchar4* target, int side, int) {
    target[ID(y) * side + ID(x)] = encode(tex2D<float4>(source, (ID(x) + 0.5f) / side, (ID(y) + 0.5f) / side));
}
#endif
