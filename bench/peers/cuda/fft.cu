#define SIZE 512
#define PI 3.14159265f

INLINE float2 ComplexMultiply(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

KERNEL port(const float2* Input, float2* Output) {
    __shared__ float2 pingPong[2][SIZE];
    uint row = blockIdx.x * SIZE, t = threadIdx.x;
    pingPong[0][t] = Input[row + t];
    pingPong[0][t + SIZE / 2] = Input[row + t + SIZE / 2];
    __syncthreads();

    uint source = 0;
#pragma unroll
    for (uint span = 1; span < SIZE; span <<= 1) {
        uint k = t & (span - 1);
        float2 twiddle;
        sincosf(-PI * k / span, &twiddle.y, &twiddle.x);
        float2 even = pingPong[source][t];
        float2 odd = ComplexMultiply(pingPong[source][t + SIZE / 2], twiddle);
        source ^= 1;
        pingPong[source][2 * t - k] = {even.x + odd.x, even.y + odd.y};
        pingPong[source][2 * t - k + span] = {even.x - odd.x, even.y - odd.y};
        __syncthreads();
    }
    Output[row + t] = pingPong[source][t];
    Output[row + t + SIZE / 2] = pingPong[source][t + SIZE / 2];
}
