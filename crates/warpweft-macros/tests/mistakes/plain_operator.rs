use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
struct Metres(f32);

impl std::ops::Neg for Metres {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

#[kernel]
fn run(id: usize, lengths: &mut [Metres]) {
    lengths[id] = -lengths[id];
}

fn main() {}
