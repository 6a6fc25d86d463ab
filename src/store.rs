//! Gives the translation of a code object: one already in use, one from the cache, or a new one.

use std::fs;
use std::num::NonZero;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Instant;

use bytesize::ByteSize;
use dashmap::DashMap;
use isa::Target;
use once_cell::sync::OnceCell;
use tracing::{info, warn};
use translate::{Options, Report};

use crate::cache::{Cache, Key};
use crate::diagnostic::summary;
use crate::settings;
use crate::text::Inert;

pub struct Image {
    pub bytes: Box<dyn Deref<Target = [u8]> + Send + Sync>,
    pub report: Report,
}

/// Threads that want the same image wait on the same cell.
type Slot = OnceCell<Image>;

/// An image, kept for as long as anyone holds it.
pub struct SharedImage(Arc<Slot>);

impl Deref for SharedImage {
    type Target = Image;

    fn deref(&self) -> &Image {
        self.0.wait()
    }
}

pub struct Store {
    in_use: DashMap<Key, Weak<Slot>>,
    cache: Option<Cache>,
}

impl Store {
    pub fn new() -> Self {
        let settings = settings::get();
        let cache = settings.cache_dir.clone().map(|dir| Cache::new(dir, settings.cache_size));
        Self { in_use: DashMap::new(), cache }
    }

    pub fn get(
        &self,
        code: &[u8],
        guest: Target,
        host: Target,
        can_add_scratch: bool,
    ) -> Result<SharedImage, translate::Error> {
        let jobs = std::thread::available_parallelism().map_or(1, NonZero::get);
        let options = Options { jobs, can_add_scratch, ..Options::new(host) };
        let key = key(code, &options);
        let slot = self.slot(key);
        slot.get_or_try_init(|| {
            // The input is saved first, in case translating it goes wrong.
            dump(&key, "guest", guest, code);
            self.obtain(&key, code, &options).inspect(|image| dump(&key, "host", host, &image.bytes))
        })?;
        Ok(SharedImage(slot))
    }

    /// Forgets the images that nobody holds any more.
    pub fn tidy(&self) {
        self.in_use.retain(|_, slot| slot.strong_count() > 0);
    }

    fn slot(&self, key: Key) -> Arc<Slot> {
        let mut known = self.in_use.entry(key).or_default();
        let slot = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&slot);
        slot
    }

    fn obtain(&self, key: &Key, code: &[u8], options: &Options) -> Result<Image, translate::Error> {
        let Some(cache) = &self.cache else { return translated(code, options) };
        if let Some(image) = cached(cache, key) {
            return Ok(image);
        }
        // Whoever holds the lock is probably making this very entry. Without locks we only repeat work.
        let _lock = cache.lock(key);
        if let Some(image) = cached(cache, key) {
            return Ok(image);
        }
        let image = translated(code, options)?;
        if let Err(why) = cache.put(key, &image.bytes) {
            static WARNING: std::sync::Once = std::sync::Once::new();
            let dir = Inert(cache.dir().display());
            WARNING
                .call_once(|| warn!("cannot write to the cache in {dir}: {}; RJITSU_CACHE_DIR moves it", Inert(why)));
        }
        Ok(image)
    }
}

/// Covers all that the output depends on. The guest is in the code's own header.
fn key(code: &[u8], options: &Options) -> Key {
    // No `..`, so that a new option does not compile until it has been considered here.
    let Options { host, can_add_scratch, jobs: _, list_blockers: _ } = options;
    let recipe = format!("{} {host} {can_add_scratch}\n", env!("RJITSU_TRANSLATOR_HASH"));
    blake3::Hasher::new().update(recipe.as_bytes()).update(code).finalize()
}

fn cached(cache: &Cache, key: &Key) -> Option<Image> {
    let entry = cache.get(key)?;
    let report = Report::read(&entry)?;
    info!("cached {}", summary(&report));
    Some(Image { bytes: Box::new(entry), report })
}

fn translated(code: &[u8], options: &Options) -> Result<Image, translate::Error> {
    let start = Instant::now();
    let translation = translate::translate(code, options)?;
    info!("translated {} ({}, {:.1?})", summary(&translation.report), ByteSize(code.len() as u64), start.elapsed());
    Ok(Image { bytes: Box::new(translation.image.into_owned()), report: translation.report })
}

fn dump(key: &Key, side: &str, target: Target, bytes: &[u8]) {
    let Some(dir) = &settings::get().dump_dir else { return };
    let path = dir.join(format!("{}.{side}.{}.co", &key.to_hex()[..16], target.processor));
    if let Err(why) = fs::create_dir_all(dir).and_then(|()| fs::write(&path, bytes)) {
        warn!("RJITSU_DUMP_DIR: cannot write {}: {why}", Inert(path.display()));
    }
}
