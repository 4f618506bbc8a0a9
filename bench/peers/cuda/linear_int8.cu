KERNEL port(const char4* activations, const char4* weights, const float* scales, float* output, uint tokens,
            uint features, uint depth) {
    uint x = ID(x), y = ID(y);
    if (x >= features || y >= tokens) return;
    const char4* a = activations + y * (depth / 4);
    const char4* w = weights + x * (depth / 4);
    int sum = 0;
    for (uint k = 0; k < depth / 4; k++) {
        char4 p = a[k], q = w[k];
        sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
    }
    output[y * features + x] = float(sum) * scales[x];
}
