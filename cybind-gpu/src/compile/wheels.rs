//! The headers in NVIDIA's wheels, and which wheel has which header.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::wheel_name;

/// A wheel, and how the names of its headers start. The first match counts.
const HEADERS: [(&str, &[&str]); 15] = [
    ("cuda-crt", &["crt/"]),
    ("cuda-cccl", &["cuda/", "nv/", "cub/", "thrust/"]),
    ("cuda-profiler-api", &["cuda_profiler_api", "cudaProfiler."]),
    ("cuda-runtime", &["cuda_", "cuda.h", "cuComplex", "cooperative_groups", "mma.h", "math_constants"]),
    ("cuda-runtime", &["vector_types", "vector_functions", "builtin_types", "driver_types", "library_types"]),
    ("cuda-runtime", &["device_launch_parameters", "device_functions", "device_types", "host_defines"]),
    ("cublas", &["cublas"]),
    ("cudnn", &["cudnn"]),
    ("cufft", &["cufft"]),
    ("curand", &["curand"]),
    ("cusolver", &["cusolver"]),
    ("cusparse", &["cusparse.h"]),
    ("nccl", &["nccl"]),
    ("nvshmem", &["nvshmem"]),
    ("nvtx", &["nvtx3/"]),
];

/// The starts of the names of the toolkit's folders in `nvidia`, which from CUDA 13 are one folder such as `cu13`.
const OLD_TOOLKIT_FOLDERS: [&str; 6] = ["cuda_", "cublas", "cufft", "curand", "cusolver", "nvtx"];

/// The wheels to install for `header`, separated by spaces, if it is one of NVIDIA's.
pub(super) fn with_header(header: &str, major: i32) -> Option<String> {
    // NVIDIA's headers for cuBLASDx and its kin are in one wheel for all majors.
    if header.ends_with("dx.hpp") {
        return Some("nvidia-mathdx".to_owned());
    }
    let (wheel, _) =
        HEADERS.iter().find(|(_, starts)| starts.iter().any(|start| header.starts_with(start)))?;
    let crt = if major >= 13 { "cuda-crt" } else { "cuda-nvcc" };
    let wheels = match *wheel {
        "cuda-crt" => vec![crt],
        // The runtime's headers include those of the other two.
        "cuda-runtime" => vec![wheel, "cuda-cccl", crt],
        _ => vec![*wheel],
    };
    Some(Vec::from_iter(wheels.into_iter().map(|name| wheel_name(name, major))).join(" "))
}

/// The `site-packages` that holds `library`, if that is the file of a wheel.
pub(super) fn site_of(library: &Path) -> Option<&Path> {
    // A library lies in a folder such as `nvidia/cu13/lib`, or on Windows `nvidia/cu13/bin/x86_64`.
    let package = library.ancestors().skip(2).take(2).find(|folder| {
        // A toolkit may be installed in a folder such as `/opt/nvidia/cuda`.
        let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        folder.parent().is_some_and(|parent| parent.ends_with("nvidia"))
            && (name.ends_with("nvrtc") || major_in(name).is_some())
    })?;
    package.parent()?.parent()
}

/// The folders in which `pip install` may have put wheels for this user, the most specific first.
pub(super) fn sites() -> Vec<PathBuf> {
    let mut prefixes = Vec::from_iter(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable));
    prefixes.extend(pyenv_prefixes().unwrap_or_default());
    prefixes.extend(variable("PYTHONUSERBASE").or_else(|| Some(variable("HOME")?.join(".local"))));
    prefixes.extend(cfg!(unix).then(|| "/usr/local".into()));

    let python_path = variable("PYTHONPATH").unwrap_or_default();
    // An empty entry would mean the working folder.
    let mut sites =
        Vec::from_iter(env::split_paths(&python_path).filter(|site| !site.as_os_str().is_empty()));
    for prefix in prefixes {
        sites.push(prefix.join("Lib/site-packages"));
        for (_, python) in children(&prefix.join("lib")).filter(|(name, _)| name.starts_with("python")) {
            sites.extend([python.join("site-packages"), python.join("dist-packages")]);
        }
    }
    if cfg!(windows) {
        sites.extend(windows_sites());
    }
    sites
}

