INLINE float diffuse(const float* heat, int side, int x, int y, int z) {
    int i = (z * side + y) * side + x;
    float value = heat[i];
    if (x > 0 && y > 0 && z > 0 && x < side - 1 && y < side - 1 && z < side - 1) {
        float around = heat[i - 1] + heat[i + 1] + heat[i - side] + heat[i + side]
                     + heat[i - side * side] + heat[i + side * side];
        value += 0.1f * (around - 6.0f * value);
    }
    return value;
}

KERNEL port(const float* heat, float* next, int side) {
    next[(ID(z) * side + ID(y)) * side + ID(x)] = diffuse(heat, side, ID(x), ID(y), ID(z));
}

#ifdef VARIANTS
TUNED_SHAPE(64, 4, 1, 64, 4, 4)
KERNEL tuned(const float* __restrict__ heat, float* __restrict__ next, int side) {
    float values[4];
    for (int k = 0; k < 4; k++) values[k] = diffuse(heat, side, ID(x), ID(y), 4 * blockIdx.z + k);
    for (int k = 0; k < 4; k++) next[((4 * blockIdx.z + k) * side + ID(y)) * side + ID(x)] = values[k];
}
#endif
