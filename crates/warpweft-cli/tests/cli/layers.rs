//! Mip levels, cubes and arrays, from files and to them.

use image::{GrayImage, Luma};

use crate::Folder;

const SHADER: &str = "#pragma kernel Levels
#pragma kernel Layers
#pragma kernel Faces
#pragma kernel Add
Texture2D<float> Flat;
Texture2DArray<float> Stack;
TextureCube<float> Sky;
SamplerState point_clamp;
RWStructuredBuffer<uint> Seen;
RWTexture2D<float> Target;
static const float3 Axes[6] = { 1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1 };
[numthreads(1, 1, 1)] void Levels(uint id : SV_DispatchThreadID) { Seen[id] = round(255 * Flat.mips[id][uint2(0, 0)]); }
[numthreads(1, 1, 1)] void Layers(uint id : SV_DispatchThreadID) { Seen[id] = round(255 * Stack[uint3(0, 0, id)]); }
[numthreads(1, 1, 1)] void Faces(uint id : SV_DispatchThreadID) { Seen[id] = round(255 * Sky.SampleLevel(point_clamp, Axes[id], 0)); }
[numthreads(1, 1, 1)] void Add(uint2 id : SV_DispatchThreadID) { Target[id] = Flat[2 * id] + 1; }
";

fn grey(folder: &Folder, name: &str, side: u32, level: u8) {
    GrayImage::from_pixel(side, side, Luma([level]))
        .save(folder.path(name))
        .unwrap();
}

