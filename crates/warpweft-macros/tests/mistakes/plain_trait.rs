use warpweft::prelude::*;

trait Area {
    fn area(self) -> f32;
}

#[callable]
impl Area for Vec2 {
    fn area(self) -> f32 {
        self.x * self.y
    }
}

fn main() {}
