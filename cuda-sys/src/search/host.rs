//! The machine as the search sees it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

static SITES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Has cuFFT, NVRTC and the runtime looked for first among the pip wheels in these folders.
///
/// It is for code that runs inside Python, whose `sys.path` no environment variable need tell. Libraries that are loaded
/// already stay.
pub fn search_site_packages(folders: impl IntoIterator<Item = PathBuf>) {
    *SITES.lock().unwrap_or_else(PoisonError::into_inner) = folders.into_iter().collect();
}

/// The operating system, environment and file tree to search; tests make up their own.
pub(crate) struct Host {
    pub(super) windows: bool,
    /// The folder above `usr` and `opt`.
    pub(super) root: PathBuf,
    pub(super) variables: HashMap<OsString, OsString>,
    /// The folders of packages of the Python that this process is.
    pub(super) sites: Vec<PathBuf>,
}

impl Host {
    pub(crate) fn current() -> Self {
        let windows = cfg!(windows);
        // Windows ignores case in variables' names, and spells `PATH` as `Path`.
        let normalise = |name: OsString| if windows { name.to_ascii_uppercase() } else { name };
        let variables = env::vars_os().map(|(name, value)| (normalise(name), value)).collect();
        let sites = SITES.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Self { windows, root: "/".into(), variables, sites }
    }

    /// The value of a variable, unless it is unset or empty.
    pub(super) fn variable(&self, name: &str) -> Option<PathBuf> {
        self.variables.get(&OsString::from(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }
}

/// The existing paths under `base` that match `pattern`, highest version first.
///
/// A part of the pattern that ends in `*` matches every name that starts with the rest of that part.
pub(super) fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![base.to_owned()];
    for part in pattern.split('/') {
        paths = match part.strip_suffix('*') {
            Some(prefix) => paths.iter().flat_map(|folder| children(folder, prefix)).collect(),
            None => paths.iter().map(|folder| folder.join(part)).filter(|path| path.exists()).collect(),
        };
    }
    paths
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut names: Vec<String> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(prefix))
        .collect();
    names.sort_by_cached_key(|name| {
        let numbers = name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        (std::cmp::Reverse(numbers.collect::<Vec<u32>>()), name.clone())
    });
    names.iter().map(|name| folder.join(name)).collect()
}
