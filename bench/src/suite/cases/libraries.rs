//! Kernels as Metal's image and tensor libraries write them.

use super::{ROUNDED, Scale, square_image, words};
use crate::suite::Class::{Cooperative, General, Streaming};
use crate::suite::Number::{Float, Integer};
use crate::suite::{Case, Contents, Dice, Tolerance};

const HEAD_DIM: u32 = 128;

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        nv12(size([8192, 4096, 16])),
        kuwahara(size([2048, 512, 16]), size([4, 4, 2])),
        im2col(size([256, 64, 8]), size([64, 64, 3])),
        rope(size([1 << 14, 1 << 10, 2]), size([32, 32, 4])),
        attention(size([1024, 64, 2]), size([1024, 512, 24])),
    ]
}

fn nv12(side: u32) -> Case {
    Case::new(shader!(nv12.metal), Streaming, &[side, side])
        .given("luma", words(side * side / 4), Contents::RandomBits)
        .given("chroma", words(side * side / 8), Contents::RandomBits)
        .writing("frame", square_image(side))
        .constant("bytesPerRow", Integer(side))
        .telling_peers(side)
        .telling_peers(side)
        .within(ROUNDED)
}

/// Rounding chooses between squares that are equally calm.
fn kuwahara(side: u32, radius: u32) -> Case {
    Case::new(shader!(kuwahara.metal), General, &[side, side])
        .reading("inTexture", square_image(side))
        .writing("outTexture", square_image(side))
        .constant("radius", Integer(radius))
        .telling_peers(side)
        .telling_peers(side)
        .within(Tolerance::Texels {
            codes: 1,
            outliers: 0.001,
        })
}

fn im2col(side: u32, channels: u32) -> Case {
    let count = side * side * channels * 9;
    Case::new(shader!(im2col.metal), General, &[count])
        .reading("src", words(channels * side * side))
        .writing("dst", words(count))
        .constant("numel", Integer(count))
        .constant("channels", Integer(channels))
        .constant("h_in", Integer(side))
        .constant("w_in", Integer(side))
        .constant("w_out", Integer(side))
        .constant("window", Integer(3))
        .constant("stride", Integer(1))
        .constant("padding", Integer(1))
}

/// Sequences have 1,024 tokens, so an angle's last place is worth up to 10⁻⁴.
fn rope(tokens: u32, heads: u32) -> Case {
    let count = tokens * heads * HEAD_DIM;
    Case::new(shader!(rope.metal), General, &[HEAD_DIM / 2, heads, tokens])
        .in_groups_of([HEAD_DIM / 2, 4, 1])
        .reading("src", words(count))
        .given(
            "positions",
            words(tokens),
            Contents::records(tokens, |token, _| token % 1024),
        )
        .writing("dst", words(count))
        .constant("n_heads", Integer(heads))
        .constant("head_dim", Integer(HEAD_DIM))
        .constant("freq_base", Float(10_000.0))
        .within(Tolerance::Floats(5e-3))
}

fn attention(heads: u32, length: u32) -> Case {
    let rows = heads * length;
    // Halves of either sign, from 0.5 to 2.
    let cache = |first_seed: u32| {
        Contents::records(rows, move |row, _| -> [u32; HEAD_DIM as usize / 2] {
            let mut dice = Dice::new(first_seed + row);
            std::array::from_fn(|_| dice.bits() & 0x87ff_87ff | 0x3800_3800)
        })
    };
    Case::new(shader!(attention.metal), Cooperative, &[256 * heads])
        .given(
            "queries",
            words(heads * HEAD_DIM),
            Contents::RandomFloats(-3.0, 3.0),
        )
        .given("keys", words(rows * HEAD_DIM / 2), cache(0))
        .given("values", words(rows * HEAD_DIM / 2), cache(rows))
        .writing("out", words(heads * HEAD_DIM))
        .constant("n_keys", Integer(length))
        .constant("scale", Float((HEAD_DIM as f32).sqrt().recip()))
        .within(Tolerance::Floats(1e-4))
}
