use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
struct Circle(f32);

#[callable]
impl Circle {
    fn area(self) -> f32 {
        self.0 * self.0
    }

    fn doubled(self) -> f32 {
        vec![self.area(); 2].iter().sum()
    }
}

fn main() {}
