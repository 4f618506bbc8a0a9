//! OBJ and PLY files as buffers.

use crate::Folder;

const OBJ: &str = "mtllib absent.mtl
o first
v 0 0 0
v 1 0 0
v 1 1 0 # a corner
v 0 1 0.5
vn 0 0 1
vn 0 0 -1
usemtl red
f 2//1 3//1 \\
  4//1 1//1
g second
f -1//2 -2//1 -3//1
";

const PLY_HEADER: &str = "ply
format ascii 1.0
comment made by hand
element vertex 3
property float x
property float y
property double z
property uchar red
property uchar green
property uchar blue
property float scale_0
property float scale_1
element face 1
property list uchar int vertex_indices
end_header
";
const PLY_BODY: &str = "1 2 3 255 0 51 7 8\n4 5 .5 0 0 0 nan 9\n0 0 0 0 255 0 1 1\n3 2 0 1\n";

/// What a buffer of this type and name gets from a file, with a `;` after each element; or the error.
fn read(declaration: &str, file: &str, contents: impl AsRef<[u8]>) -> String {
    let name = declaration.rsplit(' ').next().unwrap();
    let source = format!(
        "struct Vertex {{ float3 positionOS; float3 normal; }}; struct Splat {{ float4 pos; float4 colour; float2 scale; }};
        {declaration}; [numthreads(1, 1, 1)] void Main() {{}}"
    );
    let folder = Folder::with(&[("a.compute", &source)]);
    folder.write(file.split(':').next().unwrap(), contents);
    let line = format!("run a.compute --threads 1 --in {name}={file} --out {name}=out.csv");
    let output = folder.command(&line).output().unwrap();
    match output.status.code() {
        Some(0) => folder
            .read("out.csv")
            .lines()
            .filter(|line| !line.contains(".x"))
            .flat_map(|line| [line, ";"])
            .collect(),
        Some(1) => String::from_utf8(output.stderr).unwrap(),
        _ => panic!("{output:?}"),
    }
}

#[test]
fn an_obj_keeps_its_order_and_splits_at_its_seams() {
    let vertices = "0,0,0,0,0,1;1,0,0,0,0,1;1,1,0,0,0,1;0,1,0.5,0,0,1;0,1,0.5,0,0,-1;";
    for file in [
        OBJ.to_owned(),
        format!("\u{feff}{}", OBJ.replace('\n', "\r\n")),
        OBJ.replace(' ', "\t").replace('\n', "\r"),
    ] {
        assert_eq!(read("StructuredBuffer<Vertex> A", "m.obj", &file), vertices);
    }
    assert_eq!(
        read("StructuredBuffer<uint3> A", "m.obj", OBJ),
        "1,2,3;1,3,0;4,2,1;"
    );
    assert_eq!(
        read("StructuredBuffer<float3> A", "m.OBJ", OBJ),
        "0,0,0;1,0,0;1,1,0;0,1,0.5;0,1,0.5;"
    );
    assert!(read("StructuredBuffer<float4> _VertexNormals", "m.obj", OBJ).ends_with("0,0,1,0;0,0,-1,0;"));
    assert_eq!(
        read("ByteAddressBuffer A", "m.obj:indices", OBJ),
        "1;2;3;1;3;0;4;2;1;"
    );
    let cloud = "v 1 2 3 1 0 0.5\nvn 0 1 0\nv 4 5 6 0 0 0\nvn 1 0 0";
    assert_eq!(
        read("StructuredBuffer<Vertex> A", "m.obj", cloud),
        "1,2,3,0,1,0;4,5,6,1,0,0;"
    );
    assert_eq!(
        read("StructuredBuffer<float3> A", "m.obj:colors", cloud),
        "1,0,0.5;0,0,0;"
    );
}

