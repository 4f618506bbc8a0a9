KERNEL port(const uchar4* source, uchar4* target, int side) {
    int place = ID(y) * side + ID(x);
    target[place] = encode(decode(source[place]));
}

#ifdef VARIANTS
TUNED_SHAPE(256, 1, 1, 1024, 1, 1)
KERNEL tuned(const uint4* source, uint4* target, int side) {
    int place = blockIdx.y * (side / 4) + ID(x);
    target[place] = source[place];
}
#endif
