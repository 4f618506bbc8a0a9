//! NumPy's archives, and arrays as bytes.

use std::io::{Cursor, Write};

use warpweft::bytemuck::{Pod, cast_slice};
use zip::write::SimpleFileOptions;

use crate::Folder;
use crate::testing::{assert_fails, keeping};

fn npy<T: Pod>(dtype: &str, shape: &str, values: &[T]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [
        b"\x93NUMPY\x01\0",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        cast_slice(values),
    ]
    .concat()
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, file) in arrays {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default())
            .unwrap();
        zip.write_all(file).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_archive_gives_the_array_that_is_meant() {
    let [one, two] = [1.0f32, 2.0].map(|value| npy("<f4", "1,", &[value]));
    let folder = keeping("float", "new = 1, out = '-'");
    folder.write("only.npz", npz(&[("arr_0", one.clone())]));
    folder.write(
        "named.npz",
        npz(&[("layer.0/bias", one.clone()), ("data", two.clone())]),
    );
    folder.write("others.npz", npz(&[("a", one), ("b", two)]));
    for (file, value) in [
        ("only.npz", "1\n"),
        ("named.npz", "2\n"),
        ("named.npz:layer.0/bias", "1\n"),
    ] {
        assert_eq!(
            folder.run(&format!("run job.toml --in Data={file}"), 0).stdout,
            value
        );
    }
    folder.assert_says(
        "run job.toml --in Data=others.npz",
        1,
        "it has `a`, `b`, and no `Data`",
    );
    folder.assert_says("run job.toml --in Data=named.npz:date", 1, "did you mean `data`");
    folder.assert_says("run job.toml --out Data=only.npz", 1, "not written");
    folder.write("cut.npz", &std::fs::read(folder.path("only.npz")).unwrap()[..60]);
    folder.assert_says("run job.toml --in Data=cut.npz", 1, "not a NumPy .npz file");
}

#[test]
fn an_archive_fills_a_struct_or_a_texture_and_is_never_updated() {
    let folder = keeping("Item", "values = [0.5, 1, 7, 2, 3, 8], expect = 'want.npz'");
    let at = ("at", npy("<c8", "2,", &[0.5f32, 1.0, 2.0, 3.0]));
    folder.write(
        "want.npz",
        npz(&[("id", npy("<i8", "2,", &[7i64, 8])), at.clone()]),
    );
    folder.run("test", 0);
    let other = npz(&[("id", npy("<i8", "2,", &[7i64, 9])), at.clone()]);
    folder.write("want.npz", &other);
    assert_fails(&folder, "test --update", &["not written"]);
    assert_eq!(std::fs::read(folder.path("want.npz")).unwrap(), other);
    folder.write("want.npz", npz(&[("id", npy("<i8", "1,", &[7i64])), at]));
    assert_fails(&folder, "test", &["`id` has 1 elements, but `at` has 2"]);

    folder.write(
        "a.compute",
        "Texture2D<float> Map; [numthreads(1, 1, 1)] void Main() { Map[uint2(0, 0)]; }",
    );
    folder.write(
        "maps.npz",
        npz(&[("h", npy("<f4", "1, 2", &[0.2f32, 1.0])), ("g", Vec::new())]),
    );
    assert_eq!(
        folder
            .run("run a.compute --threads 1 --in Map=maps.npz:h:r8 --out Map=-", 0)
            .stdout,
        "51  255\n"
    );
}

#[test]
fn untyped_buffers_take_an_arrays_bytes() {
    let source = |ty| format!("kernel void twice(device {ty}* bytes) {{ ((device float*)bytes)[1] *= 2; }}");
    let job = "[resources]\nbytes = { in = 'in.npy', expect = 'want.npy', tolerance = 1e-3 }
        [[steps]]\nfile = 'a.metal'\nthreads = 1";
    let folder = Folder::with(&[("job.toml", job)]);
    folder.write("in.npy", npy("<f4", "1, 2", &[1.0f32, 3.0]));
    folder.write("want.npy", npy("<f4", "2,", &[1.0f32, 6.001]));
    for ty in ["void", "uchar", "char"] {
        folder.write("a.metal", source(ty));
        folder.run("test", 0);
    }
    folder.write("want.npy", npy("<f4", "2,", &[1.0f32, 5.0]));
    assert_fails(&folder, "test", &["element 1 is 6, expected 5"]);
    folder.run("test --update", 0);
    assert!(
        std::fs::read(folder.path("want.npy"))
            .unwrap()
            .windows(3)
            .any(|it| it == b"<f4")
    );

    folder.write("small.npy", npy("<i2", "2,", &[1i16, 2]));
    for (ty, option, bytes, warns) in [
        ("char", "", "1 0 2 0", true),
        ("char", ":raw", "1 0 2 0", false),
        ("uchar", "", "1 2", false),
        ("uint", ":raw", "131073", false),
    ] {
        folder.write("a.metal", source(ty));
        let printed = folder.run(
            &format!("run a.metal --threads 0 --in bytes=small.npy{option} --out bytes=-"),
            0,
        );
        assert_eq!(
            printed.stdout.split_whitespace().collect::<Vec<_>>().join(" "),
            bytes
        );
        assert_eq!(printed.stderr.contains("int8"), warns);
    }
}
