//! Kernels that draw or filter an image.

use super::{CHAOTIC, ROUNDED, Scale, UNIT, float_image, square_image};
use crate::suite::Case;
use crate::suite::Class::{Divergent, General};
use crate::suite::Number::{Float, Integer};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        sponge(size([2048, 512, 16])),
        bilateral(size([2048, 512, 8])),
        median(size([4096, 1024, 16])),
    ]
}

fn sponge(side: u32) -> Case {
    Case::new(shader!(sponge.compute), Divergent, &[side, side])
        .in_groups_of([8, 8, 1])
        .writing("Result", square_image(side))
        .constant("Size", Integer(side))
        .constant("Levels", Integer(4))
        .within(CHAOTIC)
}

fn bilateral(side: u32) -> Case {
    Case::new(shader!(bilateral.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .reading("Source", square_image(side))
        .writing("Result", square_image(side))
        .constant("Size", Integer(side))
        .constant("Radius", Integer(5))
        .constant("SigmaSpace", Float(3.0))
        .constant("SigmaColour", Float(0.3))
        .within(ROUNDED)
}

fn median(side: u32) -> Case {
    Case::new(shader!(median.metal), General, &[side, side])
        .given("source", float_image(side, side), UNIT)
        .writing("target", float_image(side, side))
        .telling_peers(side)
        .telling_peers(side)
}
