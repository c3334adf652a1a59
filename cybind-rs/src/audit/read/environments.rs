//! Splits a folder into the parts that each get a verdict: its environments, its folders of wheels, and the rest.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::folder::{Listing, METADATA};
use super::reader::{Reader, file_name, folder_name, unsupported};
use super::search::{FileIndex, Search};
use super::tree::Tree;
use super::walk;
use super::wheel::{processor_of, system_of};
use crate::audit::inventory::{Inventory, Supply};
use crate::audit::knowledge::Knowledge;
use crate::audit::outcome::{TargetKind, quoted};
use crate::base::error::{Context, Result};

/// A folder that is read by itself.
struct Part {
    /// The path to show.
    name: PathBuf,
    real: PathBuf,
    tree: Tree,
    /// The libraries that lie in the image around it.
    index: FileIndex,
}

pub fn read_all<'a>(
    knowledge: &'a Knowledge<'a>,
    library_path: &[PathBuf],
    path: &Path,
    mut visit: impl FnMut(Inventory<'a>) -> Result<()>,
) -> Result<()> {
    let real = path.canonicalize().context(|| "cannot read it")?;
    // An image that was cut down to what a program needs may have no `etc`.
    let tree =
        Tree { root: real.clone(), is_image: real.join("usr").is_dir() && !walk::is_environment(&real) };
    let mut seen = BTreeSet::from([real.clone()]);
    let mut pending =
        VecDeque::from([Part { name: path.to_owned(), real, tree, index: FileIndex::default() }]);
    // A folder that only holds environments needs no verdict, unless nothing else gets one.
    let (mut unrelated, mut has_verdict) = (None, false);
    while let Some(mut part) = pending.pop_front() {
        let shown = part.name.display().to_string();
        let mut reader = Reader::new(knowledge, shown, TargetKind::Folder, Supply::Anywhere);
        let listed = list(&mut reader, &part);
        let listing = match part.name == path {
            true => listed?,
            false => reader.or_doubt(&part.name.to_string_lossy(), listed)?.unwrap_or_default(),
        };
        reader.read_folder(&part.tree, &part.real, &listing)?;
        for library in reader.inventory.installed.iter().filter(|_| part.tree.is_image) {
            part.index.insert(library.soname.clone(), part.tree.shown(&part.real.join(&library.path)));
        }
        for (name, real) in listing.nested.iter().filter(|(_, real)| seen.insert(real.clone())) {
            let (tree, index) = match walk::is_image(real) {
                true => (Tree { root: real.clone(), is_image: true }, FileIndex::default()),
                false => (part.tree.clone(), part.index.clone()),
            };
            pending.push_back(Part { name: part.name.join(name), real: real.clone(), tree, index });
        }
        let search = Search::in_folder(&part.tree, &part.real, library_path, &part.index, &reader.inventory);
        reader.follow_search_paths(&search)?;
        let folder = reader.finish();
        let is_shown = folder.kind == TargetKind::Environment || is_related(&folder);
        let wheels = read_wheels(knowledge, &part.name, &listing.wheels, is_shown)?;
        for (inventory, is_shown) in
            [(folder, is_shown)].into_iter().chain(wheels.into_iter().map(|it| (it, false)))
        {
            if is_shown || is_related(&inventory) {
                has_verdict = true;
                visit(inventory)?;
            } else {
                unrelated.get_or_insert(inventory);
            }
        }
    }
    unrelated.filter(|_| !has_verdict).map_or(Ok(()), visit)
}

fn is_related(inventory: &Inventory<'_>) -> bool {
    let has_requirement = inventory.owners.iter().any(|owner| !owner.package.requirements.is_empty());
    !inventory.binaries.is_empty() || !inventory.notes.doubts.is_empty() || has_requirement
}

fn list(reader: &mut Reader<'_>, part: &Part) -> Result<Listing> {
    let mut listing = reader.list(&part.tree, &part.real)?;
    if !part.tree.is_image && !walk::is_environment(&part.real) {
        separate_sites(&mut listing, &part.real);
    }
    let has_content = listing.files.values().any(|file| file.is_binary)
        || !listing.nested.is_empty()
        || !listing.wheels.is_empty();
    match listing.foreign_system {
        Some(system) if !has_content => Err(unsupported(&format!("its binaries are for {system}"))),
        _ => Ok(listing),
    }
}

