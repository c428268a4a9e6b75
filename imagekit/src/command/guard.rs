//! Keeps a command's outputs off its inputs and off each other, by whatever path or link they are named.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use crate::io::{Format, ImageFile, files_of, is_zarr};
use anyhow::bail;
use same_file::Handle;

use crate::command::console;
use crate::command::usage::WrongUsage;

/// Linux follows this many symbolic links in a row.
const MOST_LINKS: usize = 40;

/// What a command reads and writes. It is [checked](Self::check) before any output is created.
#[derive(Debug, Default)]
pub struct Guard<'a> {
    inputs: Vec<PathBuf>,
    outputs: Vec<&'a PathBuf>,
    in_place: Option<(&'a Path, &'a ImageFile)>,
}

impl<'a> Guard<'a> {
    /// Each input comes with all the files that belong to it: a folder's planes, what a pattern or a table names, or the members of an OME set.
    pub fn reads(mut self, inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.inputs.extend(inputs.into_iter().map(Into::into));
        self
    }

    /// Each output is a file, or a Zarr's folder.
    pub fn writes(mut self, outputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        self.outputs.extend(outputs);
        self
    }

    /// An input, and the output that is a new version of every plane of it, and so may take its place if nothing else
    /// is lost.
    pub fn rewrites(mut self, image: &'a ImageFile, output: Option<&'a PathBuf>) -> Self {
        self.in_place =
            output.filter(|output| is_same(output, image.path())).map(|output| (&**output, image));
        let input = self.in_place.is_none().then(|| image.path());
        self.reads(input).writes(output)
    }

    /// # Errors
    /// If an output is an input, lies in one or holds one; or two outputs are one file.
    pub fn check(self) -> anyhow::Result<()> {
        let (mut outputs, mut replaces) = (Outputs::default(), false);
        for &output in &self.outputs {
            let Some(identity) = Identity::of(output) else { continue };
            if outputs.find(&identity).is_some() {
                bail!(WrongUsage(format!(
                    "{}: two outputs are this file; give each a file of its own",
                    output.display()
                )));
            }
            replaces |= !matches!(identity, Identity::Planned(..));
            outputs.add(output, &identity);
        }
        for output in &self.outputs {
            if let Some(store) = stores_around(output).find_map(|folder| outputs.find(&folder)) {
                let (output, store) = (output.display(), store.display());
                bail!(WrongUsage(format!("{output}: this lies in the output {store}; put it beside that")));
            }
        }
        let rewritten = self.in_place.map(|(_, image)| image.path().to_owned());
        check_stores(&self.outputs, self.inputs.iter().cloned().chain(rewritten))?;
        if let Some((output, image)) = self.in_place
            && let Some(lost) = image.lost_in_place(output)?
        {
            bail!(
                "{}: this is the input, and writing over it would lose {lost}; choose another name",
                output.display()
            );
        }
        if !replaces {
            return Ok(());
        }
        let replaces_store = self.outputs.iter().any(|output| output.is_dir());
        for input in files_of(self.inputs) {
            if replaces_store
                && let Some(store) = stores_around(&input).find_map(|folder| outputs.find(&folder))
            {
                bail!("{}: this holds the input {}; choose another name", store.display(), input.display());
            }
            if let Some(output) = Identity::of(&input).and_then(|read| outputs.find(&read)) {
                let known_as =
                    if input == *output { String::new() } else { format!(", as {}", input.display()) };
                bail!("{}: this is part of the input{known_as}; choose another name", output.display());
            }
        }
        Ok(())
    }
}

/// Refuses an output, new or not, that lies in a Zarr store that is read.
fn check_stores(outputs: &[&PathBuf], inputs: impl Iterator<Item = PathBuf>) -> anyhow::Result<()> {
    let around =
        |&output: &&PathBuf| Vec::from_iter(stores_around(output).map(|folder| (output.clone(), folder)));
    let stores: Vec<_> = outputs.iter().flat_map(around).collect();
    if stores.is_empty() {
        return Ok(());
    }
    for input in files_of(inputs) {
        let read = Identity::of(&input);
        if let Some((output, _)) = stores.iter().find(|(_, store)| read.as_ref() == Some(store)) {
            bail!("{}: this lies in the input {}; put it beside that", output.display(), input.display());
        }
    }
    Ok(())
}

/// The Zarr groups and arrays that a path lies in, once links are followed.
fn stores_around(path: &Path) -> impl Iterator<Item = Identity> + use<> {
    let (path, around) =
        (destination(path), |folder: PathBuf| Vec::from_iter(folder.ancestors().filter_map(Identity::of)));
    let folder = match path.canonicalize() {
        Ok(path) => path.parent().map(Path::to_owned),
        Err(_) => path.parent().and_then(|folder| folder.canonicalize().ok()),
    };
    folder.into_iter().flat_map(around)
}

/// A link that leads nowhere yet will lead to the output of that name, once it is written.
fn destination(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    let path = Path::new(".").join(path);
    std::iter::successors(Some(path.clone()), follow).take(MOST_LINKS).last().unwrap_or(path)
}

/// Paths by the hash of their identity, since that holds its file open, and a plate has more outputs than may be.
#[derive(Default)]
struct Outputs<'a>(HashMap<u64, Vec<&'a PathBuf>>);

impl<'a> Outputs<'a> {
    fn add(&mut self, path: &'a PathBuf, identity: &Identity) {
        self.0.entry(self.0.hasher().hash_one(identity)).or_default().push(path);
    }

    fn find(&self, identity: &Identity) -> Option<&'a PathBuf> {
        let paths = self.0.get(&self.0.hasher().hash_one(identity))?;
        paths.iter().copied().find(|path| Identity::of(path).as_ref() == Some(identity))
    }
}

pub fn is_same(output: &Path, input: &Path) -> bool {
    Identity::of(output).is_some_and(|own| Some(own) == Identity::of(input))
}

/// The same for all the paths that lead to one file.
#[derive(PartialEq, Hash)]
enum Identity {
    File(Handle),
    /// The folder of a file to come, and its name in lower case, since many disks ignore case.
    Planned(Handle, OsString),
}

impl Identity {
    /// `None` for a folder other than Zarr's, a pipe or a device, and where the path leads nowhere: no output can be made there.
    fn of(path: &Path) -> Option<Self> {
        if let Ok(status) = path.metadata() {
            return (status.is_file() || is_zarr(path))
                .then(|| Handle::from_path(path).ok().map(Self::File))?;
        }
        let path = destination(path);
        let folder = path.parent().filter(|folder| folder.is_dir())?;
        Some(Self::Planned(Handle::from_path(folder).ok()?, path.file_name()?.to_ascii_lowercase()))
    }
}

/// Warns if `input` is a folder that `output` will be taken as a part of.
pub fn warn_if_inside(output: &Path, input: &Path) {
    let is_hidden = output.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_input = |folder| input.is_dir() && same_file::is_same_file(folder, input).unwrap_or(false);
    if !is_hidden
        && Format::from_name(output) != Some(Format::OmeZarr)
        && Path::new(".").join(output).parent().is_some_and(is_input)
    {
        console::warn(format_args!(
            "{}: it is written into the input folder, and will be read as a part of it; move it out before using \
             {} again",
            output.display(),
            input.display()
        ));
    }
}
