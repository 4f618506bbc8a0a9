//! Every kind of image, against the bytes that the host put in its texture.

use warpweft::prelude::*;

use crate::harness::each_device;

/// An image's width, height and levels, and a texel as each of four methods gives it.
type Seen = ([u32; 3], [f32; 4]);

/// A texture with two levels. Texels count up from 0 in the first, and from 1000 in the second.
fn numbered(device: &Device, shape: TextureShape) -> warpweft::Result<Texture> {
    let texture = device.texture(shape.with_levels(2), Format::R32Float)?;
    for (level, first) in [(0, 0), (1, 1000)] {
        let level = texture.level(level)?;
        let count: u32 = level.extent().iter().product();
        level.write(&Vec::from_iter(
            (first..first + count).map(|number| number as f32),
        ))?;
    }
    Ok(texture)
}

/// Checks an image of `$shape`, in which `$position` and `$coordinates` name the texel numbered `$first`, and
/// `$half_position` and the same coordinates name the one numbered `$second` in the second level.
macro_rules! images {
    ($(
        $test:ident: $image:ident, $shape:expr, $size:expr,
        $position:expr, $half_position:expr, $coordinates:expr, $first:literal, $second:literal;
    )*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn inspect(_: u32, source: &$image<f32>, target: &mut $image<f32>, seen: &mut Seen) {
                assert_eq!(source.size(), $size);
                seen.0 = [source.width(), source.height(), source.levels()];
                seen.1 = [
                    source.read($position),
                    source.sample(Sampler::NEAREST, $coordinates),
                    source.read_level($half_position, 1),
                    source.sample_level(Sampler::NEAREST, $coordinates, 1.0),
                ];
                target.write($position, -1.0);
            }
            each_device(|device| {
                let shape = $shape;
                let (target, seen) = (numbered(device, shape)?, device.buffer_zeroed(1)?);
                inspect::launch(device, 1, &numbered(device, shape)?, &target, &seen)?;
                let texels = [$first, $first, $second, $second].map(|number: u16| f32::from(number));
                assert_eq!(seen.to_vec()?, [([shape.size()[0], shape.size()[1], 2], texels)]);
                let written = target.to_vec::<f32>()?.iter().position(|&texel| texel < 0.0);
                assert_eq!(written, Some($first));
                Ok(())
            });
        }
    )*};
}

images! {
    row: Image1D, TextureShape::d1(8), 8,
        5_u32, 2_u32, 0.7, 5, 1002;
    rows: Image1DArray, TextureShape::d1_array(8, 3), uvec2(8, 3),
        uvec2(5, 2), uvec2(2, 2), vec2(0.7, 2.0), 21, 1010;
    picture: Image2D, TextureShape::d2(8, 4), uvec2(8, 4),
        uvec2(5, 3), uvec2(2, 1), vec2(0.7, 0.9), 29, 1006;
    pictures: Image2DArray, TextureShape::d2_array(8, 4, 3), uvec3(8, 4, 3),
        uvec3(5, 3, 2), uvec3(2, 1, 2), vec3(0.7, 0.9, 2.0), 93, 1022;
    volume: Image3D, TextureShape::d3(8, 4, 4), uvec3(8, 4, 4),
        uvec3(5, 3, 2), uvec3(2, 1, 1), vec3(0.7, 0.9, 0.6), 93, 1014;
    cube: ImageCube, TextureShape::cube(4), uvec2(4, 4),
        uvec3(3, 1, 4), uvec3(1, 0, 4), vec3(0.75, 0.25, 1.0), 71, 1017;
    cubes: ImageCubeArray, TextureShape::cube_array(4, 2), uvec3(4, 4, 12),
        uvec3(3, 1, 10), uvec3(1, 0, 10), vec4(0.75, 0.25, 1.0, 1.0), 167, 1041;
}
