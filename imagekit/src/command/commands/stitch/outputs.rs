//! The files that `imagekit stitch` writes for each scene.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Args;

/// The most bytes that a scene adds to a name.
const LONGEST: usize = 100;

pub struct Outputs {
    pub mosaic: Option<PathBuf>,
    pub positions: Option<PathBuf>,
    pub report: Option<PathBuf>,
}

impl Outputs {
    /// A scan that is one of several scenes adds its name to those that were asked for.
    pub fn of_each<'a>(args: &Args, scenes: impl Iterator<Item = Option<&'a str>>) -> Vec<Self> {
        let mut taken = HashSet::new();
        let outputs = |scene: Option<&str>| {
            let suffix = scene.map(|scene| {
                let plain = plain(scene);
                let mut names = (1..).map(|n| if n == 1 { plain.clone() } else { format!("{plain}-{n}") });
                // Many disks ignore case.
                names.find(|name| taken.insert(name.to_lowercase())).expect("names without end")
            });
            let name = |path: &Option<PathBuf>| {
                path.as_ref().map(|path| {
                    suffix.as_ref().map_or_else(|| path.clone(), |suffix| with_suffix(path, suffix))
                })
            };
            Self { mosaic: name(&args.output), positions: name(&args.positions), report: name(&args.report) }
        };
        scenes.map(outputs).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.mosaic, &self.positions, &self.report].into_iter().flatten()
    }
}

/// A scene's name comes from a file, so only its letters and digits are kept, with a hyphen for whatever lies between.
fn plain(scene: &str) -> String {
    let words = scene.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    let name: String = name.char_indices().take_while(|&(at, _)| at < LONGEST).map(|(_, c)| c).collect();
    if name.is_empty() { "scene".into() } else { name }
}

/// `mosaic_B2.ome.tif` for `mosaic.ome.tif`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    let ome = stem.extension().filter(|inner| inner.eq_ignore_ascii_case("ome"));
    let mut name = ome.and(stem.file_stem()).unwrap_or(stem.as_os_str()).to_owned();
    name.push(format!("_{suffix}"));
    for extension in ome.into_iter().chain(path.extension()) {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
