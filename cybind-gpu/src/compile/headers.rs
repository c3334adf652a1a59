//! Where NVIDIA's headers are.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::wheels;

/// Each marks a folder of the toolkit's headers.
const LANDMARKS: [&str; 3] = ["cuda_fp16.h", "nv/target", "crt/host_defines.h"];

/// The folders of headers for the NVRTC of CUDA `major` in the file `library`. Those that were installed with it
/// come first, and then those of the wheels that `pip install` would have added.
pub(super) fn folders(library: &Path, major: i32) -> Vec<PathBuf> {
    // A link can lead out of an environment, or into the toolkit. Windows' full paths are no use to NVRTC.
    let target = if cfg!(unix) { library.canonicalize().ok() } else { None };
    let own = [library].into_iter().chain(target.as_deref()).flat_map(|file| match wheels::site_of(file) {
        Some(site) => wheels::include_folders(site, major),
        None => Vec::from_iter(toolkit_folder(file)),
    });
    let others = wheels::sites().into_iter().flat_map(|site| wheels::include_folders(&site, major));
    let mut seen = HashSet::new();
    own.chain(others)
        .filter(|folder| stated_major(folder).is_none_or(|stated| stated == major))
        // From CUDA 13, CCCL is one level further down.
        .flat_map(|folder| [folder.clone(), folder.join("cccl")])
        .filter(|folder| folder.canonicalize().is_ok_and(|real| seen.insert(real)))
        .collect()
}

fn toolkit_folder(library: &Path) -> Option<PathBuf> {
    let mut candidates = library.ancestors().skip(2).take(2).map(|root| root.join("include"));
    candidates.find(|folder| {
        LANDMARKS.iter().any(|name| folder.join(name).is_file() || folder.join("cccl").join(name).is_file())
    })
}

/// The CUDA major of the runtime's headers, if `folder` has them.
fn stated_major(folder: &Path) -> Option<i32> {
    let mut lines =
        BufReader::new(File::open(folder.join("cuda_runtime_api.h")).ok()?).lines().map_while(Result::ok);
    let version =
        lines.find_map(|line| line.strip_prefix("#define CUDART_VERSION")?.trim().parse::<i32>().ok());
    Some(version? / 1000)
}
