//! Values by name, before any kernel has made sense of them.

use std::mem::discriminant;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use smallvec::{SmallVec, smallvec};
use warpweft_backend::lock;
use warpweft_rust::GpuData;
use warpweft_rust::data::{encode_into, stride_of};

use super::Number;
use super::compatibility::HostType;
use crate::error::Result;
use crate::resource::Resource;
use crate::{Buffer, Sampler, Texture};

#[derive(Clone)]
pub(super) enum Value {
    /// Scalars in memory order.
    Numbers(SmallVec<[Number; 4]>),
    /// A Rust value, or a slice of `length` of them, in its device layout.
    Data {
        ty: &'static HostType,
        bytes: SmallVec<[u8; 64]>,
        length: Option<usize>,
    },
    Buffer {
        ty: &'static HostType,
        resource: Resource,
    },
    Texture(Texture),
    Sampler(Sampler),
    ThreadgroupBytes(usize),
    Keyword(bool),
}

impl Value {
    pub(super) fn of_data<T: GpuData>(values: &[T], is_slice: bool) -> Result<Self> {
        let mut bytes = smallvec![0; values.len() * stride_of::<T>()];
        encode_into(values, &mut bytes)?;
        Ok(Self::Data {
            ty: HostType::of::<T>(),
            bytes,
            length: is_slice.then_some(values.len()),
        })
    }

    pub(super) fn of_buffer<T: GpuData>(buffer: &Buffer<T>) -> Self {
        Self::Buffer {
            ty: HostType::of::<T>(),
            resource: buffer.resource().clone(),
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self, Self::Numbers(_) | Self::Data { .. })
    }

    /// What sort of value it is, for messages.
    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Numbers(_) | Self::Data { .. } => "a plain value",
            Self::Buffer { .. } => "a buffer",
            Self::Texture(_) => "a texture",
            Self::Sampler(_) => "a sampler",
            Self::ThreadgroupBytes(_) => "a size of threadgroup memory",
            Self::Keyword(_) => "a keyword",
        }
    }

    /// Whether two values differ in their contents at most.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers(own), Self::Numbers(others)) => own.len() == others.len(),
            (
                Self::Data { ty, length, .. },
                Self::Data {
                    ty: other_ty,
                    length: other_length,
                    ..
                },
            ) => std::ptr::eq(*ty, *other_ty) && length == other_length,
            (Self::Buffer { ty, .. }, Self::Buffer { ty: other_ty, .. }) => std::ptr::eq(*ty, *other_ty),
            _ => discriminant(self) == discriminant(other),
        }
    }
}

#[derive(Clone)]
struct Entry {
    /// A parameter's name, and perhaps a way into it.
    path: String,
    value: Value,
    version: u64,
}

/// Values in the order they were last set, so that applying them in turn leaves the latest.
#[derive(Clone, Default)]
pub(super) struct Table {
    entries: Vec<Entry>,
    version: u64,
}

impl Table {
    /// A number that grows with every change.
    pub(super) fn version(&self) -> u64 {
        self.version
    }

    pub(super) fn insert(&mut self, path: &str, value: Value) {
        let earlier = self.entries.iter().position(|entry| entry.path == path);
        let path = earlier.map_or_else(|| path.to_owned(), |index| self.entries.remove(index).path);
        let is_part = |entry: &Entry| {
            entry
                .path
                .strip_prefix(&path)
                .is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        self.entries.retain(|entry| !is_part(entry));
        self.version += 1;
        self.entries.push(Entry {
            path,
            value,
            version: self.version,
        });
    }

    pub(super) fn remove_resources(&mut self) {
        self.entries
            .retain(|entry| !matches!(entry.value, Value::Buffer { .. } | Value::Texture(_)));
        self.version += 1;
    }

    pub(super) fn holds_like(&self, path: &str, value: &Value) -> bool {
        self.entries()
            .any(|(own_path, own_value)| own_path == path && own_value.is_like(value))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries_since(0)
    }

    /// The entries that were set after the table had this version.
    pub(super) fn entries_since(&self, version: u64) -> impl Iterator<Item = (&str, &Value)> {
        let first = self.entries.partition_point(|entry| entry.version <= version);
        self.entries[first..]
            .iter()
            .map(|entry| (entry.path.as_str(), &entry.value))
    }
}

/// A table that several kernels see. Every dispatch asks for its version, which takes no lock.
#[derive(Default)]
pub(super) struct SharedTable {
    table: Mutex<Table>,
    version: AtomicU64,
}

impl SharedTable {
    pub(super) fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub(super) fn read(&self) -> MutexGuard<'_, Table> {
        lock(&self.table)
    }

    pub(super) fn insert(&self, path: &str, value: Value) {
        let mut table = lock(&self.table);
        table.insert(path, value);
        self.version.store(table.version, Ordering::Release);
    }
}

/// The tables that a kernel sees, each overriding the one before: the globals, its shader's, its own.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a>(pub(super) [&'a Table; 3]);

impl<'a> Tables<'a> {
    pub(super) fn entries(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.into_iter().flat_map(Table::entries)
    }

    /// What has been set for the parameter with this name, or for parts of it.
    pub(super) fn entries_for(self, name: &str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.entries()
            .filter(move |(path, value)| lies_in(path, name) && !matches!(value, Value::Keyword(_)))
    }
}

/// Whether a path is a parameter's name, or leads on from it.
pub(super) fn lies_in(path: &str, name: &str) -> bool {
    path.strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The name that a path starts with.
pub(super) fn root_of(path: &str) -> &str {
    path.find(['.', '[']).map_or(path, |end| &path[..end])
}

/// The `3` of `name[3]` or of `name[3].field`.
pub(super) fn first_index_after(path: &str, name: &str) -> Option<u32> {
    let end = name.len() + path.get(name.len()..)?.find(']')?;
    index_after(&path[..=end], name)
}

/// The `3` of `name[3]`.
pub(super) fn index_after(path: &str, name: &str) -> Option<u32> {
    path.strip_prefix(name)?
        .strip_prefix('[')?
        .strip_suffix(']')?
        .parse()
        .ok()
}
