INLINE void draw(uchar4* image, int side, unsigned limit) {
    float real = (float)ID(x) / side * 3.0f - 2.0f, imaginary = (float)ID(y) / side * 3.0f - 1.5f;
    float x = 0.0f, y = 0.0f;
    unsigned steps = 0;
    while (steps < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + real;
        y = 2.0f * x * y + imaginary;
        x = next;
        steps++;
    }
    float shade = (float)steps / limit;
    image[ID(y) * side + ID(x)] = encode(make_float4(shade, shade * shade, 1.0f - shade, 1.0f));
}

KERNEL port(uchar4* image, int side, unsigned limit) { draw(image, side, limit); }

#ifdef VARIANTS
TUNED_SHAPE(8, 16, 1, 8, 16, 1)
KERNEL tuned(uchar4* image, int side, unsigned limit) { draw(image, side, limit); }
#endif
