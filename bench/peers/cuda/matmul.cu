KERNEL port(const float* left, const float* right, float* product, unsigned side) {
    __shared__ float left_tile[16][16], right_tile[16][16];
    float sum = 0.0f;
    for (unsigned start = 0; start < side; start += 16) {
        left_tile[threadIdx.y][threadIdx.x] = left[ID(y) * side + start + threadIdx.x];
        right_tile[threadIdx.y][threadIdx.x] = right[(start + threadIdx.y) * side + ID(x)];
        __syncthreads();
        for (unsigned k = 0; k < 16; k++) sum += left_tile[threadIdx.y][k] * right_tile[k][threadIdx.x];
        __syncthreads();
    }
    product[ID(y) * side + ID(x)] = sum;
}

#ifdef VARIANTS
// Each thread keeps four by four sums in registers.
TUNED_SHAPE(16, 16, 1, 64, 64, 1)
KERNEL tuned(const float* __restrict__ left, const float* __restrict__ right, float* product, unsigned side) {
    __shared__ float left_tile[64][16];
    __shared__ float4 right_tile[16][16];
    unsigned x = threadIdx.x, y = threadIdx.y;
    float4 sums[4] = {};
    for (unsigned start = 0; start < side; start += 16) {
        for (int row = 0; row < 4; row++) left_tile[4 * y + row][x] = left[(4 * ID(y) + row) * side + start + x];
        right_tile[y][x] = reinterpret_cast<const float4*>(right + (start + y) * side)[ID(x)];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int row = 0; row < 4; row++) sums[row] = sums[row] + right_tile[k][x] * left_tile[4 * y + row][k];
        __syncthreads();
    }
    for (int row = 0; row < 4; row++) reinterpret_cast<float4*>(product + (4 * ID(y) + row) * side)[ID(x)] = sums[row];
}
#endif
