//! The images of a store: a lone one, the fields of a well or of a plate's wells, or bioformats2raw's series.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::multiscale::{Multiscale, check_version, text};
use super::node::{Node, below, contents, is_zarr, items, shown};
use crate::limits::{MAX_METADATA_BYTES, MAX_PLANES};
use crate::series::SeriesFile;
use crate::tiff::OmeXml;
use crate::{ChannelInfo, Error, ErrorKind, ImageFile, Metadata, Place, Result, Warning};

/// Where bioformats2raw lists the series, and describes them in OME-XML.
pub const OME_GROUP: &str = "OME";
pub const OME_XML: &str = "METADATA.ome.xml";

pub(crate) struct Collection {
    path: PathBuf,
    /// The group at `path`, or the image that it is a level of.
    root: Node,
    members: Vec<Member>,
    xml: Option<OmeXml>,
    warnings: Vec<Warning>,
}

#[derive(Default)]
struct Member {
    /// The group, unless it is the root.
    folder: Option<PathBuf>,
    /// Which of the group's `multiscales`, and which of its levels.
    index: usize,
    level: usize,
    scene: Option<String>,
    /// Its number in bioformats2raw's OME-XML.
    described: Option<usize>,
}

impl Collection {
    pub fn parse(path: &Path) -> Result<Self> {
        let mut collection = Self {
            path: path.to_owned(),
            root: Node::open(path)?,
            members: Vec::new(),
            xml: None,
            warnings: Vec::new(),
        };
        let ome = collection.root.ome();
        // Outside this key, a version may be that of anything.
        check_version(path, &collection.root.attributes["ome"]["version"])?;
        if collection.root.array.is_some() {
            collection.find_level()?;
        } else if let count @ 1.. = items(&ome["multiscales"]).len() {
            collection.members =
                (0..count.min(MAX_PLANES)).map(|index| Member { index, ..Member::default() }).collect();
        } else if ome["well"].is_object() {
            collection.members = fields(&collection.root, None)?;
        } else if ome["plate"].is_object() || ome.get("bioformats2raw.layout").is_some() {
            collection.find_wells()?;
            collection.find_series()?;
        }
        if collection.members.is_empty() {
            let message = "this Zarr group has no OME-Zarr image, well or plate; give the folder of one";
            return Err(Error::new(path, ErrorKind::NotAnImage, message));
        }
        Ok(collection)
    }

    /// The folder of its group, if it holds one image and no more.
    pub fn lone_image(&self) -> Option<&Path> {
        match &self.members[..] {
            [only] if self.root.folder == self.path => Some(only.folder.as_deref().unwrap_or(&self.path)),
            _ => None,
        }
    }

    /// An array is read as the level that the group above makes it.
    fn find_level(&mut self) -> Result<()> {
        let folder = self.path.canonicalize().map_err(|error| Error::reading(&self.path, error))?;
        for above in folder.ancestors().skip(1).take_while(|above| is_zarr(above)) {
            let group = Node::open(above)?;
            let is_own =
                |dataset: &Value| dataset["path"].as_str().is_some_and(|path| above.join(path) == folder);
            let find = |(index, image): (usize, &Value)| {
                Some((index, items(&image["datasets"]).iter().position(is_own)?))
            };
            if let Some((index, level)) = items(&group.ome()["multiscales"]).iter().enumerate().find_map(find)
            {
                (self.root, self.members) = (group, vec![Member { index, level, ..Member::default() }]);
                return Ok(());
            }
        }
        let message = "a Zarr array outside an OME-Zarr image is not supported, since nothing names its axes; \
            save it with ome-zarr-py or as a TIFF";
        Err(Error::new(&self.path, ErrorKind::Unsupported, message))
    }

    fn find_wells(&mut self) -> Result<()> {
        let wells = items(&self.root.ome()["plate"]["wells"]);
        let mut missing = Vec::new();
        for (folder, well) in folders(&self.path, wells)? {
            let name = text(&well["path"]).unwrap_or_default().replace('/', "");
            if !is_zarr(&folder) {
                missing.push(name);
                continue;
            }
            self.members.extend(fields(&Node::open(&folder)?, Some(name))?);
            if self.members.len() > MAX_PLANES {
                return Err(Error::too_large(&self.path, "the number of images", MAX_PLANES));
            }
        }
        if let Some(first) = missing.first() {
            let count =
                format!("{} of its {} wells are missing, such as {first}", missing.len(), wells.len());
            if self.members.is_empty() {
                return Err(Error::truncated(&self.path, count));
            }
            self.warnings.push(count.into());
        }
        Ok(())
    }

