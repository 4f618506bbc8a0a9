//! The gallery from the command line. What its examples compute is tested with them.

use crate::Folder;

fn picture(folder: &Folder, name: &str) -> image::RgbImage {
    image::open(folder.0.path().join(name)).unwrap().into_rgb8()
}

#[test]
fn the_default_demo_writes_its_picture_and_says_where() {
    let folder = Folder::with(&[]);
    let said = folder.run("demo", 0).stdout;
    assert!(
        said.starts_with("sdf.png: 640x480") && said.contains(" ms on cpu"),
        "{said}"
    );

    // At time 0 the shape is the hexagon, whose white edge lies 0.3 of half the height below the centre.
    folder.run("demo sdf --size 60x200 --at 0 -o hexagon.png", 0);
    let hexagon = picture(&folder, "hexagon.png");
    assert_eq!(
        (hexagon.dimensions(), hexagon.get_pixel(30, 130).0),
        ((60, 200), [255; 3])
    );
}

#[test]
fn a_bad_demo_is_explained() {
    let folder = Folder::with(&[]);
    folder.assert_says("demo cornel", 2, "cornell");
    folder.assert_says("demo --size 0x4", 2, "640x480");
    folder.assert_says("demo -o picture.txt", 1, ".png");
    folder.assert_says("demo -o missing/picture.png", 1, "no folder");
}

#[test]
fn the_fluid_job_draws_what_the_fluid_demo_does() {
    let shaders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/shaders");
    let [job, shader] =
        ["fluid.toml", "fluid.compute"].map(|name| std::fs::read_to_string(shaders.join(name)).unwrap());
    let folder = Folder::with(&[
        ("fluid.toml", &job.replace("repeat = 301", "repeat = 7")),
        ("fluid.compute", &shader),
    ]);
    folder.run("run fluid.toml", 0);
    folder.run("demo fluid --at 105 -o demo.png", 0);
    let from_job = picture(&folder, "fluid.png");
    assert!(from_job == picture(&folder, "demo.png"));
    assert!(from_job.get_pixel(55, 268).0[0] > 200, "the left jet is orange");
}
