//! The fakes answer as NVIDIA's own libraries do, where those can answer without a GPU.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use test_support::fakes::Fakes;
use test_support::specs::SPECS;
use test_support::{cybind, drivers, run, toolkit, wheels};

use super::Program;
use super::symbols::exported;

/// Prints what `cuGetProcAddress` gives for each name, as the symbol with that address.
const LOOK_UP: &str = r#"
int main(int count, char **names) {
    void *library = dlopen(names[1], RTLD_NOW);
    int (*get)(const char *, void **, int, unsigned long long, int *) = dlsym(library, "cuGetProcAddress_v2");
    int (*get_as_in_11)(const char *, void **, int, unsigned long long) = dlsym(library, "cuGetProcAddress");
    const int versions[] = {11080, 12000, 12010, 12020, 12030, 12040, 12050, 12060, 12080, 12090, 13000, 13010, 13020, 13030};
    for (int at = 2; at < count; at++) for (int v = 0; v < 14; v++) for (int flags = 0; flags < 3; flags++) {
        void *address = NULL, *unused;
        int outcome = 9, status = get(names[at], &address, versions[v], flags, &outcome);
        Dl_info place = {0};
        if (address) dladdr(address, &place);
        printf("%s %d %d: %d %d %d %s\n", names[at], versions[v], flags, status, outcome,
               get_as_in_11(names[at], &unused, versions[v], flags), place.dli_sname);
    }
}"#;

#[test]
#[ignore = "needs micromamba"]
fn the_driver_resolves_every_name_as_the_real_one_of_its_release_does() {
    let fakes =
        Fakes::build_with(cybind().args(["fake", "--ctk", "13.2", "--library", "driver", "--older-symbols"]));
    let (fake, program) = (fakes.path().join("libcuda.so.1"), Program::new(LOOK_UP, |gcc| gcc));
    let symbols = exported(&fake);
    let plain = symbols
        .iter()
        .map(|symbol| ["_v", "_pt"].iter().fold(&**symbol, |it, end| it.split(end).next().unwrap()));
    let names = BTreeSet::from_iter(plain.chain(["cuNothing", "cuMemAlloc_v2", ""]));
    let answers = |library: &Path| {
        run(Command::new(program.folder().join("main")).arg(library).args(&names)).expect(0).stdout
    };
    let (ours, theirs) = (answers(&fake), answers(&drivers::libcuda()));
    assert_eq!(ours.lines().count(), names.len() * 42);
    let differing = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs);
    let differing = String::from_iter(differing.map(|(ours, theirs)| format!("{ours}, not {theirs}\n")));
    assert!(differing.is_empty(), "{differing}");
}

/// Each library's version functions that need no GPU, as C calls on `int out[2]`.
const VERSIONS: [(&str, &str); 17] = [
    ("cublas", "PARTS(cublasGetProperty) CALL(cublasGetVersion_v2, NULL, out)"),
    ("cublaslt", "PARTS(cublasLtGetProperty) CALL(cublasLtGetVersion)"),
    ("cudnn", "PARTS(cudnnGetProperty) CALL(cudnnGetVersion)"),
    ("cufft", "PARTS(cufftGetProperty) CALL(cufftGetVersion, out)"),
    ("cufile", "CALL(cuFileGetVersion, out)"),
    ("cupti", ""),
    ("curand", "PARTS(curandGetProperty) CALL(curandGetVersion, out)"),
    ("cusolver", "PARTS(cusolverGetProperty) CALL(cusolverGetVersion, out)"),
    ("cusparse", "PARTS(cusparseGetProperty)"),
    ("cusparselt", "CALL(cusparseLtGetProperty, 0, out) CALL(cusparseLtGetProperty, 1, out)"),
    ("cutensor", "CALL(cutensorGetVersion)"),
    ("nccl", "CALL(ncclGetVersion, out)"),
    ("nvcomp", "CALL(nvcompGetProperties, out)"),
    ("nvfatbin", "CALL(nvFatbinVersion, out, out + 1)"),
    ("nvjitlink", "CALL(nvJitLinkVersion, out, out + 1)"),
    ("nvrtc", "CALL(nvrtcVersion, out, out + 1)"),
    ("nvvm", "CALL(nvvmVersion, out, out + 1)"),
];

#[test]
#[ignore = "needs 2 GB of wheels"]
fn each_newest_fake_has_the_version_and_the_symbol_versions_of_its_real_library() {
    let mut faults = String::new();
    for spec in SPECS.iter().filter(|spec| !["driver", "nvml"].contains(&&*spec.name)) {
        let (name, release) = (&*spec.name, spec.newest());
        let calls =
            VERSIONS.iter().find(|it| it.0 == name).map_or("CALL(cudaRuntimeGetVersion, out)", |it| it.1);
        let source = format!(
            r#"#define CALL(name, ...) {{ int out[8] = {{0}}, result = ((int (*)())dlsym(library, #name))(__VA_ARGS__); \
                   printf(#name " %d %d %d\n", result, out[0], {second}); }}
               #define PARTS(name) CALL(name, 0, out) CALL(name, 1, out) CALL(name, 2, out)
               int main(int count, char **path) {{ void *library = dlopen(path[1], RTLD_LAZY); assert(library); {calls} }}"#,
            // nvCOMP's struct also holds the version of the runtime that it was built with.
            second = if name == "nvcomp" { "0" } else { "out[1]" },
        );
        let (program, fakes) = (Program::new(&source, |gcc| gcc), Fakes::build(release, name));
        let real = if spec.is_fetched_by_default() { toolkit(release) } else { wheels::whole(name, release) };
        let [ours, theirs] = [fakes.path(), &real.join("lib")].map(|folder| {
            let (file, mut main) =
                (folder.join(spec.soname(release)), Command::new(program.folder().join("main")));
            let table =
                run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(&file)).expect(0).stdout;
            let is_versioned = table.contains(&format!("@@{}", spec.soname(release)));
            (run(main.arg(&file).env("LD_LIBRARY_PATH", folder)).expect(0).stdout, is_versioned)
        });
        if ours != theirs {
            faults += &format!("{name} {release}: {ours:?}, not {theirs:?}\n");
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
