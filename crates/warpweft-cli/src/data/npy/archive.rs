//! NumPy's `.npz`: a zip file of named arrays.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail};
use zip::ZipArchive;

use crate::data::element::{Element, Shape};
use crate::data::{Notes, names};

pub struct Archive {
    zip: ZipArchive<Cursor<Vec<u8>>>,
    /// Each array's name, and its number in the zip file.
    arrays: Vec<(String, usize)>,
}

impl Archive {
    pub fn open(file: Vec<u8>) -> Result<Self> {
        let mut zip = ZipArchive::new(Cursor::new(file)).context("not a NumPy .npz file")?;
        let mut arrays = Vec::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index)?;
            let name = String::from_utf8_lossy(entry.name_raw());
            // macOS adds a shadow of each file.
            let array = name
                .strip_suffix(".npy")
                .filter(|name| !name.starts_with("__MACOSX/"));
            arrays.extend(array.map(|name| (name.to_owned(), index)));
        }
        Ok(Self { zip, arrays })
    }

    /// The one with this name, or else the only one with it in another letter case.
    fn find(&self, name: &str) -> Option<usize> {
        let exact = self.arrays.iter().position(|(own, _)| own == name);
        let mut loose = (0..self.arrays.len()).filter(|&at| self.arrays[at].0.eq_ignore_ascii_case(name));
        exact.or_else(|| loose.next().filter(|_| loose.next().is_none()))
    }

    /// The one that is asked for, or else the one with the resource's name, or else the only one.
    fn choose(&self, part: Option<&str>, resource: &str) -> Result<usize> {
        let all = || self.arrays.iter().map(|(name, _)| name.as_str());
        match (self.find(part.unwrap_or(resource)), part, self.arrays.len()) {
            (Some(found), ..) => Ok(found),
            (.., 0) => bail!("it holds no array"),
            (_, Some(part), _) => bail!("it has no array `{part}`: {}", names::suggest(part, all())),
            (.., 1) => Ok(0),
            _ => bail!(
                "it has {}, and no `{resource}`: name one after the path, as in `:{}`",
                names::list(all()),
                self.arrays[0].0
            ),
        }
    }

    /// Calls `decode` on the `.npy` file of the array that is meant.
    pub fn read<T>(
        &mut self,
        part: Option<&str>,
        resource: &str,
        decode: impl FnOnce(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let (name, index) = &self.arrays[self.choose(part, resource)?];
        let read = || {
            let mut file = Vec::new();
            self.zip.by_index(*index)?.read_to_end(&mut file)?;
            decode(file)
        };
        read().with_context(|| format!("array `{name}`"))
    }

    /// One array; or if none is named for the buffer, one for each field of its struct.
    pub fn read_buffer(
        &mut self,
        part: Option<&str>,
        element: &Element,
        resource: &str,
        notes: &mut Notes,
    ) -> Result<Vec<u8>> {
        let fields = match &element.shape {
            Shape::Struct(fields) if part.is_none() && self.find(resource).is_none() => &fields[..],
            _ => &[],
        };
        if !fields.iter().any(|(name, _)| self.find(name).is_some()) {
            return self.read(part, resource, |file| super::read_buffer(file, element, notes));
        }
        let mut all: Option<Vec<u8>> = None;
        for (name, shape) in fields {
            // It has the struct's stride, and leaves zeros where the other fields are.
            let field = Element::new(format!("{}.{name}", element.name), element.size, shape.clone());
            let bytes = self.read(Some(name), resource, |file| {
                super::read_buffer(file, &field, notes)
            })?;
            let all = all.get_or_insert_with(|| vec![0; bytes.len()]);
            if bytes.len() != all.len() {
                let [own, first] = [&bytes, all].map(|bytes| bytes.len() / element.size);
                bail!("`{name}` has {own} elements, but `{}` has {first}", fields[0].0);
            }
            all.iter_mut().zip(bytes).for_each(|(all, own)| *all |= own);
        }
        Ok(all.unwrap_or_default())
    }
}
