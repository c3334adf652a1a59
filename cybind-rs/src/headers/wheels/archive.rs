//! Reads wheels, which are zip archives, without trusting their paths or stated sizes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::pin::normalized;
use crate::base::error::{Context, Error, Result};

/// The largest real wheels hold under 1 GiB, in a few thousand files.
const MOST_BYTES: u64 = 4 << 30;
const MOST_ENTRIES: usize = 50_000;
const MOST_METADATA_BYTES: u64 = 16 << 20;
const DAMAGED: &str = "the archive is damaged";

pub fn file(wheel: &Path) -> Result<BufReader<File>> {
    File::open(wheel).map(BufReader::new).context(|| format!("cannot read {}", wheel.display()))
}

/// Writes each file of `wheel` for which `place` gives a path below `folder`, and lists those paths.
/// The other files are not read.
pub fn unpack(
    wheel: impl Read + Seek,
    folder: &Path,
    place: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<Vec<PathBuf>> {
    unpack_within(MOST_BYTES, wheel, folder, place)
}

fn unpack_within(
    most_bytes: u64,
    mut wheel: impl Read + Seek,
    folder: &Path,
    place: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let mut archive = open(&mut wheel)?;
    let (mut room, mut written) = (most_bytes, Vec::new());
    for index in 0..archive.len() {
        let listed = archive.by_index_data(index).context(|| DAMAGED)?;
        let name = listed.name().context(|| DAMAGED)?.into_owned();
        let Some(enclosed) = listed.enclosed_name().filter(|_| !listed.is_symlink()) else {
            return Err(unfit(format!("its entry `{name}` is a link or leads out of the archive")));
        };
        let Some(relative) = place(&enclosed).filter(|_| listed.is_file()) else { continue };
        let mut entry = archive.by_index(index).context(|| DAMAGED)?;
        let too_large = || unfit(format!("it unpacks to more than the limit of {} MiB", most_bytes >> 20));
        if entry.size() > room {
            return Err(too_large());
        }
        let path = folder.join(&relative);
        let size =
            save(&mut entry.by_ref().take(room + 1), &path).context(|| format!("cannot save {name}"))?;
        room = room.checked_sub(size).ok_or_else(too_large)?;
        written.push(relative);
    }
    Ok(written)
}

/// The path of each entry.
pub fn entries(mut wheel: impl Read + Seek) -> Result<Vec<PathBuf>> {
    Ok(open(&mut wheel)?.file_names().flatten().map(|name| PathBuf::from(&*name)).collect())
}

fn save(content: &mut impl Read, path: &Path) -> io::Result<u64> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    io::copy(content, &mut File::create(path)?)
}

/// The version specifier (`==1.2.*`) of each package that `wheel` requires under any extra.
pub fn requirements(mut wheel: impl Read + Seek) -> Result<BTreeMap<String, String>> {
    let mut archive = open(&mut wheel)?;
    let name = archive.file_names().flatten().find(|name| name.ends_with(".dist-info/METADATA"));
    let name = name.ok_or_else(|| unfit("it has no METADATA".to_owned()))?.into_owned();
    let mut metadata = String::new();
    let entry = archive.by_name(&name).context(|| DAMAGED)?;
    entry.take(MOST_METADATA_BYTES).read_to_string(&mut metadata).context(|| DAMAGED)?;
    Ok(metadata.lines().filter_map(requirement).collect())
}

/// Parses a `Requires-Dist` line. A range stands for its lower bound, which is the version that the release
/// came with.
fn requirement(line: &str) -> Option<(String, String)> {
    let requirement = line.strip_prefix("Requires-Dist:")?.split(';').next()?.replace([' ', '(', ')'], "");
    let (name, specifier) = requirement.split_at(requirement.find(['=', '<', '>', '~', '!'])?);
    let lowest = specifier.split(',').find_map(|bound| bound.strip_prefix(">=").or(bound.strip_prefix("~=")));
    Some((normalized(name), lowest.map_or(specifier.to_owned(), |version| format!("=={version}"))))
}

/// As a trait object, this lets the zip reader be compiled once for both local and remote files.
trait Bytes: Read + Seek {}

impl<T: Read + Seek> Bytes for T {}

fn open(wheel: &mut dyn Bytes) -> Result<ZipArchive<&mut dyn Bytes>> {
    let archive = ZipArchive::new(wheel).context(|| DAMAGED)?;
    if archive.len() > MOST_ENTRIES {
        return Err(unfit(format!("it has more than the limit of {MOST_ENTRIES} entries")));
    }
    Ok(archive)
}

fn unfit(reason: String) -> Error {
    Error::new(reason).help("check that pip's index is one you trust (`pip config list`)")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use super::*;

    /// Unpacks what `fill` archives, with room for 1 MiB, and checks that nothing lands beside it.
    fn unpacked(fill: impl FnOnce(&mut ZipWriter<File>)) -> Result<Vec<PathBuf>> {
        let folder = tempfile::tempdir().unwrap();
        let wheel = folder.path().join("test.whl");
        let mut writer = ZipWriter::new(File::create(&wheel).unwrap());
        fill(&mut writer);
        writer.finish().unwrap();
        let result = unpack_within(1 << 20, file(&wheel).unwrap(), &folder.path().join("out"), |path| {
            Some(path.to_owned())
        });
        let mut beside = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(beside.all(|name| name == "test.whl" || name == "out"));
        result
    }

    fn add(writer: &mut ZipWriter<File>, name: &str, size: usize) {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(&vec![0; size]).unwrap();
    }

    #[test]
    fn entries_cannot_leave_the_folder() {
        for name in ["../escaped.h", "include/../../escaped.h", "..\\escaped.h"] {
            let error = unpacked(|writer| add(writer, name, 1)).unwrap_err();
            assert!(error.to_string().contains("leads out of the archive"), "{name}");
        }
        let link =
            unpacked(|writer| writer.add_symlink("include", "..", SimpleFileOptions::default()).unwrap());
        assert!(link.unwrap_err().to_string().contains("is a link"));
    }

    #[test]
    fn the_size_limit_covers_all_entries_together() {
        assert_eq!(unpacked(|writer| add(writer, "a.h", 1 << 20)).unwrap(), [Path::new("a.h")]);
        let error = unpacked(|writer| ["a.h", "b.h"].iter().for_each(|name| add(writer, name, 600_000)));
        assert!(error.unwrap_err().to_string().contains("limit of 1 MiB"));
    }
}
