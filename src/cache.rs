//! Translations on disk, shared between processes. A fault here costs time and nothing else.
//!
//! An entry, `<key>.entry`, is the image and then a trailer: a checksum that also covers the key, and
//! the format's name and version. Entries appear by rename and are never rewritten.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memmap2::Mmap;
use tracing::debug;

use crate::text::Inert;

pub type Key = blake3::Hash;

const FORMAT: &[u8; 16] = b"rjitsu entry v1\n";
const TRAILER_SIZE: usize = blake3::OUT_LEN + FORMAT.len();
const ENTRY: &str = ".entry";
const UNFINISHED: &str = ".unfinished";
/// An unfinished entry this old has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Cache {
    dir: PathBuf,
    limit: u64,
}

/// A checked image, mapped from its entry.
pub struct Entry(Mmap);

impl Deref for Entry {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.0.len() - TRAILER_SIZE]
    }
}

/// Excludes other threads and processes. The kernel releases it if its holder is killed.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough if the application has forked meanwhile.
        let _ = self.0.unlock();
    }
}

impl Cache {
    pub fn new(dir: PathBuf, limit: u64) -> Self {
        Self { dir, limit }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn get(&self, key: &Key) -> Option<Entry> {
        let path = self.path(key);
        let file = File::open(&path).ok()?;
        read_entry(&file, key).inspect_err(|why| debug!("not using {}: {why}", Inert(path.display()))).ok()
    }

    /// Waits for the right to make this entry. Keys share 256 lock files, so none need be removed.
    pub fn lock(&self, key: &Key) -> io::Result<Lock> {
        self.lock_file(&key.to_hex()[..2])
    }

    pub fn put(&self, key: &Key, image: &[u8]) -> io::Result<()> {
        let size = (image.len() + TRAILER_SIZE) as u64;
        if size > self.limit {
            debug!("not cached: {size} bytes are more than RJITSU_CACHE_SIZE");
            return Ok(());
        }
        self.make_room(size)?;
        let mut file = tempfile::Builder::new().prefix(&*key.to_hex()).suffix(UNFINISHED).tempfile_in(&self.dir)?;
        file.write_all(image)?;
        file.write_all(&trailer(key, image))?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(format!("{key}{ENTRY}"))
    }

    fn lock_file(&self, name: &str) -> io::Result<Lock> {
        let dir = self.dir.join("locks");
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(dir.join(name))?;
        file.lock()?;
        Ok(Lock(file))
    }

    /// Adds `size` to a running total, so that the folder is listed only when it may be full.
    fn make_room(&self, size: u64) -> io::Result<()> {
        let Lock(file) = &mut self.lock_file("total")?;
        let mut recorded = [0; 8];
        let total = file.read_exact(&mut recorded).map_or(u64::MAX, |()| u64::from_le_bytes(recorded));
        // Going a tenth further puts off the next listing.
        let room = self.limit - size;
        let total = if total <= room { total } else { self.evict(room - room / 10)? };
        file.rewind()?;
        file.write_all(&(total + size).to_le_bytes())
    }

    /// Removes the least recently used entries beyond `room` bytes, and returns the bytes left.
    fn evict(&self, room: u64) -> io::Result<u64> {
        let mut entries = Vec::new();
        let mut total = 0;
        for file in fs::read_dir(&self.dir)?.flatten() {
            // The folder may hold the user's own files too.
            let name = file.file_name();
            let Some((key, rest)) = name.to_str().and_then(|name| name.split_at_checked(64)) else { continue };
            let (Ok(_), Ok(metadata)) = (Key::from_hex(key), file.metadata()) else { continue };
            let used = metadata.modified()?;
            if rest == ENTRY {
                entries.push((used, metadata.len(), file.path()));
            } else if !rest.ends_with(UNFINISHED) {
                continue;
            } else if used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                let _ = fs::remove_file(file.path());
                continue;
            }
            total += metadata.len();
        }
        entries.sort();
        for (_, size, path) in entries {
            if total > room && fs::remove_file(path).is_ok() {
                total -= size;
            }
        }
        Ok(total)
    }
}

