//! Which files a source includes, for the cache's key.
//!
//! NVRTC does not say what it read. So this takes every file that a name could mean, under any `#if`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Compiler;
use super::cache::Key;

/// Options that make NVRTC read files that the source does not name.
const FILE_OPTIONS: [&str; 6] = ["-I", "-include", "--include", "--pre-include", "-use-pch", "--use-pch"];
/// With more files than this in the folders of headers, listing them may take longer than compiling.
const MOST_LISTED_FILES: usize = 50_000;

/// Adds to `key` each file that `source` may include, or gives `None` if that cannot be told from the text, or
/// if the result depends on the time.
pub(super) fn add_to_key(
    key: &mut Key,
    compiler: &Compiler,
    source: &str,
    toolkit: &[PathBuf],
) -> Option<()> {
    if compiler.has_option(&FILE_OPTIONS) {
        return None;
    }
    // Each text comes with its folder. The source's is the working folder.
    let mut texts = vec![(PathBuf::new(), source.to_owned())];
    texts.extend(compiler.headers.iter().map(|(name, text)| (folder_of(Path::new(name)), text.clone())));
    let is_below = |folder: &Path, roots: &[PathBuf]| roots.iter().any(|root| folder.starts_with(root));
    let (mut tried, mut read) = (HashSet::new(), HashSet::new());
    let mut has_unknown_names = false;
    while let Some((own, text)) = texts.pop() {
        let is_nvidias = is_below(&own, toolkit) && !is_below(&own, &compiler.folders);
        if !is_nvidias && ["__DATE__", "__TIME__"].iter().any(|name| text.contains(name)) {
            return None;
        }
        for name in included_names(&text.replace("\\\r\n", "").replace("\\\n", "")) {
            let Some(name) = name else {
                // NVIDIA's headers name files through macros, but only files in the folders of headers.
                if !is_nvidias {
                    return None;
                }
                has_unknown_names = true;
                continue;
            };
            for folder in [&own].into_iter().chain(&compiler.folders).chain(toolkit) {
                let file = folder.join(name);
                if !tried.insert(file.clone().into_os_string()) || !file.is_file() {
                    continue;
                }
                key.add(file.as_os_str().as_encoded_bytes());
                // A header that is linked into two folders includes other files in each.
                let folder = folder_of(&file);
                if read.insert((Path::new(".").join(&folder).canonicalize().ok()?, file.canonicalize().ok()?))
                {
                    let bytes = fs::read(&file).ok()?;
                    key.add(&bytes);
                    texts.push((folder, String::from_utf8_lossy(&bytes).into_owned()));
                }
            }
        }
    }
    if has_unknown_names { add_listing(key, compiler.folders.iter().chain(toolkit)) } else { Some(()) }
}

/// Adds the name, the size and the times of every file below `folders`.
fn add_listing<'a>(key: &mut Key, folders: impl Iterator<Item = &'a PathBuf>) -> Option<()> {
    let entries = folders.flat_map(|folder| WalkDir::new(folder).follow_links(true).sort_by_file_name());
    // What cannot be listed, such as a broken link, cannot be included either.
    for (count, entry) in entries.flatten().filter(|entry| entry.file_type().is_file()).enumerate() {
        let file = fs::metadata(entry.path()).ok().filter(|_| count < MOST_LISTED_FILES)?;
        key.add(entry.path().as_os_str().as_encoded_bytes());
        key.add(format!("{:?}", (file.len(), file.modified().ok()?)));
        // An installer may set the time of modification, but not this one.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            key.add(bytemuck::bytes_of(&[file.ctime(), file.ctime_nsec()]));
        }
    }
    Some(())
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().map(Path::to_owned).unwrap_or_default()
}

/// The name after each `#include` and `__has_include`, or `None` for one that is not spelled out.
fn included_names(text: &str) -> impl Iterator<Item = Option<&str>> {
    let is_directive = |before: &str| {
        let before = before.trim_end_matches([' ', '\t']);
        ["#", "%:", "*/", "__has_"].iter().any(|start| before.ends_with(start))
    };
    text.match_indices("include").filter(move |(start, _)| is_directive(&text[..*start])).map(
        |(start, word)| {
            let after = text[start + word.len()..].trim_start_matches([' ', '\t', '(']);
            let end = if after.starts_with('<') { '>' } else { '"' };
            Some(after.strip_prefix(['"', '<'])?.split_once(end)?.0)
        },
    )
}
