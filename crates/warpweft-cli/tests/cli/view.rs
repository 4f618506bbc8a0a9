//! `warpweft view` without a display.

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, RgbImage};

use crate::Folder;

const CLOCK: &str = "#pragma kernel Draw
RWTexture2D<float4> Result;
float4 _Time;
uint2 iResolution;
float2 mouse;
[numthreads(8, 8, 1)]
void Draw(uint2 id : SV_DispatchThreadID) {
    Result[id] = float4(_Time.y, (iResolution.x + id.y) / 255.0, mouse.y / 255.0, 0);
}
";

const COUNT: &str = "#include <metal_stdlib>
using namespace metal;
struct Uniforms { uint frame; float time; };
kernel void start(texture2d<float, access::write> image, uint2 id [[thread_position_in_grid]]) {
    image.write(float4(100.0 / 255, 0, 0, 1), id);
}
kernel void add(texture2d<float, access::read_write> image, constant Uniforms &u, uint2 id [[thread_position_in_grid]]) {
    image.write(image.read(id) + float4(u.frame / 255.0, 0, 0, 0), id);
}
";

const COUNT_JOB: &str = r#"
[[setup]]
file = "count.metal"
kernel = "start"

[[steps]]
file = "count.metal"
kernel = "add"
"#;

impl Folder {
    fn picture(&self, name: &str) -> RgbImage {
        image::open(self.0.path().join(name)).unwrap().into_rgb8()
    }
}

#[test]
fn a_shader_gets_a_texture_and_its_constants_with_no_flags_for_them() {
    let folder = Folder::with(&[("clock.compute", CLOCK)]);
    let printed = folder.run(
        "view clock.compute --size 30x20 --frames 3 --fps 10 -o last.png",
        0,
    );
    assert_eq!(printed.stderr, "");
    let picture = folder.picture("last.png");
    assert_eq!(
        (picture.dimensions(), picture[(29, 19)].0),
        ((30, 20), [51, 49, 10])
    );

    folder.run(
        "view clock.compute --new Result=4x2:rgba8 --set mouse=0,9 --flip-y -o own.png",
        0,
    );
    let picture = folder.picture("own.png");
    assert_eq!((picture.dimensions(), picture[(0, 0)].0), ((4, 2), [0, 5, 9]));
}

#[test]
fn a_job_is_set_up_once_and_stepped_for_each_frame_of_a_gif() {
    let folder = Folder::with(&[("count.metal", COUNT), ("count.toml", COUNT_JOB)]);
    folder.run("view count.toml --size 5x5 --frames 4 -o count.gif", 0);
    let bytes = std::fs::read(folder.0.path().join("count.gif")).unwrap();
    let frames = GifDecoder::new(std::io::Cursor::new(bytes))
        .unwrap()
        .into_frames();
    let reds: Vec<_> = frames.map(|frame| frame.unwrap().buffer()[(4, 4)][0]).collect();
    assert_eq!(reds, [100, 101, 103, 106]);
}

#[test]
fn what_cannot_be_shown_is_explained() {
    let folder = Folder::with(&[("clock.compute", CLOCK), ("square.compute", crate::SQUARE)]);
    folder.assert_says(
        "view square.compute --new Data=4 -o x.png",
        1,
        "no kernel writes a 2D texture",
    );
    folder.assert_says(
        "view square.compute --new Data=4 --show Data -o x.png",
        1,
        "not a texture",
    );
    folder.assert_says("view clock.compute --show Reslut -o x.png", 1, "`Result`");
    folder.assert_says("view clock.compute -o x.mp4", 2, ".gif");
    folder.assert_says("view clock.compute --size 0x5", 2, "800x600");
    folder.assert_says("view clock.compute --out Result=x.png", 2, "--show");
}

#[test]
fn a_volume_shows_one_slice() {
    let source = "RWTexture3D<float> Fog;
        [numthreads(1, 1, 1)] void Main(uint3 id : SV_DispatchThreadID) { Fog[id] = (10 * id.z + id.x) / 255.0; }";
    let folder = Folder::with(&[("fog.compute", source)]);
    for (flag, level) in [("", 21), ("--slice 4", 41)] {
        folder.run(&format!("view fog.compute --new Fog=2x3x5 -o fog.png {flag}"), 0);
        let picture = folder.picture("fog.png");
        assert_eq!((picture.dimensions(), picture[(1, 2)].0), ((2, 3), [level; 3]));
    }
    folder.assert_says(
        "view fog.compute --new Fog=2x3x5 -o fog.png --slice 5",
        1,
        "no slice 5",
    );
}
