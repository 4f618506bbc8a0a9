INLINE float ramp(float x) { return fabsf(x) < 1e-2f ? 1.0f + 0.5f * x : x / (1.0f - expf(-x)); }

INLINE float relax(float gate, float opening, float closing, float dt) {
    return gate + dt * (opening * (1.0f - gate) - closing * gate);
}

struct Neuron {
    float voltage, m, h, n, spikes;

    INLINE void advance(float input, float dt) {
        float v = voltage;
        float sodium = 120.0f * m * m * m * h * (v - 50.0f);
        float potassium = 36.0f * (n * n) * (n * n) * (v + 77.0f);
        float leak = 0.3f * (v + 54.4f);
        voltage += dt * (input - sodium - potassium - leak);

        float above_rest = v + 65.0f;
        float m_closing = 4.0f * expf(-above_rest / 18.0f);
        float h_opening = 0.07f * expf(-above_rest / 20.0f);
        float h_closing = 1.0f / (1.0f + expf(-0.1f * (v + 35.0f)));
        float n_closing = 0.125f * expf(-above_rest / 80.0f);
        m = relax(m, ramp(0.1f * (v + 40.0f)), m_closing, dt);
        h = relax(h, h_opening, h_closing, dt);
        n = relax(n, 0.1f * ramp(0.1f * (v + 55.0f)), n_closing, dt);
        if (v < 0.0f && voltage >= 0.0f) spikes += 1.0f;
    }
};

KERNEL port(const float* currents, Neuron* neurons, uint steps, float dt) {
    uint id = ID(x);
    Neuron neuron = neurons[id];
    for (uint step = 0; step < steps; step++) neuron.advance(currents[id], dt);
    neurons[id] = neuron;
}
