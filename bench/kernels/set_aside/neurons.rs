use warpweft::{GpuStruct, callable, kernel};

/// A Hodgkin-Huxley membrane: its voltage in mV, and how far its three gates are open.
#[derive(Clone, Copy, GpuStruct)]
#[repr(C)]
pub struct Neuron {
    voltage: f32,
    m: f32,
    h: f32,
    n: f32,
    spikes: f32,
}

/// `x / (1 - exp(-x))`, which is smooth at zero.
#[callable]
fn ramp(x: f32) -> f32 {
    if x.abs() < 1e-2 {
        1.0 + 0.5 * x
    } else {
        x / (1.0 - (-x).exp())
    }
}

#[callable]
fn relax(gate: f32, opening: f32, closing: f32, dt: f32) -> f32 {
    gate + dt * (opening * (1.0 - gate) - closing * gate)
}

#[callable]
impl Neuron {
    fn advance(&mut self, input: f32, dt: f32) {
        let v = self.voltage;
        let sodium = 120.0 * self.m * self.m * self.m * self.h * (v - 50.0);
        let potassium = 36.0 * (self.n * self.n) * (self.n * self.n) * (v + 77.0);
        let leak = 0.3 * (v + 54.4);
        self.voltage += dt * (input - sodium - potassium - leak);

        let above_rest = v + 65.0;
        let m_closing = 4.0 * (-above_rest / 18.0).exp();
        let h_opening = 0.07 * (-above_rest / 20.0).exp();
        let h_closing = 1.0 / (1.0 + (-0.1 * (v + 35.0)).exp());
        let n_closing = 0.125 * (-above_rest / 80.0).exp();
        self.m = relax(self.m, ramp(0.1 * (v + 40.0)), m_closing, dt);
        self.h = relax(self.h, h_opening, h_closing, dt);
        self.n = relax(self.n, 0.1 * ramp(0.1 * (v + 55.0)), n_closing, dt);
        if v < 0.0 && self.voltage >= 0.0 {
            self.spikes += 1.0;
        }
    }
}

/// Advances each neuron by some steps of `dt` ms, under a steady current.
#[kernel]
pub fn simulate(id: usize, currents: &[f32], neurons: &mut [Neuron], steps: u32, dt: f32) {
    let mut neuron = neurons[id];
    for _ in 0..steps {
        neuron.advance(currents[id], dt);
    }
    neurons[id] = neuron;
}
