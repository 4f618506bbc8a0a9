//! The set-aside kernels that are written as Unity projects write them.

use crate::suite::Class::{Cooperative, Divergent, General};
use crate::suite::Number::{Float, Integer};
use crate::suite::cases::{ROUNDED, Scale, UNIT, colour_image, float_image, square_image, words};
use crate::suite::{Case, Contents, Dice, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        temporal_aa(size([4096, 1024, 16])),
        atmosphere(size([1536, 256, 8])),
        jump_flood(size([6144, 2048, 16]), size([16, 16, 2])),
        surface_nets(size([384, 128, 8])),
        depth_pyramid(size([10_240, 4096, 32])),
    ]
}

/// The picture turns about its centre, by a few pixels at the edge. Rounding decides whether some have left it.
fn temporal_aa(side: u32) -> Case {
    let motion = Contents::records(side * side, move |pixel, _| {
        let [u, v] = [pixel % side, pixel / side].map(|at| at as f32 / side as f32 - 0.5);
        [-v, u].map(|along| 7.3 * along / side as f32)
    });
    Case::new(shader!("set_aside", temporal_aa.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .reading("_Current", square_image(side))
        .reading("_History", square_image(side))
        .given("_Depth", float_image(side, side), UNIT)
        .given("_Motion", words(2 * side * side), motion)
        .writing("_Result", square_image(side))
        .constant("_Width", Integer(side))
        .constant("_Height", Integer(side))
        .constant("_Feedback", Float(0.9))
        .within(Tolerance::Texels {
            codes: 1,
            outliers: 1e-4,
        })
}

/// A height is the difference of two radii, so its last place is worth half a metre.
fn atmosphere(side: u32) -> Case {
    Case::new(shader!("set_aside", atmosphere.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .writing("_Sky", colour_image(side))
        .constant("_Size", Integer(side))
        .constant("_ViewSteps", Integer(16))
        .constant("_SunElevation", Float(0.35))
        .constant("_Anisotropy", Float(0.76))
        .within(Tolerance::Floats(5e-3))
}

/// Each square of four jumps has a seed, which a quarter of its patches know of.
fn jump_flood(side: u32, jump: u32) -> Case {
    let known = Contents::records(side * side, move |pixel, _| {
        let (x, y, square) = (pixel % side, pixel / side, 4 * jump);
        if Dice::new(y / jump * side + x / jump).below(4) != 0 {
            return [u32::MAX; 2];
        }
        let mut dice = Dice::new((side + y / square) * side + x / square);
        [x, y].map(|at| at / square * square + dice.below(square))
    });
    Case::new(shader!("set_aside", jump_flood.compute), General, &[side, side])
        .in_groups_of([8, 8, 1])
        .given("Source", words(2 * side * side), known)
        .writing("Target", words(2 * side * side))
        .constant("Width", Integer(side))
        .constant("Height", Integer(side))
        .constant("Jump", Integer(jump))
}

/// The field is a maze of caves, whose walls cross about a tenth of the cells.
fn surface_nets(side: u32) -> Case {
    let points = side + 1;
    let waves: Vec<_> = (0..points).map(|at| (0.13 * at as f32).sin_cos()).collect();
    let field = Contents::records(points.pow(3), move |point, _| {
        let place = [point % points, point / points % points, point / points / points];
        let [x, y, z] = place.map(|at| waves[at as usize]);
        x.0 * y.1 + y.0 * z.1 + z.0 * x.1
    });
    Case::new(shader!("set_aside", surface_nets.compute), Divergent, &[side; 3])
        .given("densities", words(points.pow(3)), field)
        .writing("cells", words(side.pow(3)))
        .constant("cellsPerAxis", Integer(side))
        .constant("isoLevel", Float(0.6))
        .within(ROUNDED)
}

fn depth_pyramid(side: u32) -> Case {
    let level = |level: u32| float_image(side >> level, side >> level);
    Case::new(
        shader!("set_aside", depth_pyramid.compute),
        Cooperative,
        &[side / 2; 2],
    )
    .in_groups_of([8, 8, 1])
    .given("_Depth", level(0), UNIT)
    .writing("_Level1", level(1))
    .writing("_Level2", level(2))
    .writing("_Level3", level(3))
    .writing("_Level4", level(4))
    .telling_peers(side)
}
