#define TAU 6.28318530718f

struct Contract { float spot, strike, volatility, years; };

INLINE float uniform(uint& state) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (float)((state >> 8) + 1) / 16777216.0f;
}

INLINE float normal(uint& state) {
    float radius = sqrtf(fmaxf(-2.0f * logf(uniform(state)), 0.0f));
    return radius * cosf(TAU * uniform(state));
}

KERNEL port(const Contract* contracts, float* prices, uint paths, uint dates, float rate) {
    uint x = ID(x), y = ID(y);
    Contract contract = contracts[y];
    float dt = contract.years / (float)dates;
    float drift = (rate - 0.5f * contract.volatility * contract.volatility) * dt;
    float shock = contract.volatility * sqrtf(dt);

    uint state = (y * paths + x + 1) * 0x9e3779b9u;
    float spot = contract.spot, sum = 0.0f;
    for (uint date = 0; date < dates; date++) {
        spot *= expf(drift + shock * normal(state));
        sum += spot;
    }
    float payoff = fmaxf(sum / (float)dates - contract.strike, 0.0f);
    float total = simd_sum(payoff * expf(-rate * contract.years));
    if (threadIdx.x % 32 == 0) atomicAdd(&prices[y], total / (float)paths);
}
