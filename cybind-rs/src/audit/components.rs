//! Groups a target's binaries into components, and combines what the binaries of each show.

use std::collections::BTreeMap;

use super::facts::TargetFacts;
use super::inventory::{Binary, Owner, Use};
use super::notes::Notes;
use super::outcome::Evidence;
use super::variants::{self, Variant};

/// Binaries that were built together: a package, one of a package's builds, or a binary without a package.
pub struct Component<'s, 'a> {
    /// The position of `owner` in the inventory.
    pub owner_at: usize,
    pub owner: &'s Owner,
    pub label: String,
    /// Set if the package picks this build, or another, at run time.
    pub variant: Option<Variant>,
    pub binaries: Vec<&'s Binary<'a>>,
    /// Sorted by library.
    pub uses: Vec<Use<'a>>,
}

pub fn group<'s, 'a>(facts: &TargetFacts<'s, 'a>, notes: &mut Notes) -> Vec<Component<'s, 'a>> {
    let mut groups: BTreeMap<(usize, Option<Variant>), Vec<&Binary>> = BTreeMap::new();
    for (binary, variant) in variants::choose(facts, notes) {
        groups.entry((binary.owner, variant)).or_default().push(binary);
    }
    let components = groups.into_iter().map(|((owner_at, variant), binaries)| {
        let owner = &facts.inventory.owners[owner_at];
        let label = match variant.filter(|_| owner.package.is_real()) {
            Some(variant) => {
                format!("{} (its build for {} {})", owner.label, facts.product(), variant.release)
            }
            None => owner.label.clone(),
        };
        Component { owner_at, owner, label, variant, uses: combined_uses(&binaries), binaries }
    });
    components.collect()
}

fn combined_uses<'a>(binaries: &[&Binary<'a>]) -> Vec<Use<'a>> {
    let all = || binaries.iter().flat_map(|binary| &binary.uses);
    let mut strongest: BTreeMap<&str, Evidence> = BTreeMap::new();
    let (mut linked_in, mut with_file) = (Vec::new(), BTreeMap::new());
    for usage in all() {
        let name = usage.library.spec.name.as_str();
        strongest.entry(name).and_modify(|it| *it = usage.evidence.min(*it)).or_insert(usage.evidence);
        linked_in
            .extend((usage.evidence == Evidence::LinkedIn && !linked_in.contains(&name)).then_some(name));
        if usage.evidence == Evidence::Imports && usage.file.is_some() {
            with_file.entry(name).or_insert(usage);
        }
    }
    let mut combined: BTreeMap<_, Use> = BTreeMap::new();
    for usage in all() {
        let (name, mut usage) = (usage.library.spec.name.as_str(), usage.clone());
        match usage.evidence {
            // A binary that wraps a statically linked library holds its function names too, and does not look
            // them up.
            Evidence::Dlsym if linked_in.contains(&name) => continue,
            // One binary may open the file in which another looks up names.
            Evidence::Named if strongest[name] == Evidence::Dlsym && !linked_in.contains(&name) => {
                usage.evidence = Evidence::Dlsym;
            }
            Evidence::Named if strongest[name] < Evidence::Ctypes => continue,
            // One binary may import from a file that another one loads.
            Evidence::Imports if usage.file.is_none() => {
                with_file
                    .get(name)
                    .into_iter()
                    .for_each(|it| (usage.file, usage.found) = (it.file.clone(), it.found));
            }
            _ => {}
        }
        // The start of an imported function's name may be anything, such as the start of a message.
        usage.has_split_names &= strongest[name] > Evidence::Imports;
        let key = (name, usage.evidence, usage.file.clone(), usage.found);
        match combined.get_mut(&key) {
            Some(earlier) => earlier.merge(usage),
            None => _ = combined.insert(key, usage),
        }
    }
    combined.into_values().collect()
}

impl Component<'_, '_> {
    pub fn is_vendor(&self) -> bool {
        self.owner.is_vendor
    }

    /// Whether the package has an older build that it can pick, so that this one sets no floor.
    pub fn has_older_build(&self) -> bool {
        self.variant.is_some_and(|variant| !variant.is_oldest)
    }
}
