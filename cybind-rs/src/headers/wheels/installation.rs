//! Unpacks whole wheels into one folder with an `include/` and a `lib/`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;

use super::client::Wheels;
use super::needs::{Needs, PinnedWheel};
use super::pin::Pin;
use super::{archive, pip, sums};
use crate::base::console;
use crate::base::digest;
use crate::base::error::Result;

/// Which of a pin's files `fetch` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Leaves out the `on_request` packages, and each `lib64/`, where a compiler keeps its own parts.
    Usual,
    Requested,
}

impl Wheels<'_> {
    /// A folder with the headers and libraries of `wheels`, every file of it verified.
    pub fn fetch(&self, needs: &Needs, pin: &Pin, wheels: &[PinnedWheel], extent: Extent) -> Result<PathBuf> {
        let wheels = wheels.iter().filter(|it| extent == Extent::Requested || !it.on_request);
        let wheels = wheels.unique_by(|it| &it.name).sorted_by_key(|it| &it.name).collect_vec();
        let digests = Vec::from_iter(wheels.iter().map(|it| &it.wheel.sha256));
        let requested = needs.libraries.iter().filter(|_| extent == Extent::Requested);
        let sonames =
            Vec::from_iter(requested.filter_map(|it| Some(it.file(pin.patch.without_patch())?.linux)));
        let content = serde_json::json!([digests, extent == Extent::Requested, sonames]).to_string();
        let folder =
            self.cache.root.join("fetched").join(format!("{}-{}", pin.patch, digest::short(content)));
        if sums::are_valid(&folder) {
            return Ok(folder);
        }
        let writer = self.cache.writer()?;
        // Another process may have unpacked it while this one waited.
        if sums::are_valid(&folder) {
            return Ok(folder);
        }
        if folder.exists() {
            console::warning(format_args!("{} is damaged; unpacking it again", folder.display()));
        }
        let named = wheels.iter().map(|it| (&it.name, &it.wheel));
        writer.provide(&needs.title(pin.patch), named, &pip::header_platforms())?;
        let scratch = writer.scratch()?;
        let fresh = scratch.path().join("fresh");
        self.cache
            .explain(["include", "lib"].iter().try_for_each(|part| fs::create_dir_all(fresh.join(part))))?;
        let mut files = Vec::new();
        for pinned in wheels {
            let wheel = archive::file(&self.cache.wheel(&pinned.wheel.sha256))?;
            let unpacked = archive::unpack(wheel, &fresh, |entry| place(entry, extent));
            files.extend(unpacked.map_err(|error| error.context(format!("cannot unpack {pinned}")))?);
        }
        for soname in sonames {
            files.extend(self.cache.explain(link_soname(&fresh, &soname, &files))?);
        }
        self.cache.explain(sums::write(&fresh, &files))?;
        writer.publish(&fresh, &folder)?;
        Ok(folder)
    }
}

/// A wheel cannot hold a link, so it may have only `libx.so` where programs load `libx.so.4`. This adds the
/// missing name, and returns its path.
fn link_soname(folder: &Path, soname: &str, files: &[PathBuf]) -> io::Result<Option<PathBuf>> {
    let wanted = Path::new("lib").join(soname);
    let plain = soname.split_once(".so.").map(|(stem, _)| Path::new("lib").join(format!("{stem}.so")));
    match plain.filter(|plain| files.contains(plain) && !files.contains(&wanted) && !soname.contains('/')) {
        Some(plain) => fs::hard_link(folder.join(plain), folder.join(&wanted)).map(|()| Some(wanted)),
        None => Ok(None),
    }
}

/// Keeps what is below a wheel's `include/` or `lib/`, apart from static libraries and Python files.
pub(super) fn place(entry: &Path, extent: Extent) -> Option<PathBuf> {
    let mut parts = entry.iter();
    let top = parts.find_map(|part| match part.to_str()? {
        "lib64" if extent == Extent::Requested => Some("lib"),
        top @ ("include" | "lib") => Some(top),
        _ => None,
    })?;
    let below = parts.as_path();
    let unwanted = below.extension().is_some_and(|extension| extension == "a" || extension == "py");
    (below.file_name().is_some() && !unwanted).then(|| Path::new(top).join(below))
}
