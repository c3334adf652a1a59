//! Holds each binary against what the packages' lists of files say of it, and so tells whose file it is.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use itertools::Itertools;

use super::folder::Listing;
use super::reader::{Reader, file_name};
use super::tree::Tree;
use crate::audit::inventory::{FileState, Mismatch};
use crate::base::digest;
use crate::headers::wheels::normalized;

/// By a file's path, the position of each package that lists it, and what that package says.
pub type Claims = BTreeMap<String, Vec<(usize, Claim)>>;

#[derive(Default, PartialEq, Eq)]
pub struct Claim {
    size: Option<u64>,
    /// A SHA-256 in a `RECORD`'s own notation, or the CRC of a wheel's entry.
    checksum: Option<String>,
    /// Whether only the file's place suggests that it is the package's.
    is_guessed: bool,
}

impl Claim {
    pub const GUESSED: Self = Self { size: None, checksum: None, is_guessed: true };

    /// Reads a line of a `RECORD`: `path,sha256=DIGEST,size`.
    pub fn of_line(line: &str) -> Option<(&str, Self)> {
        let fields = Vec::from_iter(line.rsplitn(3, ','));
        let (path, rest) = fields.split_last().filter(|(path, _)| path.len() > 1)?;
        let size = rest.first().and_then(|size| size.parse().ok());
        let checksum = rest.get(1).and_then(|it| it.strip_prefix("sha256=")).map(str::to_owned);
        Some((path.trim_matches('"'), Self { size, checksum, is_guessed: false }))
    }

    pub fn of_entry(size: u64, crc: u32) -> Self {
        Self { size: Some(size), checksum: Some(crc.to_string()), is_guessed: false }
    }

    fn has_digest(&self, hexadecimal: &str) -> bool {
        let bytes =
            self.checksum.as_ref().and_then(|it| URL_SAFE_NO_PAD.decode(it.trim_end_matches('=')).ok());
        bytes.is_some_and(|bytes| digest::hexadecimal(&bytes) == hexadecimal)
    }
}

impl Reader<'_> {
    /// Returns the owner of each listed file that a package claims, and adds the mismatches to the inventory.
    pub(super) fn check_claims<'l>(
        &mut self,
        tree: &Tree,
        root: &Path,
        listing: &'l Listing,
        claims: &Claims,
    ) -> BTreeMap<&'l str, usize> {
        let mut owners = BTreeMap::new();
        for (path, all) in claims {
            // conda lists a file, and so does the `RECORD` that conda installs with it.
            let is_conda = self.inventory.owners[all[0].0].package.is_conda;
            let stated = all.iter().filter(|(_, claim)| !claim.is_guessed).unique_by(|(owner, _)| *owner);
            let stated = Vec::from_iter(stated.take(if is_conda { 1 } else { usize::MAX }));
            let listed = listing.files.get_key_value(path);
            let state = match listed {
                _ if stated.is_empty() => None,
                Some((_, file)) if file.is_binary => self.state_of(&file.path, &stated),
                Some(_) => None,
                // conda's packages have links that dangle until another package is installed.
                None => (tree.resolve(&root.join(path)).is_err()
                    && !(is_conda && root.join(path).is_symlink()))
                .then_some(FileState::Gone),
            };
            let owner = match state {
                Some(FileState::OwnedBy(owner)) => owner,
                _ => stated.first().copied().unwrap_or(&all[0]).0,
            };
            owners.extend(listed.map(|(path, _)| (path.as_str(), owner)));
            let claimants = stated.iter().map(|(owner, _)| *owner).collect();
            self.inventory.mismatches.extend(state.map(|state| Mismatch {
                path: path.clone(),
                owners: claimants,
                state,
            }));
        }
        owners
    }

    /// `None` if nothing is wrong with the file. Only a file whose size does not tell is hashed.
    fn state_of(&self, path: &Path, claims: &[&(usize, Claim)]) -> Option<FileState> {
        let size = fs::metadata(path).ok()?.len();
        let mut fitting = claims.to_vec();
        fitting.retain(|(_, claim)| claim.size.is_none_or(|listed| listed == size));
        let agree = claims.iter().all(|(_, claim)| claim.checksum.is_some() && *claim == claims[0].1);
        if claims.len() == 1 || agree {
            let is_vendor_file = self.knowledge.is_vendor_file(file_name(&path.to_string_lossy()));
            let is_replaced =
                fitting.is_empty() && is_vendor_file && self.inventory.owners[claims[0].0].is_vendor;
            return is_replaced.then_some(FileState::Replaced);
        }
        if fitting.len() > 1 && fitting.iter().all(|(_, claim)| claim.checksum.is_some()) {
            let digest = digest::of_file(path).ok()?;
            fitting.retain(|(_, claim)| claim.has_digest(&digest));
            fitting.truncate(1);
        }
        Some(match fitting.as_slice() {
            [] => FileState::Replaced,
            [(owner, _)] => FileState::OwnedBy(*owner),
            _ => FileState::Contested,
        })
    }

    /// Finds the binaries that the wheels of different packages would install to the same path.
    pub(super) fn compare_wheel_files(&mut self) {
        for (path, claims) in std::mem::take(&mut self.wheel_files) {
            let name_of = |owner: usize| normalized(&self.inventory.owners[owner].package.name);
            let claims = Vec::from_iter(claims.iter().unique_by(|(owner, _)| name_of(*owner)));
            if !claims.iter().map(|(_, claim)| claim).all_equal() {
                let owners = claims.iter().map(|(owner, _)| *owner).collect();
                self.inventory.mismatches.push(Mismatch { path, owners, state: FileState::Contested });
            }
        }
    }
}
