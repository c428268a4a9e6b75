use std::fs;

use tempfile::TempDir;

use super::*;

/// A made-up machine, whose loader finds nothing.
struct Machine {
    root: TempDir,
    host: Host,
}

impl Machine {
    fn new(windows: bool, variables: &[(&str, &str)], files: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| root.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let variables = variables.iter().map(|(name, path)| (name.into(), root.path().join(path).into()));
        let host =
            Host { windows, root: root.path().to_owned(), variables: variables.collect(), sites: Vec::new() };
        Self { host, root }
    }

    /// The file that is chosen with a driver for CUDA `major`, relative to the root.
    fn find(&self, library: Library, major: u32) -> Result<PathBuf, String> {
        let open = |file: &Path| match file.strip_prefix(&self.root) {
            Ok(relative) if relative.starts_with("stubs") => Err("it is a stub".to_owned()),
            Ok(relative) if file.is_file() => Ok(relative.to_owned()),
            _ => Err(format!("{}: No such file", file.display())),
        };
        find(library, &self.host, Some(Version::new(major, 4)), open).map_err(|error| error.to_string())
    }
}

#[test]
fn finds_each_kind_of_installation() {
    use Library::{Cufft, Driver, Nvrtc, Runtime};
    for (library, variable, file) in [
        (Driver, ("HOME", "h"), "usr/lib/wsl/lib/libcuda.so.1"),
        (Cufft, ("VIRTUAL_ENV", "v"), "v/lib/python3.12/site-packages/nvidia/cu13/lib/libcufft.so.12"),
        (Cufft, ("VIRTUAL_ENV", "v"), "v/lib/python3.9/site-packages/nvidia/cufft/lib/libcufft.so.11"),
        (Nvrtc, ("PATH", "p/bin"), "p/lib/python3.11/dist-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
        (Nvrtc, ("HOME", "h"), "h/.local/lib/python3.11/site-packages/nvidia/cu13/lib/libnvrtc.so.13"),
        (
            Runtime,
            ("PATH", "p/bin"),
            "p/lib/python3.11/site-packages/nvidia/cuda_runtime/lib/libcudart.so.12",
        ),
        (Cufft, ("CONDA_PREFIX", "c"), "c/lib/libcufft.so.12"),
        (Cufft, ("CUDA_PATH", "t"), "t/lib64/libcufft.so.12"),
        (Cufft, ("CUDA_HOME", "t"), "t/targets/x86_64-linux/lib/libcufft.so.12"),
        (Nvrtc, ("HOME", "h"), "usr/local/cuda-12.4/lib64/libnvrtc.so.12"),
        (Cufft, ("CUDA_PATH", "t"), "t/bin/x64/cufft64_12.dll"),
        (Nvrtc, ("CONDA_PREFIX", "c"), "c/Library/bin/nvrtc64_120_0.dll"),
        (Cufft, ("VIRTUAL_ENV", "v"), "v/Lib/site-packages/nvidia/cufft/bin/cufft64_11.dll"),
        (Nvrtc, ("PATH", "p/Scripts"), "p/Lib/site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll"),
        (Cufft, ("PROGRAMFILES", "f"), "f/NVIDIA GPU Computing Toolkit/CUDA/v12.6/bin/cufft64_11.dll"),
    ] {
        assert_eq!(
            Machine::new(file.ends_with(".dll"), &[variable], &[file]).find(library, 13),
            Ok(file.into())
        );
    }
}

#[test]
fn prefers_the_active_environment_and_then_the_newest_toolkit() {
    let files = [
        "c/lib/libcufft.so.11",
        "usr/local/cuda-12.10/lib/libcufft.so.11",
        "usr/local/cuda-12.9/lib/libcufft.so.11",
    ];
    assert_eq!(
        Machine::new(false, &[("CONDA_PREFIX", "c")], &files).find(Library::Cufft, 13),
        Ok(files[0].into())
    );
    assert_eq!(Machine::new(false, &[], &files).find(Library::Cufft, 13), Ok(files[1].into()));
}

#[test]
fn prefers_the_wheels_of_the_python_that_it_runs_in() {
    let files = ["c/lib/libcufft.so.12", "kernel/packages/nvidia/cufft/lib/libcufft.so.11"];
    let mut machine = Machine::new(false, &[("CONDA_PREFIX", "c")], &files);
    machine.host.sites = ["absent", "kernel/packages"].map(|site| machine.root.path().join(site)).into();
    assert_eq!(machine.find(Library::Cufft, 13), Ok(files[1].into()));
}

#[test]
fn passes_over_a_library_too_new_for_the_driver() {
    let files = ["t/lib64/libcufft.so.12", "opt/cuda/lib64/libcufft.so.11"];
    let machine = Machine::new(false, &[("CUDA_PATH", "t")], &files);
    assert_eq!(machine.find(Library::Cufft, 13), Ok(files[0].into()));
    assert_eq!(machine.find(Library::Cufft, 12), Ok(files[1].into()));

    let error = Machine::new(false, &[("CUDA_PATH", "t")], &files[..1]).find(Library::Cufft, 12).unwrap_err();
    assert!(error.contains("libcufft.so.12: it needs CUDA 13 and the driver has 12.4"), "{error}");
    assert!(error.contains("pip install nvidia-cufft-cu12") || cfg!(target_os = "macos"), "{error}");
}

#[test]
fn an_override_is_the_only_place_tried() {
    let files = ["mine/libcuda.so.1", "usr/lib64/libcuda.so.1", "stubs/libcuda.so.1"];
    let find = |path| Machine::new(false, &[("CUDA_DRIVER_LIBRARY", path)], &files).find(Library::Driver, 13);
    assert_eq!(find("mine"), Ok(files[0].into()));
    assert_eq!(find(files[0]), Ok(files[0].into()));
    assert!(find("absent").unwrap_err().contains("CUDA_DRIVER_LIBRARY is"));
    assert!(find("stubs").unwrap_err().ends_with("but it is a stub; correct or unset it"));
}

#[test]
#[cfg(not(target_os = "macos"))]
fn the_error_gives_places_and_remedy_on_one_line() {
    assert_eq!(
        Machine::new(false, &[], &[]).find(Library::Driver, 13).unwrap_err(),
        "cannot load the CUDA driver: found no usable libcuda.so.1 in the loader's path; install an NVIDIA \
         driver for CUDA 12 or later, or set CUDA_DRIVER_LIBRARY to its path"
    );
    let machine = Machine::new(false, &[("CUDA_PATH", "t")], &["t/lib64/other"]);
    let folder = machine.root.path().join("t").join("lib64");
    assert!(machine.find(Library::Nvrtc, 13).unwrap_err().contains(folder.to_str().unwrap()));
}

#[test]
fn finds_the_builtins_beside_nvrtc() {
    let files = ["l/libnvrtc.so.13", "l/libnvrtc-builtins.so.13.0", "l/libnvrtc-builtins.alt.so.13.0"];
    let machine = Machine::new(false, &[], &files);
    let path = |index: usize| machine.root.path().join(files[index]);
    assert_eq!(nvrtc_builtins(&path(0)), [path(1)]);
    assert!(nvrtc_builtins(Path::new("libnvrtc.so.13")).is_empty());
}

#[test]
fn finds_what_cufft_opens_on_windows_in_its_own_version() {
    let files = [
        "nvidia/cufft/bin/cufft64_11.dll",
        "nvidia/cuda_nvrtc/bin/nvrtc-builtins64_129.dll",
        "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll",
        "nvidia/nvjitlink/bin/nvJitLink_120_0.dll",
        "t/bin/x64/cufft64_12.dll",
        "t/bin/x64/nvJitLink_130_0.dll",
        "t/bin/x64/nvrtc64_120_0.dll",
    ];
    let machine = Machine::new(true, &[], &files);
    let path = |index: usize| machine.root.path().join(files[index]);
    assert_eq!(cufft_companions(&path(0)), [1, 2, 3].map(path));
    assert_eq!(cufft_companions(&path(4)), [path(5)]);
}
