//! Tells the library's own files from those of other libraries, the C library among them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::request::Request;
use super::standard::{self, Role};

/// `includes` has the including and the included file of each `#include` that took effect.
///
/// What another library's header includes is that library's, even if one of ours includes it too.
/// So the order of the includes does not matter.
pub fn own_files(files: &Files, includes: &[(u32, u32)], request: &Request) -> FxHashSet<u32> {
    let find = |header: &String| files.find(&request.find(header)?);
    let stand_ins = |is_foreign: bool| {
        request.stand_ins.iter().filter(move |(_, it)| it.is_foreign == is_foreign).map(|(name, _)| name)
    };
    let listed: FxHashSet<u32> = request.headers.iter().chain(stand_ins(false)).filter_map(find).collect();
    let role = |file: u32| standard::role(&files.get(file).path, request.system.as_ref());
    let mut unvisited: Vec<u32> =
        request.foreign_headers.iter().chain(stand_ins(true)).filter_map(find).collect();
    let mut included_by: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
    let roles: Vec<Role> = files.ids().map(role).collect();
    for &(includer, included) in includes {
        included_by.entry(includer).or_default().push(included);
        match (roles[includer as usize], roles[included as usize]) {
            (_, Role::Standard) | (Role::Other, Role::System) => unvisited.push(included),
            _ => {}
        }
    }
    let headers = includes.iter().map(|(_, included)| *included);
    let may_be_own = |file: &u32| listed.contains(file) || !standard::is_built_in(&files.get(*file).path);
    let mut own: FxHashSet<u32> = headers.filter(may_be_own).collect();
    while let Some(file) = unvisited.pop() {
        if !listed.contains(&file) {
            own.remove(&file);
            unvisited.extend(included_by.remove(&file).unwrap_or_default());
        }
    }
    own
}
