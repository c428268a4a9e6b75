//! The places where users keep NVIDIA's libraries.

use std::path::{Path, PathBuf};

use super::host::{Host, expand};
use crate::Library;

/// Somewhere to look for a library.
#[derive(Debug, PartialEq)]
pub(super) enum Place {
    /// Wherever the system's loader finds a bare name.
    Loader,
    Folder(PathBuf),
}

/// The existing places that may hold `library`, best first: what the user activated comes before what
/// is merely installed.
pub(super) fn places(library: Library, host: &Host) -> Vec<Place> {
    let (before, after) = match library {
        Library::Driver => (Vec::new(), driver_folders(host)),
        Library::Cufft => (activated(host, "cufft"), installed(host, "cufft")),
        Library::Nvrtc => (activated(host, "cuda_nvrtc"), installed(host, "cuda_nvrtc")),
        Library::Runtime => (activated(host, "cuda_runtime"), installed(host, "cuda_runtime")),
    };
    let folders = |folders: Vec<PathBuf>| folders.into_iter().map(Place::Folder);
    let mut places = Vec::new();
    for place in folders(before).chain([Place::Loader]).chain(folders(after)) {
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

fn driver_folders(host: &Host) -> Vec<PathBuf> {
    let multiarch = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let patterns = ["usr/lib/wsl/lib", "usr/local/nvidia/lib64", &multiarch, "usr/lib64"];
    if host.windows { Vec::new() } else { expand_all(&host.root, &patterns) }
}

fn activated(host: &Host, package: &str) -> Vec<PathBuf> {
    let mut folders = in_sites(host, &host.sites, package);
    if let Some(prefix) = host.variable("VIRTUAL_ENV") {
        folders.extend(wheels(host, &prefix, package));
    }
    if let Some(prefix) = host.variable("CONDA_PREFIX") {
        folders.extend(toolkit(host, &if host.windows { prefix.join("Library") } else { prefix.clone() }));
        folders.extend(wheels(host, &prefix, package));
    }
    for prefix in ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(|name| host.variable(name)) {
        folders.extend(toolkit(host, &prefix));
    }
    folders
}

fn installed(host: &Host, package: &str) -> Vec<PathBuf> {
    let under =
        |variable, pattern| host.variable(variable).map(|base| expand(&base, pattern)).unwrap_or_default();
    let (toolkits, user_pythons) = if host.windows {
        (under("PROGRAMFILES", "NVIDIA GPU Computing Toolkit/CUDA/v*"), under("APPDATA", "Python/Python3*"))
    } else {
        (expand_all(&host.root, &["usr/local/cuda", "usr/local/cuda-*", "opt/cuda"]), under("HOME", ".local"))
    };

    // Python lies in `PREFIX/bin` or `PREFIX\Scripts`, or on Windows in `PREFIX` itself.
    let path = host.variable("PATH").unwrap_or_default();
    let pythons = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|mut folder| {
        if folder.ends_with("bin") || folder.ends_with("Scripts") {
            folder.pop();
        }
        folder
    });

    let in_toolkits = toolkits.iter().flat_map(|prefix| toolkit(host, prefix));
    in_toolkits.chain(pythons.chain(user_pythons).flat_map(|prefix| wheels(host, &prefix, package))).collect()
}

/// The library folders of a toolkit or conda environment.
fn toolkit(host: &Host, prefix: &Path) -> Vec<PathBuf> {
    expand_all(prefix, if host.windows { &["bin/x64", "bin"] } else { &["lib64", "lib", "targets/*/lib"] })
}

/// The library folders of a Python's wheels.
fn wheels(host: &Host, prefix: &Path, package: &str) -> Vec<PathBuf> {
    let sites = if host.windows {
        ["Lib/site-packages", "site-packages"]
    } else {
        ["lib/python3*/site-packages", "lib/python3*/dist-packages"]
    };
    in_sites(host, &expand_all(prefix, &sites), package)
}

/// CUDA 13's wheels share one folder, and CUDA 12's have one to a package.
fn in_sites(host: &Host, sites: &[PathBuf], package: &str) -> Vec<PathBuf> {
    let (shared, own) =
        if host.windows { ("nvidia/cu13/bin/x86_64", "bin") } else { ("nvidia/cu13/lib", "lib") };
    let own = format!("nvidia/{package}/{own}");
    sites.iter().flat_map(|site| expand_all(site, &[shared, &own])).collect()
}

fn expand_all(base: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    patterns.iter().flat_map(|pattern| expand(base, pattern)).collect()
}
