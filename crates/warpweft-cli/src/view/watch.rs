//! Notices when files are saved.
//!
//! A job has few files, so looking at each is cheap. Unlike the system's notifications, that also works for
//! editors that save by renaming, and on shared folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const INTERVAL: Duration = Duration::from_millis(100);

/// When a file was written and how long it is, or none if it is missing.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Default)]
pub struct Watch {
    stamps: BTreeMap<PathBuf, Stamp>,
    last_look: Option<Instant>,
    is_changing: bool,
}

impl Watch {
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.stamps.entry(path).or_insert_with_key(|path| stamp(path));
        }
    }

    /// Whether a file has changed and then stayed the same for a moment, so that it is not half written.
    pub fn has_changed(&mut self) -> bool {
        if self.last_look.is_some_and(|last| last.elapsed() < INTERVAL) {
            return false;
        }
        self.last_look = Some(Instant::now());
        let mut differs = false;
        for (path, known) in &mut self.stamps {
            let current = stamp(path);
            differs |= std::mem::replace(known, current) != current;
        }
        std::mem::replace(&mut self.is_changing, differs) && !differs
    }
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
