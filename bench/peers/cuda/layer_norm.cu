constexpr uint THREADS = 256;

INLINE float group_sum(float value, float* scratch, uint tid) {
    scratch[tid] = value;
    __syncthreads();
    for (uint stride = THREADS / 2; stride > 0; stride >>= 1) {
        if (tid < stride) scratch[tid] += scratch[tid + stride];
        __syncthreads();
    }
    float sum = scratch[0];
    __syncthreads();
    return sum;
}

KERNEL port(const float* input, const float* gamma, const float* beta, float* output, uint width, float epsilon) {
    __shared__ float scratch[THREADS];
    uint row = blockIdx.x, tid = threadIdx.x;
    const float* x = input + row * width;
    float sum = 0.0f;
    for (uint i = tid; i < width; i += THREADS) sum += x[i];
    float mean = group_sum(sum, scratch, tid) / width;
    float squares = 0.0f;
    for (uint i = tid; i < width; i += THREADS) squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrtf(group_sum(squares, scratch, tid) / width + epsilon);
    for (uint i = tid; i < width; i += THREADS) output[row * width + i] = (x[i] - mean) * scale * gamma[i] + beta[i];
}