/// If packages are installed in several folders, as by `pip install --target`, each is an environment.
fn separate_sites(listing: &mut Listing, root: &Path) {
    let infos = listing.packages.keys().filter_map(|name| name.strip_suffix(METADATA));
    let all = BTreeSet::from_iter(infos.map(|info| folder_name(info).to_owned()));
    let is_in = |name: &str, sites: &BTreeSet<String>| {
        Path::new(name).ancestors().skip(1).any(|above| sites.contains(&*above.to_string_lossy()))
    };
    // A package may hold copies of others, with their metadata.
    let sites = BTreeSet::from_iter(all.iter().filter(|site| !is_in(site, &all)).cloned());
    // Some distributions split one environment between `lib` and `lib64`.
    if sites.iter().map(|site| site.replace("lib64", "lib")).unique().count() > 1 {
        listing.packages.retain(|name, _| !is_in(name, &sites));
        listing.files.retain(|name, _| !is_in(name, &sites));
        listing.wheels.retain(|name, _| !is_in(name, &sites));
        let real = |site: String| root.join(&site).canonicalize().ok().map(|real| (site, real));
        listing.nested.extend(sites.into_iter().filter_map(real));
    }
}

/// Reads the wheels of each folder together, as the environment that they would make. Wheels for different
/// processors make different environments.
fn read_wheels<'a>(
    knowledge: &'a Knowledge<'a>,
    root: &Path,
    wheels: &BTreeMap<String, PathBuf>,
    is_root_shown: bool,
) -> Result<Vec<Inventory<'a>>> {
    let mut folders: BTreeMap<&str, Vec<(&str, &PathBuf)>> = BTreeMap::new();
    for (name, path) in wheels {
        folders.entry(folder_name(name)).or_default().push((file_name(name), path));
    }
    let mut inventories = Vec::new();
    for (folder, wheels) in folders {
        let processors = Vec::from_iter(wheels.iter().filter_map(|(name, _)| processor_of(name)).unique());
        let choices = match processors.len() {
            0 | 1 => vec![None],
            _ => processors.into_iter().map(Some).collect(),
        };
        for processor in choices {
            let mut name = if folder.is_empty() { root.to_owned() } else { root.join(folder) };
            if processor.is_some() || folder.is_empty() && is_root_shown {
                name.push(format!("*{}.whl", processor.unwrap_or_default()));
            }
            let fits =
                |name: &str| processor.is_none() || processor_of(name).is_none_or(|it| Some(it) == processor);
            let wheels = wheels.iter().copied().filter(|(name, _)| fits(name));
            inventories.push(read_together(knowledge, &name, wheels)?);
        }
    }
    Ok(inventories)
}

fn read_together<'a, 'w>(
    knowledge: &'a Knowledge<'a>,
    name: &Path,
    wheels: impl Iterator<Item = (&'w str, &'w PathBuf)>,
) -> Result<Inventory<'a>> {
    let mut reader =
        Reader::new(knowledge, name.display().to_string(), TargetKind::Environment, Supply::Installer);
    let (foreign, ours): (Vec<_>, Vec<_>) = wheels.partition(|(name, _)| system_of(name).is_some());
    for (name, _) in foreign {
        let sentence = format!("{} is left out: it is not a Linux wheel.", quoted(name));
        if ours.is_empty() { reader.doubt(sentence) } else { reader.inventory.notes.note(sentence) }
    }
    let mut files: BTreeMap<String, Vec<(usize, &str)>> = BTreeMap::new();
    for (name, path) in ours {
        let read =
            File::open(path).context(|| "cannot read it").and_then(|file| reader.read_wheel(file, name));
        if let Some(owner) = reader.or_doubt(name, read)? {
            files.entry(reader.inventory.owners[owner].label.clone()).or_default().push((owner, name));
        }
    }
    // A folder such as `dist` has one wheel of a package for each Python, and only their file names differ.
    for (owner, name) in files.into_values().filter(|builds| builds.len() > 1).flatten() {
        reader.inventory.owners[owner].label += &format!(" ({name})");
    }
    reader.compare_wheel_files();
    reader.follow_search_paths(&Search::in_wheels())?;
    Ok(reader.finish())
}
