//! No file is lost, and no fault in writing goes unsaid.

use crate::{Folder, SQUARE};

const MOVE: &str = "struct Body { float x; float y; }; RWStructuredBuffer<Body> Bodies;
[numthreads(4, 1, 1)] void Move(uint id : SV_DispatchThreadID) { Bodies[id].x += 0.5; }";

const COPY: &str = "StructuredBuffer<float> A; RWStructuredBuffer<float> B;
[numthreads(4, 1, 1)] void Copy(uint id : SV_DispatchThreadID) { B[id] = A[id] + 1; }";

fn folder() -> Folder {
    Folder::with(&[
        ("square.compute", SQUARE),
        ("move.compute", MOVE),
        ("copy.compute", COPY),
        ("main.compute", "#include \"square.compute\""),
        (
            "talk.compute",
            &SQUARE.replace("{ Data", "{ printf(\"thread %d\\n\", id); Data"),
        ),
        ("old.csv", "3\n"),
        ("deep/empty", ""),
    ])
}

#[test]
fn two_spellings_of_a_path_cannot_both_be_written() {
    for other in ["s.csv", "./s.csv", "deep/../s.csv"] {
        let line = format!("run copy.compute --new A=1 --new B=1 --out A=s.csv --out B={other}");
        folder().assert_says(&line, 1, "both `A` and `B`");
    }
}

#[test]
fn no_source_is_replaced() {
    let folder = folder();
    for line in [
        "square.compute -o square.compute",
        "main.compute -o ./square.compute",
    ] {
        folder.assert_says(&format!("emit {line} --target ir"), 1, "which the command reads");
    }
    assert_eq!(folder.read("square.compute"), SQUARE);
}

#[test]
fn a_read_only_output_is_kept() {
    let folder = folder();
    let mut permissions = folder.path("old.csv").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("old.csv"), permissions).unwrap();
    folder.assert_says(
        "run square.compute --new Data=1 --out Data=old.csv",
        1,
        "read-only",
    );
    folder.assert_says("emit square.compute --target ir -o old.csv", 1, "read-only");
    assert_eq!(folder.read("old.csv"), "3\n");
}

#[test]
fn a_table_that_is_input_and_output_keeps_all_else() {
    let cases = [
        (
            "\u{feff}Bodies\r\nname,y,x\r\n\"a, \"\"b\"\"\",0.123456789012,1\r\n# note\r\nc,2, \"2.5\"\r\n",
            "\u{feff}Bodies\r\nname,y,x\r\n\"a, \"\"b\"\"\",0.123456789012,1.5\r\n# note\r\nc,2, \"3\"\r\n",
        ),
        (";x;y\n0;1;2,5", ";x;y\n0;1,5;2,5"),
        (
            "x,y\n1,\"2,5\"\n\"0,25\",0\n",
            "x,y\n\"1,5\",\"2,5\"\n\"0,75\",0\n",
        ),
    ];
    let folder = folder();
    for (before, after) in cases {
        folder.write("t.csv", before);
        folder.run("run move.compute --in Bodies=t.csv --out Bodies=./t.csv", 0);
        assert_eq!(folder.read("t.csv"), after);
    }
    folder.write("t.csv", "A,B\n1,0\n2,0\n");
    folder.run("run copy.compute --in A=t.csv --in B=t.csv --out B=t.csv", 0);
    assert_eq!(folder.read("t.csv"), "A,B\n1,2\n2,3\n");
}

