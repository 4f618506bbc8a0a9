//! Meshes and point clouds, as buffers of vertices or of indices.

mod obj;
mod ply;

use anyhow::{Context, Result, bail};
use warpweft::Number;

use super::element::{Element, Member, Raw};
use super::names::{self, simplify};
use super::number::Storage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshFormat {
    Obj,
    Ply,
}

/// What vertices commonly have.
struct Attribute {
    /// The words for it in a field's or a buffer's name.
    words: &'static [&'static str],
    /// For each component, the names that files have for it.
    columns: &'static [&'static [&'static str]],
    /// The fourth component, if the file has none.
    fourth: Option<f64>,
}

const POSITION: Attribute = Attribute {
    words: &[
        "position", "pos", "vertex", "vertices", "point", "center", "centre", "xyz",
    ],
    columns: &[&["x"], &["y"], &["z"]],
    fourth: Some(1.0),
};
const NORMAL: Attribute = Attribute {
    words: &["normal", "norm"],
    columns: &[&["nx", "normalx"], &["ny", "normaly"], &["nz", "normalz"]],
    fourth: Some(0.0),
};
const COLOUR: Attribute = Attribute {
    words: &["color", "colour", "col", "rgb", "rgba"],
    columns: &[
        &["red", "r", "diffusered"],
        &["green", "g", "diffusegreen"],
        &["blue", "b", "diffuseblue"],
        &["alpha", "a"],
    ],
    fourth: Some(1.0),
};
const UV: Attribute = Attribute {
    words: &["uv", "uv0", "texcoord", "texcoord0"],
    columns: &[&["u", "s", "textureu"], &["v", "t", "texturev"]],
    fourth: None,
};

const INDEX_WORDS: &[&str] = &["index", "indices", "triangle", "tri", "face"];

/// The words of a name such as `_VertexNormals`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let spaced = name
        .chars()
        .zip(" ".chars().chain(name.chars()))
        .flat_map(|(own, before)| {
            (own.is_uppercase() && before.is_lowercase())
                .then_some(' ')
                .into_iter()
                .chain([own])
        });
    let spaced = spaced.collect::<String>().to_lowercase();
    let words = spaced.split(|it: char| !it.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// What a struct's scalar asks for by its name, and which component of that.
fn request_of(member: &Member) -> Result<(String, usize)> {
    let mut words = words_of(&member.field);
    // `pointSize` is no position, though `point` and `pointWS` are.
    if let [owner, next, ..] = &words[..]
        && ["vertex", "point"].contains(&owner.as_str())
        && !["os", "ws"].contains(&next.as_str())
    {
        words.remove(0);
    }
    let (name, is_alone) = (words.join("_"), member.name == member.field);
    if !is_alone || Attribute::named(&name).is_none() {
        return Ok((name, member.index));
    }
    let letter = words.last().filter(|word| word.len() == 1);
    match letter.and_then(|letter| ["xyzw", "rgba", "uv"].iter().find_map(|all| all.find(letter))) {
        Some(component) => Ok((name, component)),
        None => {
            bail!("it holds one number of several: make it a vector, or end its name in a component's letter")
        }
    }
}

/// Whether a name has one of the words, or its plural.
fn has_word(name: &str, words: &[&str]) -> bool {
    let mut own = words_of(name).into_iter().chain([simplify(name)]);
    own.any(|word| words.contains(&&*word) || word.strip_suffix('s').is_some_and(|one| words.contains(&one)))
}

impl Attribute {
    fn named(name: &str) -> Option<&'static Self> {
        // A position comes last, since `vertexNormal` is none.
        [&NORMAL, &COLOUR, &UV, &POSITION]
            .into_iter()
            .find(|attribute| has_word(name, attribute.words))
    }
}

/// One number of every vertex.
struct Column {
    name: String,
    values: Vec<f64>,
    /// The code of 1, if it is a colour that is stored in integers.
    full_scale: Option<f64>,
}

#[derive(Default)]
pub struct Mesh {
    columns: Vec<Column>,
    /// Three vertices for each triangle.
    indices: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Column(&'a Column),
    Constant(f64),
}

impl Mesh {
    pub fn parse(file: Vec<u8>, format: MeshFormat) -> Result<Self> {
        let mesh = match format {
            MeshFormat::Obj => obj::read(file)?,
            MeshFormat::Ply => ply::read(file)?,
        };
        match mesh.indices.iter().find(|&&index| index as usize >= mesh.count()) {
            _ if mesh.count() == 0 => bail!("it has no vertices"),
            Some(index) => bail!("a face has vertex {index}, but there are {}", mesh.count()),
            None => Ok(mesh),
        }
    }

