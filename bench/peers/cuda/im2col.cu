KERNEL port(const float* src, float* dst, size_t numel, size_t channels, size_t h_in, size_t w_in, size_t w_out,
            size_t window, size_t stride, size_t padding) {
    uint tid = ID(x);
    if (tid >= numel) return;
    size_t rest = tid;
    const size_t kx = rest % window;
    rest /= window;
    const size_t ky = rest % window;
    rest /= window;
    const size_t channel = rest % channels;
    rest /= channels;
    const size_t x = (rest % w_out) * stride + kx;
    const size_t y = (rest / w_out) * stride + ky;
    if (y < padding || y >= h_in + padding || x < padding || x >= w_in + padding) {
        dst[tid] = 0.0f;
    } else {
        dst[tid] = src[(channel * h_in + y - padding) * w_in + x - padding];
    }
}