#[test]
fn an_input_that_holds_more_is_not_replaced() {
    let cases: [(_, &[u8], _); 4] = [
        (
            "t.csv",
            b"A,name\n1,a\n",
            "copy.compute --in A=t.csv --new B=1 --out B=t.csv",
        ),
        (
            "t.csv",
            b"x,y,name\n1,2,caf\xe9\n",
            "move.compute --in Bodies=t.csv --out Bodies=t.csv",
        ),
        (
            "t.json",
            br#"[{"x": 1, "y": 2, "name": 0}]"#,
            "move.compute --in Bodies=t.json --out Bodies=t.json",
        ),
        (
            "t.json",
            br#"{"name": "a", "Data": [1]}"#,
            "square.compute --in Data=t.json --out Data=t.json",
        ),
    ];
    let folder = folder();
    for (name, bytes, line) in cases {
        folder.write(name, bytes);
        folder.assert_says(&format!("run {line}"), 1, "would lose `name`");
        assert_eq!(std::fs::read(folder.path(name)).unwrap(), bytes);
    }
    folder.run("run copy.compute --in A=old.csv --new B=1 --out B=old.csv", 0);
    assert_eq!(folder.read("old.csv"), "4\n");
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through() {
    let folder = folder();
    std::os::unix::fs::symlink("deep/new.csv", folder.path("link.csv")).unwrap();
    let line = "run copy.compute --new A=1 --new B=1 --out B=link.csv";
    folder.assert_says(&format!("{line} --out A=deep/new.csv"), 1, "both");
    folder.run(line, 0);
    assert_eq!(folder.read("deep/new.csv"), "1\n");
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_loses_no_output() {
    let folder = folder();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder.command("run talk.compute --in Data=old.csv --out Data=- --out Data=new.csv");
    let ended = command.stdout(writer).output().unwrap();
    assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &[][..]));
    assert_eq!(folder.read("new.csv"), "9\n");

    let script = "mkfifo pipe.csv; head -c 1 pipe.csv >/dev/null & \
        warpweft run square.compute --new Data=200000 --out Data=pipe.csv --out Data=all.csv";
    let said = folder.shell(script, 1).stderr;
    assert!(said.contains("cannot write pipe.csv"), "{said}");
    assert_eq!(folder.read("all.csv").lines().count(), 200_000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = folder();
    let lines = [
        "check --json square.compute",
        "check square.compute",
        "list square.compute",
        "--help",
        "run talk.compute --in Data=old.csv --out Data=new.csv",
    ];
    for line in lines {
        let said = folder.shell(&format!("warpweft {line} >/dev/full"), 1).stderr;
        assert!(said.contains("cannot write to standard output"), "{said}");
    }
    assert_eq!(folder.read("new.csv"), "9\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_behind_standard_output_is_not_replaced() {
    let folder = folder();
    folder.shell(
        "warpweft emit square.compute --target ir -o /dev/stdout >>old.csv",
        0,
    );
    assert!(folder.read("old.csv").starts_with("3\n") && folder.read("old.csv").contains("Square"));
    folder.shell(
        "warpweft run copy.compute --new A=1 --new B=1 --out A=- --out B=s.csv >s.csv",
        1,
    );
}

#[cfg(unix)]
#[test]
fn escape_codes_are_shown_as_text() {
    let folder = folder();
    folder.write("\x1b[2J.compute", SQUARE);
    folder.write(
        "bad.compute",
        "void Main() { nothing; } // \x1b[2J\u{9b}\n#error \x1b[2J\x07",
    );
    folder.write("t.csv", "x,y,\x1b[2J\n1,2,3\n");
    folder.write("t.json", r#"[{"x": 1, "\u001b[2J\u009b": 2}]"#);
    folder.write("job.toml", "\"\\u001b[2J\" = 1");
    folder.write("race.compute", SQUARE.replace("Gain; }", "Gain; } // \x1b[2J"));
    let lines = [
        ("check \x1b[2J.compute", 0),
        ("check --json \x1b[2J.compute bad.compute", 1),
        ("check bad.compute", 1),
        ("run move.compute --in Bodies=t.csv", 0),
        ("run move.compute --in Bodies=t.json", 1),
        ("run move.compute --in Bodies=\x1b[2J.csv", 1),
        ("run job.toml", 1),
        ("run race.compute --device checked --new Data=1 --groups 1", 1),
        ("run square.compute --threads \x07\u{9b}", 2),
    ];
    for (line, status) in lines {
        let printed = folder.run(line, status);
        let all = printed.stdout + &printed.stderr;
        assert!(
            all.contains("\\u00") && !all.contains(['\x1b', '\x07', '\u{9b}']),
            "{line:?}: {all:?}"
        );
    }
}

#[test]
fn a_table_that_is_not_utf8_does_not_lose_its_header() {
    let (folder, table) = (
        Folder::with(&[("square.compute", SQUARE)]),
        b"Gr\xf6\xdfe\n2\n3\n",
    );
    folder.write("data.csv", table);
    let line = "run square.compute --in Data=data.csv --out Data=data.csv";
    folder.assert_says(line, 1, "would lose its header");
    assert_eq!(std::fs::read(folder.path("data.csv")).unwrap(), table);
}

#[test]
fn a_table_of_texels_does_not_lose_its_header() {
    let source = "RWBuffer<unorm float> Data;
        [numthreads(1, 1, 1)] void Main(uint id : SV_DispatchThreadID) { Data[id] = 1 - Data[id]; }";
    let (line, table) = (
        "run a.compute --in Data=a.csv --out Data=a.csv",
        "# From the lab\nData\n0\n1\n",
    );
    let folder = Folder::with(&[("a.compute", source), ("a.csv", table)]);
    folder.assert_says(line, 1, "would lose its header or comments");
    assert_eq!(folder.read("a.csv"), table);
    folder.write("a.csv", "0\n1\n");
    folder.run(line, 0);
    assert_eq!(folder.read("a.csv"), "1\n0\n");
}
