KERNEL port(const float* src, const int* positions, float* dst, uint n_heads, uint head_dim, float freq_base) {
    const uint pair = ID(x), head = ID(y), token = ID(z);
    const float theta = float(positions[token]) * powf(freq_base, -2.0f * pair / head_dim);
    const float cos_theta = cosf(theta), sin_theta = sinf(theta);

    const size_t offset = (size_t(token) * n_heads + head) * head_dim + pair;
    const float* in = src + offset;
    float* out = dst + offset;
    const float x0 = in[0], x1 = in[head_dim / 2];
    out[0] = x0 * cos_theta - x1 * sin_theta;
    out[head_dim / 2] = x0 * sin_theta + x1 * cos_theta;
}
