KERNEL port(const int2* Source, int2* Target, int Width, int Height, int Jump) {
    int2 pixel = {(int)ID(x), (int)ID(y)};
    if (pixel.x >= Width || pixel.y >= Height) return;

    int2 best = {-1, -1};
    float bestDistance = 1e20f;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            int2 other = {pixel.x + x * Jump, pixel.y + y * Jump};
            if (other.x < 0 || other.y < 0 || other.x >= Width || other.y >= Height) continue;
            int2 seed = Source[other.y * Width + other.x];
            if (seed.x < 0) continue;
            float2 offset = {(float)(seed.x - pixel.x), (float)(seed.y - pixel.y)};
            float squared = offset.x * offset.x + offset.y * offset.y;
            if (squared < bestDistance) {
                bestDistance = squared;
                best = seed;
            }
        }
    }
    Target[pixel.y * Width + pixel.x] = best;
}
