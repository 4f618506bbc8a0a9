//! `warpweft test --update`.

use crate::Folder;
use crate::testing::{PAINT, assert_fails, keeping, painting};

#[test]
fn every_format_passes_once_it_is_written() {
    for extension in ["csv", "tsv", "txt", "json", "npy", "bin"] {
        for (element, values) in [
            ("Item", "0.1, -2e-9, 7"),
            ("int3", "0, 1, 2, 2, 1, 3"),
            ("float", "0, 0.5, 0.25"),
        ] {
            let folder = keeping(
                element,
                &format!("values = [{values}], expect = 'new/want.{extension}'"),
            );
            assert!(folder.run("test --update", 0).stdout.contains("wrote new/want."));
            assert!(folder.run("test --update", 0).stdout.starts_with("ok"));
        }
    }
    let folder = Folder::with(&[("paint.compute", PAINT)]);
    for format in [
        "r8",
        "rg8",
        "rgba8srgb",
        "bgra8",
        "bgra8srgb",
        "rg16snorm",
        "rgba16",
        "rg16f",
        "r32f",
        "rgba8snorm",
        "rgb10a2",
        "rg11b10f",
    ] {
        for extension in ["png", "exr", "npy"] {
            let keys = format!("new = '2x2:{format}', expect = '{format}.{extension}'");
            folder.write(
                &format!("{format}-{extension}.toml"),
                painting("0, 0.1, 0.7, 1", &keys),
            );
        }
    }
    let printed = folder
        .command("test --update --device checked,cpu")
        .output()
        .unwrap();
    assert!(
        printed.status.success(),
        "{}",
        String::from_utf8_lossy(&printed.stdout)
    );
}

#[test]
fn a_table_keeps_its_comments_and_other_columns() {
    let table = "# From the lab\nname;Data\none;1.0\ntwo;5\n";
    let folder = keeping("float", "values = [1, 2], expect = 'want.csv'");
    folder.write("want.csv", table);
    folder.run("test --update", 0);
    assert_eq!(folder.read("want.csv"), table.replace('5', "2"));

    for (table, status) in [
        ("# From the lab\n1\n", 1),
        ("name,Data\none,1\n", 1),
        ("not, a\ntable, at all", 1),
        ("1\n", 0),
    ] {
        folder.write("want.csv", table);
        folder.run("test --update", status);
        assert_eq!(
            folder.read("want.csv"),
            if status == 0 { "1\n2\n" } else { table }
        );
    }
}

#[test]
fn what_passes_is_left_as_it_is() {
    let folder = keeping("float", "values = [1.001], expect = 'want.csv', tolerance = 0.01");
    folder.write("want.csv", "1");
    folder.run("test --update", 0);
    assert_eq!(folder.read("want.csv"), "1");
}

#[test]
fn an_input_or_another_tests_file_is_not_replaced() {
    let folder = keeping("float", "values = [2], expect = 'shared.csv'");
    folder.write("shared.csv", "1\n");
    folder.write(
        "a.toml",
        folder.read("job.toml").replace("values = [2], expect", "in"),
    );
    assert_fails(&folder, "test --update", &["a job reads it as an input"]);
    folder.write("a.toml", folder.read("job.toml").replace("[2]", "[1]"));
    assert_fails(&folder, "test --update", &["another test expects shared.csv too"]);
    assert_eq!(folder.read("shared.csv"), "1\n");
}

#[test]
fn a_result_that_could_not_pass_is_not_written() {
    let folder = keeping("float", "values = [nan], expect = 'want.csv'");
    assert_fails(&folder, "test --update", &["equal_nan"]);
    assert!(!folder.path("want.csv").exists());

    // Nor are the job's other files.
    let job = painting("0, 0, 0, 2", "new = '2x2', expect = 'want.png'")
        .replace("2] }", "2], expect = 'data.csv' }");
    let folder = Folder::with(&[("paint.compute", PAINT), ("job.toml", &job)]);
    assert_fails(
        &folder,
        "test --update",
        &["is 510/255, expected 255/255", ".exr"],
    );
    assert!(!folder.path("want.png").exists() && !folder.path("data.csv").exists());
}

#[test]
fn each_level_has_its_file() {
    let job = painting("0, 0, 1, 1", "new = '2x2', expect = 'mip{level}.npy'");
    let folder = Folder::with(&[("paint.compute", PAINT), ("job.toml", &job)]);
    assert!(
        folder
            .run("test --update", 0)
            .stdout
            .contains("wrote mip0.npy\n    wrote mip1.npy\n")
    );
    std::fs::copy(folder.path("mip1.npy"), folder.path("mip2.npy")).unwrap();
    assert_fails(&folder, "test", &["no level or layer for mip2.npy"]);
}

#[test]
fn a_file_that_git_has_not_fetched_is_no_data() {
    let folder = keeping("uint", "in = 'in.bin', expect = 'want.csv'");
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 1234567\n",
        7
    );
    folder.write("in.bin", pointer);
    assert_fails(&folder, "test --update", &["in.bin is a Git LFS pointer"]);
    assert!(!folder.path("want.csv").exists());
}
