constexpr int RADIUS = 2;
constexpr int COUNT = (2 * RADIUS + 1) * (2 * RADIUS + 1);

KERNEL port(const float* source, float* target, int width, int height) {
    int column = ID(x), row = ID(y);
    float window[COUNT];
    int n = 0;
    for (int y = -RADIUS; y <= RADIUS; y++)
        for (int x = -RADIUS; x <= RADIUS; x++)
            window[n++] = source[clamp(row + y, 0, height - 1) * width + clamp(column + x, 0, width - 1)];
    for (int i = 0; i <= COUNT / 2; i++)
        for (int j = i + 1; j < COUNT; j++) {
            float low = fminf(window[i], window[j]);
            window[j] = fmaxf(window[i], window[j]);
            window[i] = low;
        }
    target[row * width + column] = window[COUNT / 2];
}
