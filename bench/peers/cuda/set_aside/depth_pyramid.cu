INLINE float Farthest(const float* tile, float own, uint index, uint reach) {
    return fmaxf(fmaxf(own, tile[index + reach]), fmaxf(tile[index + 8 * reach], tile[index + 9 * reach]));
}

KERNEL port(const float* Depth, float* Level1, float* Level2, float* Level3, float* Level4, uint width) {
    __shared__ float tile[64];
    uint x = ID(x), y = ID(y), index = threadIdx.y * 8 + threadIdx.x;
    uint2 corner = {x * 2, y * 2};
    float depth = fmaxf(fmaxf(Depth[corner.y * width + corner.x], Depth[corner.y * width + corner.x + 1]),
                        fmaxf(Depth[(corner.y + 1) * width + corner.x], Depth[(corner.y + 1) * width + corner.x + 1]));
    Level1[y * (width / 2) + x] = depth;
    tile[index] = depth;
    __syncthreads();

    if (threadIdx.x % 2 == 0 && threadIdx.y % 2 == 0) {
        depth = Farthest(tile, depth, index, 1);
        Level2[y / 2 * (width / 4) + x / 2] = depth;
        tile[index] = depth;
    }
    __syncthreads();

    if (threadIdx.x % 4 == 0 && threadIdx.y % 4 == 0) {
        depth = Farthest(tile, depth, index, 2);
        Level3[y / 4 * (width / 8) + x / 4] = depth;
        tile[index] = depth;
    }
    __syncthreads();

    if (index == 0) Level4[y / 8 * (width / 16) + x / 8] = Farthest(tile, depth, index, 4);
}
