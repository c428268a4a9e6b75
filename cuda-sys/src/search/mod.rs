//! Finding a library's file, and explaining when there is none.

mod host;
mod places;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub(crate) use self::host::Host;
pub use self::host::search_site_packages;
use self::places::{Place, places};
use crate::{Library, LoadError, Version};

/// Returns the first candidate for `library` that `open` accepts.
///
/// `driver` is the driver's CUDA version, where there is a driver.
pub(crate) fn find<T>(
    library: Library,
    host: &Host,
    driver: Option<Version>,
    mut open: impl FnMut(&Path) -> Result<T, String>,
) -> Result<T, LoadError> {
    let variable = library.override_variable();
    let names = file_names(library, host.windows);
    if let Some(chosen) = host.variable(variable) {
        let in_folder = names.iter().map(|(name, _)| chosen.join(name)).find(|file| file.is_file());
        return open(in_folder.as_ref().unwrap_or(&chosen)).map_err(|cause| {
            let explanation = format!("{variable} is {}, but {cause}; correct or unset it", chosen.display());
            LoadError::new(library, explanation)
        });
    }

    let usable = |cuda_major: u32| driver.is_none_or(|driver| cuda_major <= driver.major().max(12));
    let mut tried = Vec::new();
    let mut refusals = Vec::new();
    for place in places(library, host) {
        for &(name, cuda_major) in names {
            let file = match &place {
                Place::Loader if usable(cuda_major) => PathBuf::from(name),
                Place::Folder(folder) if folder.join(name).is_file() => folder.join(name),
                _ => continue,
            };
            let outcome = match driver {
                Some(driver) if !usable(cuda_major) => {
                    Err(format!("it needs CUDA {cuda_major} and the driver has {driver}"))
                }
                _ => open(&file),
            };
            match outcome {
                Ok(opened) => return Ok(opened),
                Err(cause) if place == Place::Loader && is_absence(name, &cause) => {}
                Err(cause) => refusals.push(format!("; passed over {}: {cause}", file.display())),
            }
        }
        tried.push(match place {
            Place::Loader => "the loader's path".to_owned(),
            Place::Folder(folder) => folder.display().to_string(),
        });
    }

    let wanted: Vec<&str> = names.iter().filter(|(_, major)| usable(*major)).map(|(name, _)| *name).collect();
    let explanation = format!(
        "found no usable {} in {}{}; {}, or set {variable} to its path",
        wanted.join(" or "),
        tried.join(", "),
        refusals.concat(),
        remedy(library, usable(13)),
    );
    Err(LoadError::new(library, explanation))
}

/// The files of NVRTC's builtins that lie beside the NVRTC at `path`.
pub(crate) fn nvrtc_builtins(path: &Path) -> Vec<PathBuf> {
    let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) else {
        return Vec::new();
    };
    ["libnvrtc-builtins.so.*", "nvrtc-builtins64_*"]
        .iter()
        .flat_map(|name| host::expand(folder, name))
        .collect()
}

/// The DLLs that the cuFFT at `path` opens by bare name as it plans: those of its CUDA version that lie beside it, or
/// in the wheels next to its own.
pub(crate) fn cufft_companions(path: &Path) -> Vec<PathBuf> {
    let is_named = |name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    let Some((_, major)) = file_names(Library::Cufft, true).iter().find(|(name, _)| is_named(name)) else {
        return Vec::new();
    };
    let find = |wheel: &str, stem: &str| {
        let in_wheel = path.ancestors().nth(3).map(|wheels| wheels.join(wheel).join("bin"));
        let folders = path.parent().map(Path::to_owned).into_iter().chain(in_wheel);
        folders.map(|folder| folder.join(format!("{stem}_{major}0_0.dll"))).find(|file| file.is_file())
    };
    let nvrtc = find("cuda_nvrtc", "nvrtc64");
    let builtins = nvrtc.as_deref().map(nvrtc_builtins).unwrap_or_default();
    builtins.into_iter().chain(nvrtc).chain(find("nvjitlink", "nvJitLink")).collect()
}

/// The library's file names, newest first, each with the CUDA major version that it needs.
fn file_names(library: Library, windows: bool) -> &'static [(&'static str, u32)] {
    match (library, windows) {
        (Library::Driver, false) => &[("libcuda.so.1", 12)],
        (Library::Driver, true) => &[("nvcuda.dll", 12)],
        (Library::Cufft, false) => &[("libcufft.so.12", 13), ("libcufft.so.11", 12)],
        (Library::Cufft, true) => &[("cufft64_12.dll", 13), ("cufft64_11.dll", 12)],
        (Library::Nvrtc, false) => &[("libnvrtc.so.13", 13), ("libnvrtc.so.12", 12)],
        (Library::Nvrtc, true) => &[("nvrtc64_130_0.dll", 13), ("nvrtc64_120_0.dll", 12)],
        (Library::Runtime, false) => &[("libcudart.so.13", 13), ("libcudart.so.12", 12)],
        (Library::Runtime, true) => &[("cudart64_13.dll", 13), ("cudart64_12.dll", 12)],
    }
}

/// Whether the loader's complaint says only that it found no file called `name`.
fn is_absence(name: &str, cause: &str) -> bool {
    let [linux, macos, windows] =
        ["No such file", "(no such file)", "os error 126"].map(|text| cause.contains(text));
    (linux && cause.starts_with(name)) || macos || windows
}

fn remedy(library: Library, cuda_13: bool) -> &'static str {
    match (library, cuda_13) {
        _ if cfg!(target_os = "macos") => "macOS has no CUDA: use Linux or Windows for a GPU",
        (Library::Driver, _) => "install an NVIDIA driver for CUDA 12 or later",
        (Library::Cufft, true) => "run `pip install nvidia-cufft`",
        (Library::Cufft, false) => "run `pip install nvidia-cufft-cu12`",
        (Library::Nvrtc, true) => "run `pip install nvidia-cuda-nvrtc`",
        (Library::Nvrtc, false) => "run `pip install nvidia-cuda-nvrtc-cu12`",
        (Library::Runtime, true) => "run `pip install nvidia-cuda-runtime`",
        (Library::Runtime, false) => "run `pip install nvidia-cuda-runtime-cu12`",
    }
}
