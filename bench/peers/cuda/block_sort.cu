#define BLOCK 512

KERNEL port(uint* Keys) {
    __shared__ uint cache[BLOCK];
    uint id = ID(x), index = threadIdx.x;
    cache[index] = Keys[id];
    __syncthreads();
    for (uint size = 2; size <= BLOCK; size <<= 1) {
        for (uint stride = size >> 1; stride > 0; stride >>= 1) {
            uint own = cache[index], other = cache[index ^ stride];
            bool keepsLower = ((index & stride) == 0) == ((index & size) == 0);
            __syncthreads();
            cache[index] = keepsLower ? min(own, other) : max(own, other);
            __syncthreads();
        }
    }
    Keys[id] = cache[index];
}
