// NVRTC has no cuda_fp16.h of its own.
INLINE float from_half(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

INLINE unsigned short to_half(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

KERNEL port(const unsigned short* src, unsigned short* dst, uint hidden) {
    const unsigned short* gates = src + (unsigned long long)blockIdx.x * 2 * hidden;
    const unsigned short* values = gates + hidden;
    unsigned short* out = dst + (unsigned long long)blockIdx.x * hidden;
    for (uint i = threadIdx.x; i < hidden; i += blockDim.x) {
        const float gate = from_half(gates[i]);
        const float silu = gate / (1.0f + expf(-gate));
        out[i] = to_half(silu * from_half(values[i]));
    }
}
