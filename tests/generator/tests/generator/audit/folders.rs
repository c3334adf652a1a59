//! A folder may hold wheels, several environments, or a whole container image.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;
use test_support::{toolkit, write};

use super::{
    CALLS_STATISTICS, CUFILE, LINUX, SITE, STATISTICS, built_on, copy_cufile, downloaded, gcc, register,
    report, wheel,
};

/// Installs a package that was built for 13.3, and that calls a function whose struct grew in 13.4.
fn install_mine(site: &Path) {
    built_on("13.3", "libcufile.so.0", &site.join("mine/module.so"), CALLS_STATISTICS);
    write(site.join("mine/api.pxd"), "CUDA_VERSION = 13030");
    register(site, "mine", "1.0", &[], &["mine/module.so", "mine/api.pxd"]);
}

#[test]
fn wheels_are_audited_as_the_environment_that_they_would_make() {
    let folder = TempDir::new().unwrap();
    let (site, dist) = (folder.path().join("site"), folder.path().join("dist"));
    install_mine(&site);
    let module = fs::read(site.join("mine/module.so")).unwrap();
    let files =
        [("mine-1.0.data/platlib/mine/module.so", &module[..]), ("mine/api.pxd", b"CUDA_VERSION = 13030")];
    wheel(&dist, "mine", "cp312-cp312-win_amd64", &[], &[]);
    report(&dist, &[]).finds("not_known", &[]).notes("not a Linux wheel");
    wheel(&dist, "mine", LINUX, &["nvidia-cufile"], &files);
    report(&dist, &[]).is("hit", &STATISTICS[..1], &["nvidia-cufile<1.19"]);

    let add = |requirement: &str| {
        let (published, link) =
            (downloaded(requirement), dist.join(downloaded(requirement).file_name().unwrap()));
        symlink(published, &link).map(|()| link).unwrap()
    };
    let old = add("nvidia-cufile==1.18.1.6");
    assert_eq!(report(&dist, &[]).verdicts(), [("dist", "no_known_break")]);
    fs::remove_file(old).unwrap();
    add("nvidia-cufile==1.19.1.55");
    let found = report(&dist, &[]).is("hit", &STATISTICS[..1], &["nvidia-cufile<1.19"]);
    assert_eq!(found.usage("cufile")["against_from"], "installed");

    wheel(&dist, "rival", LINUX, &[], &[("mine/module.so", &[&module[..], b"\0"].concat())]);
    write(dist.join("broken-1.0-py3-none-any.whl"), "PK");
    let found = report(&dist, &[]).says("`mine 1.0` and `rival 1.0` each install `mine/module.so`");
    found.notes("`broken-1.0-py3-none-any.whl` is left out");
}

#[test]
fn each_environment_gets_its_own_verdict() {
    // A venv has a `pyvenv.cfg`, and `pip install --target` leaves only the packages.
    for (marker, site) in [("pyvenv.cfg", SITE), ("README", "")] {
        let folder = TempDir::new().unwrap();
        for (name, release, version) in [("broken", "13.4", "1.19.1.55"), ("healthy", "13.3", "1.18.1.6")] {
            let environment = folder.path().join(name);
            write(environment.join(marker), "home = /usr/bin\n");
            install_mine(&environment.join(site));
            copy_cufile(release, &environment.join(site).join(CUFILE));
            register(&environment.join(site), "nvidia-cufile", version, &[], &[CUFILE]);
        }
        let found = report(folder.path(), &[]);
        assert_eq!(found.verdicts(), [("broken", "hit"), ("healthy", "no_known_break")]);
        assert!(found.findings().iter().all(|finding| finding["target"] == found.target()["target"]));
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn runpath_decides_between_two_copies() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    copy_cufile("13.3", &path("old/libcufile.so.0"));
    copy_cufile("13.4", &path("new/libcufile.so.0"));
    for (copy, verdict) in [("old", "no_known_break"), ("new", "hit")] {
        let (include, linked) = (toolkit("13.3").join("include"), path("old/libcufile.so.0"));
        let flags = format!("-Wl,-rpath,/absent:${{ORIGIN}}/../{copy}");
        let arguments = ["-I".as_ref(), include.as_os_str(), linked.as_ref(), flags.as_ref()];
        let library = gcc(&path("bin/libmine.so"), CALLS_STATISTICS, &arguments);
        for target in [folder.path(), &library] {
            let found = report(target, &["--built-for", "13.3"]);
            assert_eq!(found.findings().is_empty(), verdict != "hit", "{:#}", found.0);
        }
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn an_image_is_its_own_system() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join("image").join(name);
    install_mine(&path("opt/venv").join(SITE));
    write(path("opt/venv/pyvenv.cfg"), "home = /usr/bin\n");
    write(path("etc/ld.so.conf"), "include /etc/ld.so.conf.d/*.conf\n");
    write(path("etc/ld.so.conf.d/cuda.conf"), "# The toolkit\n/usr/local/cuda/lib64\n");
    copy_cufile("13.2", &path("usr/local/cuda-13.2/lib64/libcufile.so.1.17.0"));
    copy_cufile("13.4", &path("usr/local/cuda-13.4/lib64/libcufile.so.1.19.1"));
    for (release, file) in [("13.2", "libcufile.so.1.17.0"), ("13.4", "libcufile.so.1.19.1")] {
        symlink(file, path(&format!("usr/local/cuda-{release}/lib64/libcufile.so.0"))).unwrap();
    }
    symlink("/etc/alternatives/cuda", path("usr/local/cuda")).unwrap();
    fs::create_dir(path("etc/alternatives")).unwrap();
    let with_toolkit = |target: &Path| {
        _ = fs::remove_file(path("etc/alternatives/cuda"));
        symlink(target, path("etc/alternatives/cuda")).unwrap();
        let found = report(path(""), &[]);
        // A folder that holds the image gives the same.
        assert_eq!(report(folder.path(), &[]).verdicts()[1], found.verdicts()[1]);
        found
    };
    assert_eq!(with_toolkit("/usr/local/cuda-13.2".as_ref()).verdicts()[1], ("venv", "no_known_break"));
    assert_eq!(with_toolkit("/usr/local/cuda-13.4".as_ref()).verdicts()[1], ("venv", "hit"));

    // This path exists on the host, but not in the image. The image's own copies are then off the search path.
    copy_cufile("13.3", &folder.path().join(".host/lib64/libcufile.so.0"));
    let on_host = folder.path().join(".host");
    fs::remove_file(path("etc/alternatives/cuda")).unwrap();
    symlink(on_host, path("etc/alternatives/cuda")).unwrap();
    assert_eq!(report(path(""), &[]).verdicts()[1], ("venv", "not_known"));
    for release in ["13.2", "13.4"] {
        fs::remove_dir_all(path(&format!("usr/local/cuda-{release}"))).unwrap();
    }
    report(path(""), &[]).finds("hit", &["file-missing"]);
}