/// Those of `pip install --user`, and of python.org's installations for one user and for all.
fn windows_sites() -> Vec<PathBuf> {
    let below = |name: &str, folder: &str| Some(variable(name)?.join(folder));
    let pythons = |parent: Option<PathBuf>| {
        let folders = parent.into_iter().flat_map(|parent| children(&parent));
        folders.filter(|(name, _)| name.to_ascii_lowercase().starts_with("python")).map(|(_, path)| path)
    };
    let user_base = variable("PYTHONUSERBASE").or_else(|| below("APPDATA", "Python"));
    let parents = [
        below("LOCALAPPDATA", r"Programs\Python"),
        below("LOCALAPPDATA", "Python"),
        variable("ProgramFiles"),
    ];
    let installed = parents.into_iter().flat_map(pythons).map(|prefix| prefix.join("Lib"));
    pythons(user_base).chain(installed).map(|folder| folder.join("site-packages")).collect()
}

/// The Pythons that pyenv has selected. `PATH` has only its shims, which do not lead to them.
fn pyenv_prefixes() -> Option<Vec<PathBuf>> {
    let root = variable("PYENV_ROOT").or_else(|| Some(variable("HOME")?.join(".pyenv")))?;
    let selected = env::var("PYENV_VERSION").ok().filter(|names| !names.is_empty()).or_else(|| {
        let working = env::current_dir().unwrap_or_default();
        let mut files =
            working.ancestors().map(|folder| folder.join(".python-version")).chain([root.join("version")]);
        files.find_map(|file| fs::read_to_string(file).ok())
    })?;
    // "3.12" selects a version such as 3.12.1.
    let is_selected = |version: &str| {
        let mut names = selected.split(|it: char| it == ':' || it.is_whitespace());
        names.any(|name| version == name || version.starts_with(&format!("{name}.")))
    };
    Some(
        children(&root.join("versions"))
            .filter(|(name, _)| is_selected(name))
            .map(|(_, path)| path)
            .collect(),
    )
}

/// The `include` folders of the wheels in `site` that serve CUDA `major`.
pub(super) fn include_folders(site: &Path, major: i32) -> Vec<PathBuf> {
    let packages =
        Vec::from_iter(children(&site.join("nvidia")).filter(|(_, path)| path.join("include").is_dir()));
    if packages.is_empty() {
        return Vec::new();
    }
    let records = Vec::from_iter(children(site).filter_map(|(name, path)| Record::read(&name, &path)));
    let serves = |package: &str| {
        if let Some(stated) = major_in(package) {
            return stated == major;
        }
        if major >= 13 && OLD_TOOLKIT_FOLDERS.iter().any(|start| package.starts_with(start)) {
            return false;
        }
        // The wheels of two majors can install the same folder. Then the later one has overwritten the other.
        let folder = format!("nvidia/{package}/include/");
        let owners = || records.iter().filter(|record| record.files_in(&folder).next().is_some());
        owners().all(|record| record.major == major)
            || owners().any(|record| record.major == major && record.is_intact(site, &folder))
    };
    packages.into_iter().filter(|(name, _)| serves(name)).map(|(_, path)| path.join("include")).collect()
}

/// The list of files of a wheel that has a CUDA major in its name.
struct Record {
    major: i32,
    text: String,
}

impl Record {
    /// `name` is that of a folder such as `nvidia_curand_cu12-10.3.5.147.dist-info`.
    fn read(name: &str, folder: &Path) -> Option<Self> {
        let (wheel, _) = name.strip_prefix("nvidia_")?.strip_suffix(".dist-info")?.split_once('-')?;
        let major = major_in(wheel.rsplit_once('_')?.1)?;
        Some(Self { major, text: fs::read_to_string(folder.join("RECORD")).ok()? })
    }

    /// The path and the size of each file below `folder`. A line has a path, a hash and a size.
    fn files_in(&self, folder: &str) -> impl Iterator<Item = (&str, u64)> {
        self.text
            .lines()
            .filter(move |line| line.starts_with(folder))
            .filter_map(|line| Some((line.split_once(',')?.0, line.rsplit_once(',')?.1.parse().ok()?)))
    }

    fn is_intact(&self, site: &Path, folder: &str) -> bool {
        self.files_in(folder)
            .all(|(path, size)| fs::metadata(site.join(path)).is_ok_and(|file| file.len() == size))
    }
}

/// 12 for "cu12".
fn major_in(word: &str) -> Option<i32> {
    word.strip_prefix("cu")?.parse().ok()
}

/// The name and the path of each entry of `folder`, sorted so that the cache's keys do not vary.
fn children(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut children =
        Vec::from_iter(entries.filter_map(|it| Some((it.file_name().into_string().ok()?, it.path()))));
    children.sort();
    children.into_iter()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
