//! Compiled kernels on disk, for devices whose compiler is slow.
//!
//! An entry is a checksum of its key and contents, followed by the contents. It is renamed into place when
//! complete, so processes need no lock. Whatever goes wrong, the only consequence is a miss.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use blake3::{Hash, Hasher, OUT_LEN};
use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use tempfile::NamedTempFile;

/// Names the folder that holds the cache, or is `off`.
const VARIABLE: &str = "WARPWEFT_CACHE";
/// A folder of our own, since old files are deleted from it. Its number is the version of the format.
const FOLDER: &str = "kernels-1";
const CAPACITY: u64 = 256 << 20;
/// Each is bounded by itself, so that making room reads a small folder.
const SHARDS: u64 = 16;

/// A folder of entries, the least recently used of which make way for new ones.
pub struct Cache {
    folder: PathBuf,
    shard_capacity: u64,
}

impl Cache {
    /// The user's cache, unless it is turned off or has no private folder to live in.
    pub fn of_user() -> Option<&'static Self> {
        static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| Cache::open(&user_folder()?, CAPACITY));
        CACHE.as_ref()
    }

    fn open(parent: &Path, capacity: u64) -> Option<Self> {
        let folder = parent.join(FOLDER);
        create_private(&folder).ok()?;
        is_private(&folder).then_some(Self {
            folder,
            shard_capacity: capacity / SHARDS,
        })
    }

    /// What was stored under `key`, or else what `make` gives, which is then stored.
    ///
    /// The key's parts are all that the result depends on: the final code, the options, the device and its
    /// driver. The version of warpweft is added to them.
    pub fn get_or_make<E>(
        &self,
        key: &[&[u8]],
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        if let Some(contents) = self.get(key) {
            return Ok(contents);
        }
        make().inspect(|contents| self.put(key, contents))
    }

    pub fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        let (key, _, path) = self.locate(key);
        self.load(&path, &key)
    }

    pub fn put(&self, key: &[&[u8]], contents: &[u8]) {
        let (key, shard, path) = self.locate(key);
        self.store(&shard, &path, &key, contents).ok();
    }

    /// The key's hash, its shard, and its file.
    fn locate(&self, key: &[&[u8]]) -> (Hash, PathBuf, PathBuf) {
        let key = digest([env!("CARGO_PKG_VERSION").as_bytes()].iter().chain(key));
        let shard = self
            .folder
            .join(format!("{:x}", u64::from(key.as_bytes()[0]) % SHARDS));
        let path = shard.join(key.to_hex().as_str());
        (key, shard, path)
    }

    fn load(&self, path: &Path, key: &Hash) -> Option<Vec<u8>> {
        let (file, mut bytes) = (File::open(path).ok()?, Vec::new());
        (&file).take(self.shard_capacity).read_to_end(&mut bytes).ok()?;
        let (checksum, contents) = bytes.split_first_chunk::<OUT_LEN>()?;
        if digest(&[key.as_bytes(), contents]) != *checksum {
            return None;
        }
        // Windows lets only a writer change a file's time.
        let writer = File::options().write(true).open(path);
        writer.and_then(|file| file.set_modified(SystemTime::now())).ok();
        Some(contents.to_vec())
    }

    fn store(&self, shard: &Path, path: &Path, key: &Hash, contents: &[u8]) -> io::Result<()> {
        let Some(room) = self.shard_capacity.checked_sub((OUT_LEN + contents.len()) as u64) else {
            return Ok(());
        };
        create_private(shard)?;
        shrink(shard, room)?;
        let mut file = NamedTempFile::new_in(shard)?;
        file.write_all(digest(&[key.as_bytes(), contents]).as_bytes())?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    }
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a &'a [u8]>) -> Hash {
    let mut hasher = Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize()
}

/// Deletes the oldest files until the rest take `size` bytes at most. That includes what a crash left.
fn shrink(folder: &Path, size: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, length, path) in files.into_iter().rev() {
        kept += length;
        if kept > size {
            // Another process may have been first.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

fn user_folder() -> Option<PathBuf> {
    match std::env::var_os(VARIABLE).filter(|chosen| !chosen.is_empty()) {
        Some(chosen) => (chosen != "off").then(|| chosen.into()),
        None => Some(choose_native_strategy().ok()?.cache_dir().join("warpweft"))
            .filter(|path| path.is_absolute()),
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Whether only this user can reach what is in a folder. Entries are code, so nobody else may plant one.
#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
}

/// A user's local application data is private already.
#[cfg(not(unix))]
fn is_private(folder: &Path) -> bool {
    folder.is_dir()
}

#[cfg(test)]
mod tests;