#[test]
fn a_field_gets_what_it_names_or_nothing() {
    let with = |fields: &str| {
        let declaration =
            format!("struct Xyz {{ float x, y, z; }}; struct P {{ {fields}; }}; StructuredBuffer<P> A");
        read(&declaration, "m.ply", format!("{PLY_HEADER}{PLY_BODY}"))
    };
    for (fields, first) in [
        ("float posZ, pos_y, posX", "3,2,1;"),
        ("Xyz position", "1,2,3;"),
        ("float3 vertexOS; uint colorB", "1,2,3,51;"),
        ("float3 vertex; float2 pointScale", "1,2,3,7,8;"),
    ] {
        assert!(with(fields).contains(first), "{fields}: {}", with(fields));
    }
    for (fields, error) in [
        (
            "float3 position; uint color",
            "`color`: it holds one number of several",
        ),
        (
            "float3 position; float pointSize",
            "`pointSize`: the vertices have no",
        ),
        ("float3 vertexTangent", "`vertexTangent.x`: the vertices have no"),
    ] {
        assert!(with(fields).contains(error), "{fields}: {}", with(fields));
    }
}

#[test]
fn a_ply_is_the_same_in_each_encoding() {
    let text = format!("{PLY_HEADER}{PLY_BODY}");
    let mut files = vec![
        text.clone().into_bytes(),
        text.replace('\n', " \r\n\r\n").into_bytes(),
    ];
    for order in ["little", "big"] {
        let mut file = PLY_HEADER
            .replace("ascii", &format!("binary_{order}_endian"))
            .into_bytes();
        let kinds = "ffdbbbff".repeat(3) + "biii";
        for (word, kind) in PLY_BODY.split_whitespace().zip(kinds.chars()) {
            let number: f64 = word.parse().unwrap();
            let mut bytes = match kind {
                'f' => (number as f32).to_le_bytes().to_vec(),
                'd' => number.to_le_bytes().to_vec(),
                'i' => (number as i32).to_le_bytes().to_vec(),
                _ => vec![number as u8],
            };
            if order == "big" {
                bytes.reverse();
            }
            file.extend(bytes);
        }
        assert!(read("StructuredBuffer<int> A", "m.ply", &file[..file.len() - 1]).contains("face 0 of 1"));
        files.push(file);
    }
    for file in files {
        let splats = "1,2,3,1,1,0,0.2,1,7,8;4,5,0.5,1,0,0,0,1,nan,9;0,0,0,1,0,1,0,1,1,1;";
        assert_eq!(read("StructuredBuffer<Splat> A", "m.ply", &file), splats);
        assert_eq!(read("StructuredBuffer<int> A", "m.ply", &file), "2;0;1;");
        assert_eq!(read("StructuredBuffer<uint> A", "m.ply:red", &file), "255;0;0;");
    }
}

#[test]
fn a_fault_in_a_mesh_is_explained() {
    let ply = format!("{PLY_HEADER}{PLY_BODY}");
    let cases = [
        (
            "float3",
            "m.obj",
            OBJ.replace("0.5", "0,5"),
            "line 6: position parse error in `v 0 1 0,5`",
        ),
        ("float3", "m.obj", OBJ.replace("-1//2", "9//2"), "out of bounds"),
        (
            "float3",
            "m.obj",
            OBJ.replace(" -3//1", ""),
            "line 13: a face needs three corners",
        ),
        ("float3", "m.obj", OBJ.replace("v 1 0", "v1 0"), "line 4: `v1`"),
        (
            "Vertex",
            "m.obj",
            OBJ.replace("-1//2", "-1"),
            "`normal.x`: the vertices have no",
        ),
        ("float3", "m.obj", String::new(), "no vertices"),
        ("uint", "m.obj", "v 1 2 3".to_owned(), "no faces"),
        ("uint4", "m.obj", OBJ.to_owned(), "a triangle has 3 indices"),
        ("float3", "m.obj:tangents", OBJ.to_owned(), "say what to read"),
        (
            "float3",
            "m.ply",
            ply.replace("3 2 0 1", "3 2 0 3"),
            "vertex 3, but there are 3",
        ),
        ("float3", "m.ply", ply.replace("vertex 3", "vertex 2"), "line 18"),
        (
            "float3",
            "m.ply",
            ply.replace("face 1", "face 99999999999"),
            "the file ends",
        ),
        (
            "float3",
            "m.ply",
            ply.replace("double", "real"),
            "line 7: `property real z`",
        ),
        ("float3", "m.ply", OBJ.to_owned(), "not a PLY file"),
    ];
    for (element, file, contents, expected) in cases {
        let said = read(&format!("StructuredBuffer<{element}> A"), file, contents);
        assert!(said.contains(expected), "{expected}: {said}");
    }
}
