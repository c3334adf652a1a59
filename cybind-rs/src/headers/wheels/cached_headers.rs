//! Puts the headers of wheels in the cache: by range where the index allows it, else from whole wheels.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use super::cache::Writer;
use super::client::Wheels;
use super::installation::{self, Extent};
use super::lock::LOCK_FILE;
use super::needs::PinnedWheel;
use super::pin::Pin;
use super::{archive, includes, pip, sums};
use crate::base::console;
use crate::base::digest;
use crate::base::error::{Error, Result};

/// A larger wheel that was downloaded for its headers alone is not kept.
const MOST_KEPT_BYTES: u64 = 64 << 20;

impl Wheels<'_> {
    /// Where the headers of a wheel are once [`Self::provide_headers`] has run.
    pub fn include(&self, pinned: &PinnedWheel) -> PathBuf {
        let PinnedWheel { name, wheel, subfolders, .. } = pinned;
        let content = digest::short(serde_json::json!([wheel.sha256, subfolders]).to_string());
        self.cache.root.join("headers").join(format!("{name}-{}-{content}", wheel.version)).join("include")
    }

    /// Whether the cache holds the headers of `wheels`, and those that `pin` lists are unchanged.
    pub fn has_headers(&self, wheels: &[PinnedWheel], pin: &Pin) -> bool {
        wheels.iter().all(|wheel| self.include(wheel).is_dir()) && self.differences(wheels, pin).is_empty()
    }

    /// Downloads or repairs the headers of `wheels`. `title` names them in messages.
    pub fn provide_headers(&self, title: &str, wheels: &[PinnedWheel], pin: &Pin) -> Result<()> {
        self.unpack_headers(&self.cache.writer()?, title, wheels, pin)?;
        let differences = includes::summary(&self.differences(wheels, pin));
        if differences.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("the wheels of {title} do not hold its pinned headers: {differences}"))
            .help(format!("restore specs/{LOCK_FILE}")))
    }

    fn differences(&self, wheels: &[PinnedWheel], pin: &Pin) -> Vec<String> {
        let folders = Vec::from_iter(wheels.iter().map(|wheel| self.include(wheel)));
        let mut differences = includes::differences(
            &folders,
            pin.headers.iter().filter(|(_, header)| header.wheel().is_none()),
        );
        for (pinned, folder) in wheels.iter().zip(folders) {
            let its_own = pin.headers.iter().filter(|(_, header)| header.wheel() == Some(&pinned.name));
            differences.extend(includes::differences(&[folder], its_own));
        }
        differences
    }

    pub(super) fn unpack_headers(
        &self,
        writer: &Writer<'_>,
        title: &str,
        wheels: &[PinnedWheel],
        pin: &Pin,
    ) -> Result<()> {
        let (mut whole, mut announced) = (Vec::new(), false);
        for pinned in wheels {
            let include = self.include(pinned);
            // The sums alone are not enough: another project may have read other bytes by range, with no pin
            // to check them against.
            if include.parent().is_some_and(sums::are_valid) && matches_pin(&include, pinned, pin) {
                continue;
            }
            if include.exists() {
                console::warning(format_args!("{} is damaged; unpacking it again", include.display()));
            }
            if self.cache.is_offline() || self.cache.wheel(&pinned.wheel.sha256).exists() {
                whole.push(pinned);
                continue;
            }
            if !std::mem::replace(&mut announced, true) {
                console::status("Downloading", format_args!("the headers of {title}"));
            }
            if !self.unpack_by_range(writer, pinned, pin)? {
                whole.push(pinned);
            }
        }
        let file = |pinned: &PinnedWheel| self.cache.wheel(&pinned.wheel.sha256);
        let downloaded = Vec::from_iter(whole.iter().map(|it| file(it)).filter(|file| !file.exists()));
        writer.provide(title, whole.iter().map(|it| (&it.name, &it.wheel)), &pip::header_platforms())?;
        for pinned in whole {
            self.unpack(writer, archive::file(&file(pinned))?, pinned, |_| true)
                .map_err(|error| error.context(format!("cannot unpack {pinned}")))?;
        }
        self.drop_large(downloaded)
    }

    pub(super) fn drop_large(&self, wheels: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let is_large = |file: &PathBuf| fs::metadata(file).is_ok_and(|it| it.len() > MOST_KEPT_BYTES);
        self.cache.explain(wheels.into_iter().filter(is_large).try_for_each(fs::remove_file))
    }

    /// Returns whether it worked. A range cannot be checked against the wheel's hash, so each header is
    /// checked against the pin.
    fn unpack_by_range(&self, writer: &Writer<'_>, pinned: &PinnedWheel, pin: &Pin) -> Result<bool> {
        let PinnedWheel { name, wheel, .. } = pinned;
        let Some(mut index) = self.index() else { return Ok(false) };
        let Some(link) = index.find(name, &format!("=={}", wheel.version), Some(&wheel.sha256)) else {
            return Ok(false);
        };
        link.sha256.iter().try_for_each(|stated| wheel.check_hash(name, stated))?;
        let Some(remote) = index.open(&link) else { return Ok(false) };
        Ok(self.unpack(writer, remote, pinned, |include| matches_pin(include, pinned, pin)).unwrap_or(false))
    }

    /// Unpacks the headers into a scratch folder, and moves them into the cache if `accept` returns true.
    fn unpack(
        &self,
        writer: &Writer<'_>,
        wheel: impl Read + Seek,
        pinned: &PinnedWheel,
        accept: impl Fn(&Path) -> bool,
    ) -> Result<bool> {
        let scratch = writer.scratch()?;
        let fresh = scratch.path().join("fresh");
        self.cache.explain(fs::create_dir_all(fresh.join("include")))?;
        let is_wanted = |place: &PathBuf| {
            let Ok(header) = place.strip_prefix("include") else { return false };
            pinned.subfolders.is_empty() || pinned.subfolders.iter().any(|it| header.starts_with(it))
        };
        let files = archive::unpack(wheel, &fresh, |entry| {
            installation::place(entry, Extent::Usual).filter(is_wanted)
        })?;
        if !accept(&fresh.join("include")) {
            return Ok(false);
        }
        self.cache.explain(sums::write(&fresh, &files))?;
        let mut folder = self.include(pinned);
        folder.pop();
        writer.publish(&fresh, &folder).map(|()| true)
    }
}

/// Whether `include` holds what `pin` says of the wheel's headers.
fn matches_pin(include: &Path, pinned: &PinnedWheel, pin: &Pin) -> bool {
    let its_own = pin.headers.iter().filter(|(path, header)| {
        header.wheel().map_or_else(|| include.join(path).exists(), |wheel| wheel == pinned.name)
    });
    includes::differences(&[include.to_owned()], its_own).is_empty()
}
