//! Pictures as textures: their precision, their labels, their damage and their mip levels.

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, WritableImage};
use image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage};

use crate::Folder;

const HEAT: &str = "Texture2D<float> Heat; RWTexture2D<float> Next;
[numthreads(8, 8, 1)] void Warm(uint2 id : SV_DispatchThreadID) { Next[id] = Heat[id] + 0.001; }";

const HEAT_JOB: &str = "[resources]\nHeat = { in = 'start.png' }\nNext = { new = '1x1' }
[[steps]]\nfile = 'heat.compute'\nrepeat = 200\nswap = ['Heat', 'Next']";

/// A folder whose `show.compute` puts `expression` of a texture `In` in a buffer, for each texel of its first row.
fn showing(texel: &str, expression: &str) -> Folder {
    let source = format!(
        "Texture2D<{texel}> In; RWStructuredBuffer<{texel}> Out; SamplerState sampler_point_clamp;
        [numthreads(1, 1, 1)] void Show(uint2 id : SV_DispatchThreadID) {{ Out[id.x] = {expression}; }}"
    );
    Folder::with(&[("show.compute", &source)])
}

fn show(folder: &Folder, input: &str) -> String {
    let line = format!("run show.compute --in In={input} --new Out=2 --threads 2 --out Out=-");
    folder
        .run(&line, 0)
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn write_exr(folder: &Folder, channels: &[(&str, FlatSamples)]) {
    let channels = channels
        .iter()
        .map(|(name, samples)| AnyChannel::new(*name, samples.clone()));
    let image = Image::from_channels((2, 1), AnyChannels::sort(channels.collect()));
    image.write().to_file(folder.path("in.exr")).unwrap();
}

#[test]
fn a_picture_that_is_written_has_the_declared_precision() {
    let folder = Folder::with(&[("heat.compute", HEAT), ("heat.toml", HEAT_JOB)]);
    RgbImage::from_pixel(1, 1, Rgb([51; 3]))
        .save(folder.path("start.png"))
        .unwrap();
    folder.run(
        "run heat.compute --in Heat=start.png --new Next=1x1:r8 --out Next=start.npy",
        0,
    );
    let heat = |flags: &str| -> f32 {
        let printed = folder.run(&format!("run heat.toml {flags} --out Heat=-"), 0);
        printed.stdout.trim().parse().unwrap()
    };
    for flags in ["", "--in Heat=start.npy"] {
        assert!((heat(flags) - 0.4).abs() < 1e-4, "{flags}");
    }
    assert_eq!(heat("--in Heat=start.png:r8 --new Next=1x1:r8"), 51.0);
    folder.assert_says(
        "run heat.toml --in Heat=start.png:r9",
        2,
        "no texture format `r9`",
    );
}

#[test]
fn an_input_can_name_its_format() {
    let folder = showing("float4", "In[id]");
    RgbImage::from_pixel(2, 1, Rgb([255, 0, 51]))
        .save(folder.path("in.png"))
        .unwrap();
    let cases = [
        ("rgba32f", "1 0 0.2 1"),
        ("rgba16", "1 0 0.2 1"),
        ("bgra8", "1 0 0.2 1"),
        ("r16f", "1 0 0 1"),
        ("rgba8srgb", "1 0 0.0331"),
    ];
    for (format, texel) in cases {
        let shown = show(&folder, &format!("in.png:{format}"));
        assert!(shown.starts_with(texel), "{format}: {shown}");
    }
    folder.run(
        "run show.compute --in In=in.png:bgra8 --new Out=1 --threads 1 --out In=out.png",
        0,
    );
    assert_eq!(
        image::open(folder.path("out.png")).unwrap().into_rgb8()[(0, 0)].0,
        [255, 0, 51]
    );
}

#[test]
fn an_array_reads_back_as_the_texels_that_were_saved() {
    let folder = showing("float4", "round(10 * In[id])");
    RgbImage::from_pixel(2, 1, Rgb([255, 0, 51]))
        .save(folder.path("in.png"))
        .unwrap();
    for format in ["rgba8", "bgra8", "rgba16", "rgba8snorm", "rgba16snorm", "rgb10a2"] {
        let line = format!("run show.compute --in In=in.png:{format} --new Out=1 --threads 1 --out In=a.npy");
        folder.run(&line, 0);
        for input in ["a.npy".to_owned(), format!("a.npy:{format}")] {
            assert_eq!(
                show(&folder, &input),
                "10 0 2 10 10 0 2 10",
                "{format} as {input}"
            );
        }
    }
}

#[test]
fn sixteen_bits_stay_sixteen() {
    let folder = Folder::with(&[("copy.compute", &HEAT.replace("+ 0.001", ""))]);
    let levels = ImageBuffer::<Luma<u16>, _>::from_raw(3, 1, vec![1, 12345, 65535]).unwrap();
    levels.save(folder.path("in.png")).unwrap();
    folder.run(
        "run copy.compute --in Heat=in.png --new Next=3x1 --out Next=a.png --out Heat=in.png",
        0,
    );
    for name in ["a.png", "in.png"] {
        assert_eq!(image::open(folder.path(name)).unwrap().as_luma16(), Some(&levels));
    }
}

#[test]
fn a_channel_that_is_left_out_is_not_overwritten() {
    let folder = Folder::with(&[("heat.compute", HEAT)]);
    RgbImage::from_pixel(1, 1, Rgb([1, 2, 3]))
        .save(folder.path("in.png"))
        .unwrap();
    folder.assert_says(
        "run heat.compute --new Heat=1x1 --in Next=in.png --out Next=in.png",
        1,
        "other channels",
    );
}

#[test]
fn half_a_jpeg_is_refused() {
    let folder = showing("float4", "round(In[id])");
    let noise = RgbImage::from_fn(64, 64, |x, y| {
        Rgb([255, (x * y * 37) as u8 * u8::from(y > 16), 0])
    });
    noise.save(folder.path("in.jpg")).unwrap();
    assert_eq!(show(&folder, "in.jpg"), "1 0 0 1 1 0 0 1");
    let whole = std::fs::read(folder.path("in.jpg")).unwrap();
    let half = &whole[..whole.len() / 2];
    for damaged in [half.to_vec(), [half, &[0xff, 0xd9]].concat()] {
        folder.write("in.jpg", damaged);
        folder.assert_says(
            "run show.compute --in In=in.jpg --new Out=1",
            1,
            "damaged or cut short",
        );
        let loaded = warpweft::Device::open("cpu")
            .unwrap()
            .load_texture(folder.path("in.jpg"));
        assert!(loaded.is_err_and(|error| error.to_string().contains("damaged or cut short")));
    }
}

#[test]
fn an_integer_texture_gets_the_labels_of_a_png() {
    let write = |folder: &Folder, colour, depth, row: &[u8]| {
        let mut encoder = png::Encoder::new(std::fs::File::create(folder.path("in.png")).unwrap(), 2, 1);
        encoder.set_color(colour);
        encoder.set_depth(depth);
        if colour == png::ColorType::Indexed {
            encoder.set_palette(&[0, 0, 0, 128, 0, 0, 0, 128, 0]);
        }
        encoder.write_header().unwrap().write_image_data(row).unwrap();
    };
    let folder = showing("uint", "In[id]");
    let files: [(_, _, &[u8]); 3] = [
        (png::ColorType::Indexed, png::BitDepth::Eight, &[1, 2]),
        (png::ColorType::Indexed, png::BitDepth::Two, &[0b0110_0000]),
        (png::ColorType::Grayscale, png::BitDepth::Four, &[0x12]),
    ];
    for (colour, depth, row) in files {
        write(&folder, colour, depth, row);
        assert_eq!(show(&folder, "in.png"), "1 2");
    }

    let folder = showing("uint4", "In[id]");
    write(&folder, png::ColorType::Indexed, png::BitDepth::Eight, &[1, 2]);
    folder.assert_says(
        "run show.compute --in In=in.png --new Out=1",
        1,
        "`:r32u` or `:rgba32u`",
    );
    assert_eq!(show(&folder, "in.png:r32u"), "1 0 0 1 2 0 0 1");
    assert_eq!(show(&folder, "in.png:rgba32u"), "128 0 0 255 0 128 0 255");
}

#[test]
fn an_exr_keeps_its_integers_and_may_have_any_channels() {
    let (ids, floats) = (
        FlatSamples::U32(vec![16_777_217, u32::MAX]),
        FlatSamples::F32(vec![0.5, -3.0]),
    );
    let folder = showing("uint", "In[id]");
    for names in [&["R", "G", "B"][..], &["id"]] {
        write_exr(
            &folder,
            &names.iter().map(|&name| (name, ids.clone())).collect::<Vec<_>>(),
        );
        assert_eq!(show(&folder, "in.exr"), "16777217 4294967295");
    }
    write_exr(
        &folder,
        &[("R", ids.clone()), ("G", floats.clone()), ("B", floats.clone())],
    );
    folder.assert_says("run show.compute --in In=in.exr --new Out=1", 1, "in.exr");
    write_exr(&folder, &[("Y", ids)]);
    folder.run(
        "run show.compute --in In=in.exr --new Out=1 --threads 1 --out In=again.exr",
        0,
    );
    assert_eq!(show(&folder, "again.exr"), "16777217 4294967295");

    let folder = showing("float2", "In[id]");
    for (names, shown) in [
        (&["depth.Z"][..], "0.5 0.5 -3 -3"),
        (&["R", "A"], "0.5 0 -3 0"),
        (&["U", "V"], "0.5 0.5 -3 -3"),
    ] {
        write_exr(
            &folder,
            &names
                .iter()
                .map(|&name| (name, floats.clone()))
                .collect::<Vec<_>>(),
        );
        assert_eq!(show(&folder, "in.exr"), shown);
    }
    write_exr(&folder, &[("heat", floats.clone()), ("speed", floats)]);
    folder.assert_says(
        "run show.compute --in In=in.exr --new Out=1",
        1,
        "`heat`, `speed`",
    );
}

#[test]
fn a_kernel_that_reads_a_mip_level_gets_it() {
    let stripes = GrayImage::from_fn(8, 4, |x, _| Luma([[0, 200, 0, 200, 40, 40, 40, 40][x as usize]]));
    let cases = [
        (
            "float",
            "round(255 * In.SampleLevel(sampler_point_clamp, float2(0.1 + 0.5 * id.x, 0.5), 2))",
            "100 40",
        ),
        ("float", "round(255 * In.Load(uint3(id, 1)))", "100 100"),
        ("uint", "In.mips[2][id]", "0 40"),
    ];
    for (texel, expression, shown) in cases {
        let folder = showing(texel, expression);
        stripes.save(folder.path("in.png")).unwrap();
        assert_eq!(show(&folder, "in.png"), shown, "{expression}");
    }

    let folder = showing("float", "In.Load(uint3(0, 0, 1))");
    folder.write("heat.compute", HEAT.replace("0.001", "id.x"));
    let job = "[resources]\nHeat = { new = '2x2' }\nIn = { new = '2x2' }\nOut = { new = 1, out = '-' }
        [[steps]]\nfile = 'heat.compute'\nbind = { Next = 'In' }\n[[steps]]\nfile = 'show.compute'";
    folder.write("job.toml", job);
    assert_eq!(folder.run("run job.toml", 0).stdout, "0.5\n");
}
