use warpweft::prelude::*;

#[callable]
fn apply(change: impl Fn(u32) -> u32) -> u32 {
    fn change(n: u32) -> u32 {
        n + 1
    }
    change(1)
}

fn main() {}