    fn count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.values.len())
    }

    /// Adds a polygon, as a fan of triangles.
    fn add_face(&mut self, corners: &[u32]) {
        for pair in corners.get(1..).unwrap_or_default().windows(2) {
            self.indices.extend([corners[0], pair[0], pair[1]]);
        }
    }

    /// What `part` names; or else what the buffer's name or type calls for.
    pub fn read_buffer(&self, part: Option<&str>, element: &Element, resource: &str) -> Result<Vec<u8>> {
        let (name, is_untyped) = (part.unwrap_or(resource), element.raw != Raw::Never);
        let is_known = Attribute::named(name).is_some() || self.column(name).is_some();
        let has_floats = element.members.iter().any(|member| member.storage.is_float());
        let says_indices = has_word(name, INDEX_WORDS) && (part.is_some() || !has_floats);
        if !is_known && !says_indices && (part.is_some() || is_untyped) {
            bail!(
                "say what to read after the path: `:indices`, `:positions`, `:normals`, `:colors`, `:uvs`, or one of {}",
                self.names()
            );
        }
        let is_plain_integer = !has_floats && !is_known && !element.is_struct();
        match says_indices || is_plain_integer {
            true if is_untyped => self.triangles(&Element::packed(Storage::U32, 1)),
            true => self.triangles(element),
            false if is_untyped => self.vertices(&Element::packed(Storage::F32, 1), name),
            false => self.vertices(element, if is_known { name } else { "position" }),
        }
    }

    fn triangles(&self, element: &Element) -> Result<Vec<u8>> {
        if self.indices.is_empty() {
            bail!("it has no faces, so it has no indices to give");
        } else if ![1, 3].contains(&element.members.len()) {
            bail!(
                "a triangle has 3 indices, but each element takes {}",
                element.describe()
            );
        }
        element.encode(&self.indices.iter().map(|&index| index.into()).collect::<Vec<_>>())
    }

    /// A struct takes what its fields name, and anything else takes `name`.
    fn vertices(&self, element: &Element, name: &str) -> Result<Vec<u8>> {
        let sources = match (
            &element.members[..],
            Attribute::named(name).filter(|_| self.column(name).is_none()),
        ) {
            (members, _) if element.is_struct() => members.iter().map(|it| self.source_of(it)).collect(),
            ([_], None) => self.source(name, 0).map(|source| vec![source]),
            ([_], Some(attribute)) => (0..attribute.columns.len().min(3))
                .map(|at| self.source(name, at))
                .collect(),
            (members, _) => (0..members.len()).map(|index| self.source(name, index)).collect(),
        }?;
        let count = self.count() * sources.len() / element.members.len().max(1);
        let mut bytes = element.zeroed(count)?;
        for (index, (member, offset)) in element.scalars(count).enumerate() {
            let vertex = index / sources.len();
            let number = match sources[index % sources.len()] {
                Source::Column(Column {
                    values,
                    full_scale: Some(scale),
                    ..
                }) if member.storage.is_float() => values[vertex] / scale,
                Source::Column(column) => column.values[vertex],
                Source::Constant(number) => number,
            };
            let stored = member.storage.store(Number::Float(number), &mut bytes[offset..]);
            stored.with_context(|| format!("vertex {vertex}{}", member.in_parentheses()))?;
        }
        Ok(bytes)
    }

    fn source_of(&self, member: &Member) -> Result<Source<'_>> {
        let numbered = format!("{}{}", member.field, member.index);
        match self.column(&member.name).or(self.column(&numbered)) {
            Some(column) => Ok(Source::Column(column)),
            None => request_of(member)
                .and_then(|(name, component)| self.source(&name, component))
                .with_context(|| format!("`{}`", member.name)),
        }
    }

    /// One component of what a name stands for. A column such as `scale_0` goes before an attribute.
    fn source(&self, name: &str, component: usize) -> Result<Source<'_>> {
        let own = self
            .column(&format!("{name}{component}"))
            .or(self.column(name).filter(|_| component == 0));
        let attribute = Attribute::named(name);
        let find = |component: usize| {
            attribute?
                .columns
                .get(component)?
                .iter()
                .find_map(|name| self.column(name))
        };
        let fourth = attribute
            .and_then(|it| it.fourth)
            .filter(|_| component == 3 && find(0).is_some());
        let source = own
            .or_else(|| find(component))
            .map(Source::Column)
            .or(fourth.map(Source::Constant));
        source.with_context(|| {
            format!(
                "the vertices have no component {component} of `{name}`: they have {}",
                self.names()
            )
        })
    }

    fn column(&self, name: &str) -> Option<&Column> {
        let name = simplify(name);
        self.columns.iter().find(|column| simplify(&column.name) == name)
    }

    fn names(&self) -> String {
        names::list(self.columns.iter().map(|column| &column.name))
    }
}