#[track_caller]
fn seen(folder: &Folder, flags: &str) -> String {
    let printed = folder.run(&format!("run {flags} --out Seen=-"), 0);
    printed.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn levels_come_from_their_own_files() {
    let folder = Folder::with(&[("a.compute", SHADER)]);
    for (level, side) in [4, 2, 1].into_iter().enumerate() {
        grey(&folder, &format!("mip{level}.png"), side, 10 * side as u8);
    }
    let flags = "a.compute -k Levels --new Seen=3 --in Flat=mip{level}.png";
    assert_eq!(seen(&folder, flags), "40 20 10");
    grey(&folder, "mip1.png", 3, 0);
    folder.assert_says(
        &format!("run {flags}"),
        1,
        "mip1.png is 3x3, but level 1 of a 4x4 texture is 2x2",
    );
}

#[test]
fn layers_come_from_files_and_go_to_them() {
    let job = "[resources]\nStack = { in = ['s003.png', 's001.png'] }\nSeen = { new = 'depth(Stack)' }
        [[steps]]\nfile = 'a.compute'\nkernel = 'Layers'";
    let folder = Folder::with(&[("a.compute", SHADER), ("job.toml", job)]);
    (1..=3).for_each(|layer| grey(&folder, &format!("s00{layer}.png"), 2, layer));
    assert_eq!(seen(&folder, "job.toml"), "3 1");
    assert_eq!(
        seen(
            &folder,
            "job.toml --in Stack=s{layer:03}.png --out Stack=o{level}-{layer}.png"
        ),
        "1 2 3"
    );
    assert_eq!(
        image::open(folder.path("o1-2.png"))
            .unwrap()
            .into_luma8()
            .into_raw(),
        [3]
    );
    grey(&folder, "s001.png", 4, 0);
    folder.assert_says("run job.toml", 1, "s001.png is 4x4, but s003.png is 2x2");
    folder.assert_says("run job.toml --in Stack=t{layer}.png", 1, "cannot read t0.png");
}

#[test]
fn a_cube_comes_from_six_files_a_strip_or_a_cross() {
    let folder = Folder::with(&[("a.compute", SHADER)]);
    (0..6).for_each(|face| grey(&folder, &format!("face{face}.png"), 2, face + 1));
    let pictures = [
        ("row.png", 6, vec![1, 2, 3, 4, 5, 6]),
        ("column.png", 1, vec![1, 2, 3, 4, 5, 6]),
        ("cross.png", 4, vec![0, 3, 0, 0, 2, 5, 1, 6, 0, 4, 0, 0]),
    ];
    for (name, columns, cells) in &pictures {
        let level = |x, y| Luma([cells[(y / 2 * columns + x / 2) as usize]]);
        GrayImage::from_fn(2 * columns, 2 * cells.len() as u32 / columns, level)
            .save(folder.path(name))
            .unwrap();
    }
    let flags = "a.compute -k Faces --new Seen=6 --in Sky=";
    for file in [
        "face{layer}.png",
        "row.png",
        "column.png",
        "cross.png",
        "cross.png --flip-y",
    ] {
        assert_eq!(seen(&folder, &format!("{flags}{file}")), "1 2 3 4 5 6", "{file}");
    }
    folder.assert_says(
        &format!("run {flags}face0.png"),
        1,
        "a strip of 6:1 or 1:6, or a cross",
    );
}

#[test]
fn a_launch_binds_the_levels_that_it_names() {
    let job = "[resources]\nFlat = { new = '8x8' }\nSeen = { new = 'levels(Flat)' }
        [[steps]]\nfile = 'a.compute'\nkernel = 'Add'\nrepeat = 'levels(Flat) - 1'\nindex = 'L'
        bind = { Target = 'Flat' }\nlevel = { Flat = 'L', Target = 'L + 1' }
        [[steps]]\nfile = 'a.compute'\nkernel = 'Levels'";
    let folder = Folder::with(&[("a.compute", SHADER), ("job.toml", job)]);
    assert_eq!(seen(&folder, "job.toml --device checked"), "0 255 510 765");
    let copied = job.replace("\nSeen", "\nKept = { new = 'Flat' }\nSeen")
        + "\n[[steps]]\ncopy = 'Flat'\nto = 'Kept'\n[[steps]]\nclear = 'Flat'";
    folder.write("job.toml", copied);
    folder.run("run job.toml --out Kept=k{level}.bin --out Flat=f{level}.bin", 0);
    let last_level = |name: &str| std::fs::read(folder.path(name)).unwrap();
    assert_eq!(
        ["k3.bin", "f3.bin"].map(last_level),
        [3f32, 0.0].map(f32::to_le_bytes)
    );
    folder.write("job.toml", job.replace(" - 1", ""));
    folder.assert_says("run job.toml", 1, "the level of `Target`: there is no level 4");
}

#[test]
fn a_typed_buffer_takes_a_format() {
    let source = "Buffer<float2> In; RWBuffer<unorm float2> Out;
        [numthreads(1, 1, 1)] void Main(uint id : SV_DispatchThreadID) { Out[id] = 2 * In[id]; }";
    let job =
        "[resources]\nIn = { values = [0.1, 0.7], format = 'rg16f' }\nOut = { new = 1, expect = [0.2, 1] }
        [[steps]]\nfile = 'a.compute'";
    let folder = Folder::with(&[
        ("a.compute", source),
        ("in.csv", "0.1,0.7\n-1,0.4\n"),
        ("job.toml", job),
    ]);
    folder.write("in.bin", [10, 200, 0, 102]);
    let run = |flags: &str| folder.run(&format!("run a.compute {flags}"), 0).stdout;
    assert_eq!(run("--in In=in.csv --new Out=2 --out Out=-"), "51,255  0,204\n");
    assert_eq!(
        run("--in In=in.bin:rg8 --new Out=2:rg16 --out Out=-"),
        "5140,65535  0,52428\n"
    );
    run("--in In=in.csv:rg16f --new Out=2 --out Out=out.csv");
    assert_eq!(folder.read("out.csv"), "0.2,1\n0,0.8\n");
    folder.run("test", 0);
}

#[test]
fn a_gap_in_a_series_is_an_error() {
    let source = "Texture3D<float> In; RWStructuredBuffer<float> Out;
        [numthreads(1, 1, 1)] void Main() { Out[0] = In[uint3(0, 0, 0)]; }";
    let folder = Folder::with(&[("a.compute", source)]);
    for name in ["s1", "s2", "s5", "m0-1", "m2-1"] {
        let path = folder.path(&format!("{name}.png"));
        image::GrayImage::new(4, 4).save(path).unwrap();
    }
    for (series, error) in [
        ("s{layer}", "there is no s3.png, though there is s5.png"),
        (
            "m{level}-{layer}",
            "there is no m1-1.png, though there is m2-1.png",
        ),
    ] {
        let line = format!("run a.compute --in In={series}.png --new Out=1 --threads 1");
        folder.assert_says(&line, 1, error);
    }
}