fn trailer(key: &Key, image: &[u8]) -> Vec<u8> {
    [blake3::keyed_hash(key.as_bytes(), image).as_bytes().as_slice(), FORMAT].concat()
}

fn read_entry(file: &File, key: &Key) -> io::Result<Entry> {
    if !is_trusted(&file.metadata()?) {
        return Err(io::Error::other("another user could have written it"));
    }
    // SAFETY: only this user can write the file, and we replace entries but never change them.
    let map = unsafe { Mmap::map(file)? };
    let (image, found) = map.split_at(map.len().saturating_sub(TRAILER_SIZE));
    if found != trailer(key, image) {
        return Err(io::Error::other("it is damaged, or in another format"));
    }
    // Eviction goes by this time. A read-only cache still serves.
    let _ = file.set_modified(SystemTime::now());
    Ok(Entry(map))
}

/// An entry is code that will run, so it must be ours or root's, and writable by nobody else.
fn is_trusted(metadata: &Metadata) -> bool {
    // SAFETY: geteuid has no preconditions.
    let user = unsafe { libc::geteuid() };
    [user, 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const IMAGE: &[u8] = &[7; 1000 - TRAILER_SIZE];

    fn cache(limit: u64) -> (tempfile::TempDir, Cache) {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().join("new folder"), limit);
        (dir, cache)
    }

    fn key(n: u8) -> Key {
        blake3::hash(&[n])
    }

    fn set_age(path: &Path, seconds: u64) {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    }

    #[test]
    fn returns_what_was_stored_and_keeps_it_private() {
        let (_dir, cache) = cache(5000);
        assert!(cache.get(&key(0)).is_none());
        cache.put(&key(0), IMAGE).unwrap();
        assert_eq!(cache.get(&key(0)).as_deref(), Some(IMAGE));
        for path in [cache.dir.clone(), cache.path(&key(0))] {
            assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0);
        }
    }

    #[test]
    fn any_flipped_bit_or_truncation_is_a_miss() {
        let (_dir, cache) = cache(5000);
        cache.put(&key(0), IMAGE).unwrap();
        let path = cache.path(&key(0));
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped, &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert!(cache.get(&key(0)).is_none(), "byte {at}");
            }
        }
    }

    #[test]
    fn an_entry_under_another_key_or_open_to_others_is_a_miss() {
        let (_dir, cache) = cache(5000);
        cache.put(&key(0), IMAGE).unwrap();
        fs::copy(cache.path(&key(0)), cache.path(&key(1))).unwrap();
        assert!(cache.get(&key(1)).is_none());
        fs::set_permissions(cache.path(&key(0)), Permissions::from_mode(0o660)).unwrap();
        assert!(cache.get(&key(0)).is_none());
    }

    #[test]
    fn evicts_the_least_recently_used() {
        let (_dir, cache) = cache(4500);
        for n in 0..4 {
            cache.put(&key(n), IMAGE).unwrap();
            set_age(&cache.path(&key(n)), 100 - u64::from(n));
        }
        cache.get(&key(0)).unwrap();
        cache.put(&key(4), IMAGE).unwrap();
        assert_eq!([0, 1, 2, 3, 4].map(|n| cache.get(&key(n)).is_some()), [true, false, true, true, true]);
    }

    #[test]
    fn eviction_sweeps_abandoned_files_and_spares_the_users() {
        let (_dir, cache) = cache(1000);
        cache.put(&key(0), IMAGE).unwrap();
        let names = [format!("{}x{UNFINISHED}", key(1)), format!("{}.txt", key(1)), format!("notes{ENTRY}")];
        let paths = names.map(|name| cache.dir.join(name));
        for path in &paths {
            fs::write(path, IMAGE).unwrap();
            set_age(path, 2 * ABANDONED_AFTER.as_secs());
        }
        cache.put(&key(2), IMAGE).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    }

    #[test]
    fn an_image_beyond_the_limit_evicts_nothing() {
        let (_dir, cache) = cache(1000);
        cache.put(&key(0), IMAGE).unwrap();
        cache.put(&key(1), &[0; 1000]).unwrap();
        assert!(cache.get(&key(0)).is_some() && cache.get(&key(1)).is_none());
    }
}
