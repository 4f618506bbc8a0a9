use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
struct Circle(f32);

impl Circle {
    fn area(self) -> f32 {
        self.0 * self.0
    }
}

#[kernel]
fn run(id: usize, values: &mut [f32], circle: Circle) {
    values[id] = circle.area();
}

fn main() {}
