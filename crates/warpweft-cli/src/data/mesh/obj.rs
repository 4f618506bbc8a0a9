//! Wavefront OBJ. The vertices keep the file's order, and one that faces give several normals or texture
//! coordinates is copied to the end for each of the others.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result, anyhow, bail};
use tobj::{LoadError, LoadOptions};

use super::{Column, Mesh};
use crate::data::text;

/// The geometry of a file, without its groups and materials.
#[derive(Default)]
struct Geometry {
    /// With the lines where the file has them.
    text: String,
    positions: usize,
    normals: usize,
    /// The number of corners of each face.
    faces: Vec<usize>,
    /// Whether any corner lacks texture coordinates, and whether a normal.
    lacks: [bool; 2],
}

impl Geometry {
    fn of(text: &str) -> Result<Self> {
        let (mut geometry, mut statement) = (Self::default(), String::new());
        for (line, number) in text
            .replace("\r\n", "\n")
            .split(['\n', '\r'])
            .chain([""])
            .zip(1..)
        {
            let line = line.split('#').next().unwrap_or_default().trim_end();
            statement += line.trim_end_matches('\\');
            statement.push(' ');
            if !line.ends_with('\\') {
                geometry
                    .add(&std::mem::take(&mut statement))
                    .with_context(|| format!("line {number}"))?;
            }
            geometry.text.push('\n');
        }
        Ok(geometry)
    }

    fn add(&mut self, statement: &str) -> Result<()> {
        let mut words = statement.split_whitespace();
        match words.next().unwrap_or_default() {
            "v" => self.positions += 1,
            "vn" => self.normals += 1,
            "vt" => {}
            "f" => {
                let corners: Vec<_> = words.collect();
                if corners.len() < 3 {
                    bail!("a face needs three corners, and this has {}", corners.len());
                }
                self.faces.push(corners.len());
                for (lacks, place) in self.lacks.iter_mut().zip(1..) {
                    *lacks |= corners
                        .iter()
                        .any(|it| it.split('/').nth(place).is_none_or(str::is_empty));
                }
            }
            other
                if other
                    .chars()
                    .all(|it| it.is_ascii_lowercase() || matches!(it, '_' | '2')) =>
            {
                return Ok(());
            }
            other => bail!("`{other}` starts no statement of an OBJ file"),
        }
        self.text += statement;
        Ok(())
    }

    /// The library lists vertices as faces first use them, so a first face uses them all, in order.
    fn parse(&self) -> Result<tobj::Mesh> {
        let is_cloud_with_normals = self.faces.is_empty() && self.normals == self.positions;
        let corner = |index| {
            if is_cloud_with_normals {
                format!(" {index}//{index}")
            } else {
                format!(" {index}")
            }
        };
        let all: String = (1..=self.positions).map(corner).collect();
        let mut reader = Cursor::new(format!("f{all}\n{}", self.text));
        let loaded = tobj::load_obj_buf(&mut reader, &LoadOptions::default(), |_| Ok(Default::default()));
        let (mut models, _) = loaded.map_err(|error| {
            let read = &reader.get_ref()[..reader.position() as usize];
            match error {
                LoadError::FaceColorOutOfBounds => anyhow!("only some of its vertices have colours"),
                _ if read.len() == reader.get_ref().len() => anyhow!("{error}"),
                _ => anyhow!(
                    "line {}: {error} in `{}`",
                    read.lines().count() - 1,
                    read.lines().last().unwrap_or_default().trim()
                ),
            }
        })?;
        Ok(models.swap_remove(0).mesh)
    }
}

pub fn read(file: Vec<u8>) -> Result<Mesh> {
    let geometry = Geometry::of(text::content(&text::decode(file)))?;
    let (count, is_cloud) = (geometry.positions, geometry.faces.is_empty());
    if count == 0 {
        return Ok(Mesh::default());
    }
    let parsed = geometry.parse()?;
    let has_uvs = !is_cloud && !geometry.lacks[0] && !parsed.texcoords.is_empty();
    let has_normals =
        !geometry.lacks[1] && !parsed.normals.is_empty() && (!is_cloud || geometry.normals == count);
    let corner = |at: usize| {
        let (uv, normal) = (
            has_uvs.then(|| parsed.texcoord_indices[at]),
            has_normals.then(|| parsed.normal_indices[at]),
        );
        [Some(parsed.indices[at]), uv, normal]
    };

    let mut mesh = Mesh::default();
    let mut vertices: Vec<_> = (0..count)
        .map(|at| {
            if is_cloud {
                corner(at)
            } else {
                [Some(at as u32), None, None]
            }
        })
        .collect();
    let (mut numbers, mut is_used, mut next) = (HashMap::new(), vec![false; count], count);
    for &length in &geometry.faces {
        let mut number_of = |at: usize| {
            let (corner, position) = (corner(at), parsed.indices[at] as usize);
            *numbers.entry(corner).or_insert_with(|| {
                if std::mem::replace(&mut is_used[position], true) {
                    vertices.push(corner);
                    return vertices.len() as u32 - 1;
                }
                vertices[position] = corner;
                position as u32
            })
        };
        mesh.add_face(&(next..next + length).map(&mut number_of).collect::<Vec<_>>());
        next += length;
    }

    let attributes: [(&[&str], _, _, _); 4] = [
        (&["x", "y", "z"], &parsed.positions, 0, true),
        (
            &["red", "green", "blue"],
            &parsed.vertex_color,
            0,
            !parsed.vertex_color.is_empty(),
        ),
        (&["u", "v"], &parsed.texcoords, 1, has_uvs),
        (&["nx", "ny", "nz"], &parsed.normals, 2, has_normals),
    ];
    for (names, values, place, _) in attributes.into_iter().filter(|&(.., is_present)| is_present) {
        for (component, &name) in names.iter().enumerate() {
            let value = |vertex: &[Option<u32>; 3]| {
                vertex[place].map_or(0.0, |at| values[at as usize * names.len() + component])
            };
            mesh.columns.push(Column {
                name: name.to_owned(),
                values: vertices.iter().map(value).collect(),
                full_scale: None,
            });
        }
    }
    Ok(mesh)
}