    /// Finds bioformats2raw's series, which are the members unless those are a plate's, and their OME-XML.
    fn find_series(&mut self) -> Result<()> {
        let (group, is_plate) = (self.path.join(OME_GROUP), self.root.ome()["plate"].is_object());
        let listed = is_zarr(&group).then(|| Node::open(&group)).transpose()?;
        let series: Vec<_> = match listed.as_ref().map(|group| items(&group.ome()["series"])) {
            Some(list @ [_, ..]) => {
                folders(&self.path, list)?.into_iter().map(|(folder, _)| folder).collect()
            }
            _ => (0..MAX_PLANES)
                .map(|n| self.path.join(n.to_string()))
                .take_while(|folder| is_zarr(folder))
                .collect(),
        };
        if !is_plate {
            self.members = series
                .iter()
                .map(|folder| Member { folder: Some(folder.clone()), ..Member::default() })
                .collect();
        }
        let Some(xml) = contents(&group.join(OME_XML), MAX_METADATA_BYTES)? else { return Ok(()) };
        match OmeXml::parse(String::from_utf8_lossy(&xml).into_owned()) {
            Some(xml) if xml.count() == series.len() => {
                let numbers: HashMap<_, _> = series.into_iter().zip(0..).collect();
                for member in &mut self.members {
                    member.described = member.folder.as_ref().and_then(|folder| numbers.get(folder).copied());
                }
                self.xml = Some(xml);
            }
            _ if series.is_empty() => {}
            _ => self.warnings.push(
                format!("its {OME_XML} does not describe its {} images, and is not used", series.len())
                    .into(),
            ),
        }
        Ok(())
    }

    fn with_image<R>(&self, series: usize, work: impl FnOnce(Multiscale<'_>) -> Result<R>) -> Result<R> {
        let Member { folder, index, level, .. } = &self.members[series];
        let group = folder.as_deref().map(Node::open).transpose()?;
        work(Multiscale::new(group.as_ref().unwrap_or(&self.root), *index, *level)?)
    }
}

impl SeriesFile for Collection {
    fn count(&self) -> usize {
        self.members.len()
    }

    fn open(&self, series: usize) -> Result<ImageFile> {
        let mut image = self.with_image(series, |image| image.open(&self.path))?;
        if let Some((xml, number)) = self.xml.as_ref().zip(self.members[series].described) {
            let details = xml.details(number, image.shape());
            add_details(&mut image.metadata, details);
        }
        image.warnings.extend(self.warnings.iter().cloned());
        Ok(image)
    }

    fn place(&self, series: usize) -> Place {
        let Member { scene, described, .. } = &self.members[series];
        let own = || {
            let unknown = |error: Error| Place { position: Err(error.to_string()), ..Place::default() };
            self.with_image(series, |image| Ok(image.place())).unwrap_or_else(unknown)
        };
        Place {
            scene: scene.clone(),
            ..self
                .xml
                .as_ref()
                .zip(*described)
                .and_then(|(xml, number)| xml.place(number))
                .unwrap_or_else(own)
        }
    }
}

/// Adds what OME-XML says and NGFF does not. Its position prevails, since a translation may be only a level's offset.
fn add_details(metadata: &mut Metadata, details: Metadata) {
    let channel = |c: usize| {
        let (own, other) = (metadata.channel(c), details.channel(c));
        ChannelInfo { lut: own.lut.or(other.lut), range: own.range, ..other }
    };
    let channels: Vec<_> = (0..metadata.shape.c).map(channel).collect();
    metadata.set_channels(channels);
    if details.position.x.is_some() {
        (metadata.position, metadata.has_unitless_position) =
            (details.position, details.has_unitless_position);
    }
    metadata.has_rois |= details.has_rois;
    metadata.has_annotations |= details.has_annotations;
    metadata.name = metadata.name.take().or(details.name);
    (metadata.acquired, metadata.info, metadata.planes) = (details.acquired, details.info, details.planes);
}

/// The images of a well. Each acquisition is a scene of its own.
fn fields(well: &Node, name: Option<String>) -> Result<Vec<Member>> {
    let images = items(&well.ome()["well"]["images"]);
    let has_several = images.iter().any(|image| image["acquisition"] != images[0]["acquisition"]);
    let member = |(folder, image): (PathBuf, &Value)| {
        let acquisition = has_several.then(|| format!("acquisition {}", shown(&image["acquisition"])));
        let scene = name
            .iter()
            .cloned()
            .chain(acquisition)
            .reduce(|well, acquisition| format!("{well} {acquisition}"));
        Member { folder: Some(folder), scene, ..Member::default() }
    };
    Ok(folders(&well.folder, images)?.into_iter().map(member).collect())
}

/// The folders that a list names, each item by itself or by its `path`.
fn folders<'a>(group: &Path, list: &'a [Value]) -> Result<Vec<(PathBuf, &'a Value)>> {
    if list.len() > MAX_PLANES {
        return Err(Error::too_large(group, "the number of images", MAX_PLANES));
    }
    let mut seen = HashSet::new();
    let folder = |item: &'a Value| {
        let folder = below(group, item.get("path").unwrap_or(item).as_str().unwrap_or_default())?;
        match seen.insert(folder.clone()) {
            true => Ok((folder, item)),
            false => Err(Error::damaged(&folder, "it is listed twice")),
        }
    };
    list.iter().map(folder).collect()
}
