use warpweft::prelude::*;

#[derive(Clone, Copy, PartialEq, GpuStruct)]
struct Cell(u32);

#[kernel]
fn run(id: usize, cells: &[Cell], same: &mut [bool]) {
    same[id] = cells[id] == cells[0];
}

fn main() {}
