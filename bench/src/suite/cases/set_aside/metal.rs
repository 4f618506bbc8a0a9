//! The set-aside kernels that are written as Metal's apps and libraries write them.

use crate::suite::Class::{Cooperative, General, Streaming};
use crate::suite::Number::{Float, Integer};
use crate::suite::cases::ragged::Ragged;
use crate::suite::cases::{ROUNDED, Scale, square_image, words};
use crate::suite::{Case, Contents, Dice, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        splat_tiles(size([128, 32, 2]), size([300, 300, 12])),
        expert_routing(size([1 << 19, 1 << 14, 8])),
        demosaic(size([6144, 2048, 16])),
        swiglu(size([8192, 1024, 2]), size([11_008, 11_008, 320])),
        roi_align(size([2048, 128, 3]), size([256, 256, 2]), size([200, 200, 20])),
    ]
}

/// Each tile is home to 64 splats, and lists `listed` on average, from its own and those of the tiles around it.
fn splat_tiles(across: u32, listed: u32) -> Case {
    const AT_HOME: u32 = 64;
    let (tiles, side) = (across * across, 16 * across);
    let splats = Contents::records(AT_HOME * tiles, move |splat, dice| {
        let home = [splat / AT_HOME % across, splat / AT_HOME / across];
        let [x, y] = home.map(|tile| 16.0 * (tile as f32 + dice.between(0.0, 1.0)));
        let [wide, tall] = dice.floats(2.0, 9.0).map(f32::recip);
        let skew = dice.between(-0.7, 0.7) * wide * tall;
        let [opacity, red, green, blue, depth] = dice.floats(0.0, 1.0);
        [
            x,
            y,
            wide * wide,
            skew,
            tall * tall,
            opacity,
            red,
            green,
            blue,
            depth,
        ]
    });
    let lists = Ragged {
        rows: tiles,
        mean: listed,
        spread: 3 * listed / 4,
    };
    let sorted = Contents::made(move || {
        let list = |tile: u32| {
            let mut dice = Dice::new(tile);
            (0..lists.length(tile)).map(move |_| {
                let near = |at: u32| (at + dice.below(3)).clamp(1, across) - 1;
                let [x, y] = [tile % across, tile / across].map(near);
                (y * across + x) * AT_HOME + dice.below(AT_HOME)
            })
        };
        (0..tiles).flat_map(list).collect()
    });
    Case::new(
        shader!("set_aside", splat_tiles.metal),
        Cooperative,
        &[side, side],
    )
    .given("splats", words(10 * AT_HOME * tiles), splats)
    .given("sorted", words(lists.total()), sorted)
    .given("tile_starts", words(tiles + 1), lists.starts())
    .writing("image", square_image(side))
    .constant("tiles_across", Integer(across))
    .telling_peers(side)
    .within(ROUNDED)
}

fn expert_routing(tokens: u32) -> Case {
    Case::new(
        shader!("set_aside", expert_routing.metal),
        Cooperative,
        &[32 * tokens],
    )
    .given("logits", words(128 * tokens), Contents::RandomFloats(-6.0, 6.0))
    .writing("gates", words(128 * tokens))
    .constant("n_tokens", Integer(tokens))
    .constant("top_k", Integer(8))
    .within(Tolerance::Floats(1e-5))
}

/// The sensor has twelve bits, and sees a noisy ramp from dark to bright.
fn demosaic(side: u32) -> Case {
    let count = side * side / 2;
    let raw = Contents::records(count, move |pair, dice| {
        let level = 256 + 2 * pair % side * 2048 / side;
        (level + dice.below(128)) | (level + dice.below(128)) << 16
    });
    Case::new(shader!("set_aside", demosaic.metal), General, &[side, side])
        .given("raw", words(count), raw)
        .writing("photo", square_image(side))
        .constant("black", Float(256.0))
        .constant("white", Float(4095.0))
        .constant("redGain", Float(1.9))
        .constant("blueGain", Float(1.5))
        .telling_peers(side)
        .telling_peers(side)
        .within(ROUNDED)
}

/// Halves are compared by their bytes, so one that is rounded the other way may carry into its upper byte.
fn swiglu(rows: u32, hidden: u32) -> Case {
    // Halves of either sign, from 0.125 to 2.
    let halves = Contents::records(rows * hidden, |_, dice| dice.bits() & 0x8fff_8fff | 0x3000_3000);
    Case::new(shader!("set_aside", swiglu.metal), Streaming, &[256 * rows])
        .given("src", words(rows * hidden), halves)
        .writing("dst", words(rows * hidden / 2))
        .constant("hidden", Integer(hidden))
        .within(Tolerance::Texels {
            codes: 1,
            outliers: 0.005,
        })
}

/// The boxes lie within a picture that is four times as wide as the map.
fn roi_align(boxes: u32, channels: u32, side: u32) -> Case {
    let (count, picture) = (boxes * channels * 7 * 7, 4.0 * side as f32);
    let corners = Contents::records(boxes, move |_, dice| {
        let ([left, top], [width, height]) = (dice.floats(0.0, 0.8), dice.floats(0.03, 0.2));
        [left, top, left + width, top + height].map(|share| share * picture)
    });
    Case::new(shader!("set_aside", roi_align.metal), General, &[count])
        .reading("features", words(channels * side * side))
        .given("boxes", words(4 * boxes), corners)
        .writing("pooled", words(count))
        .constant("count", Integer(count))
        .constant("channels", Integer(channels))
        .constant("height", Integer(side))
        .constant("width", Integer(side))
        .constant("bins", Integer(7))
        .constant("samples", Integer(2))
        .constant("scale", Float(0.25))
        .within(Tolerance::Floats(5e-4))
}
