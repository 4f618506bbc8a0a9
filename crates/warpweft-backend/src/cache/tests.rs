use std::convert::Infallible;

use super::*;

/// What the cache gives for `key`, and whether it had to be made.
fn fetch(cache: &Cache, key: &[&[u8]], contents: &[u8]) -> (Vec<u8>, bool) {
    let mut was_made = false;
    let Ok(found) = cache.get_or_make(key, || {
        was_made = true;
        Ok::<_, Infallible>(contents.to_vec())
    });
    (found, was_made)
}

fn files(cache: &Cache) -> Vec<PathBuf> {
    let paths = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths(&cache.folder).flat_map(|shard| paths(&shard)).collect()
}

#[test]
fn an_entry_outlives_the_cache_that_stored_it() {
    let parent = tempfile::tempdir().unwrap();
    let open = || Cache::open(parent.path(), CAPACITY).unwrap();
    assert_eq!(fetch(&open(), &[b"code", b"gpu"], b"one"), (b"one".into(), true));
    assert_eq!(fetch(&open(), &[b"code", b"gpu"], b"two"), (b"one".into(), false));
    assert_eq!(fetch(&open(), &[b"codeg", b"pu"], b"two"), (b"two".into(), true));
    assert_eq!(open().get_or_make(&[b"bad"], || Err("refused")), Err("refused"));
    assert_eq!(files(&open()).len(), 2);
}

#[test]
fn a_damaged_or_misplaced_entry_is_made_again() {
    let parent = tempfile::tempdir().unwrap();
    let cache = Cache::open(parent.path(), CAPACITY).unwrap();
    fetch(&cache, &[b"other"], b"other contents");
    let other = fs::read(&files(&cache)[0]).unwrap();
    fs::remove_file(&files(&cache)[0]).unwrap();
    fetch(&cache, &[b"key"], b"contents");
    let path = &files(&cache)[0];
    let good = fs::read(path).unwrap();

    let flipped = |index: usize| {
        (good.iter().zip(0..))
            .map(|(byte, at)| byte ^ u8::from(at == index))
            .collect()
    };
    let truncated = |length: usize| good[..length].to_vec();
    for bad in (0..good.len())
        .flat_map(|index| [flipped(index), truncated(index)])
        .chain([other])
    {
        fs::write(path, bad).unwrap();
        assert_eq!(fetch(&cache, &[b"key"], b"contents"), (b"contents".into(), true));
        assert_eq!(fs::read(path).unwrap(), good);
    }
}

#[test]
fn a_cache_that_cannot_be_written_changes_no_result() {
    let parent = tempfile::tempdir().unwrap();
    let cache = Cache::open(parent.path(), CAPACITY).unwrap();
    // Permissions do not bind the superuser, but a file where the folder should be does.
    fs::remove_dir(&cache.folder).unwrap();
    fs::write(&cache.folder, "").unwrap();
    assert_eq!(fetch(&cache, &[b"key"], b"contents"), (b"contents".into(), true));
    assert!(Cache::open(parent.path(), CAPACITY).is_none());
}

#[test]
fn the_size_is_bounded() {
    let parent = tempfile::tempdir().unwrap();
    let cache = Cache::open(parent.path(), 64_000).unwrap();
    for key in 0..500_u32 {
        fetch(&cache, &[&key.to_le_bytes()], &[0; 1000]);
    }
    assert_eq!(fetch(&cache, &[b"huge"], &[1; 70_000]).0, [1; 70_000]);
    let size: u64 = files(&cache)
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum();
    assert!((32_000..=64_000).contains(&size), "{size}");
    assert!(!fetch(&cache, &[&499_u32.to_le_bytes()], &[]).1);
}

#[test]
fn concurrent_users_see_only_whole_entries() {
    let parent = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let cache = Cache::open(parent.path(), 100_000).unwrap();
                for key in (0..60_u8).cycle().take(180) {
                    assert_eq!(fetch(&cache, &[&[key]], &[key; 3000]).0, [key; 3000]);
                }
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_reach_is_not_used() {
    use std::os::unix::fs::PermissionsExt;

    let parent = tempfile::tempdir().unwrap();
    let folder = Cache::open(parent.path(), CAPACITY).unwrap().folder;
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(Cache::open(parent.path(), CAPACITY).is_none());
}
