//! Making a task's sources from their recipes.

use std::collections::HashMap;
use std::sync::Arc;

use imagekit_core::executor::Bytes;
use serde::de::DeserializeOwned;

use crate::camera::{Fixed, Specimen};
use crate::drift::Binned;
use crate::register::Intensity;
use crate::stitch::Layer;
use crate::tasks::{Order, Recipe, Shared, decode};
use crate::{
    Buffer, Converted, Deformer, Engine, Error, Mask, Metadata, Region, Resampled, Result, SampleType, Shape,
    SlicesAsTime, Source,
};

type Built<'a> = Box<dyn Source + 'a>;

pub(super) struct Builder<'a> {
    engine: &'a Engine,
    inputs: &'a [&'a dyn Source],
    values: &'a [Vec<u8>],
    masks: HashMap<usize, Arc<Mask>>,
    patterns: HashMap<usize, Arc<Fixed>>,
    #[cfg(feature = "io")]
    reader: Arc<crate::stitch::Reader>,
}

impl<'a> Builder<'a> {
    #[cfg_attr(not(feature = "io"), expect(unused_variables, reason = "only files are in the order"))]
    pub fn new(engine: &'a Engine, shared: &'a Shared, order: &Order, inputs: &'a [&'a dyn Source]) -> Self {
        Self {
            engine,
            inputs,
            values: &shared.values,
            masks: HashMap::new(),
            patterns: HashMap::new(),
            #[cfg(feature = "io")]
            reader: Arc::new(crate::stitch::Reader::of_stored(&order.images)),
        }
    }

    pub fn build(&mut self, recipe: Recipe) -> Result<Built<'a>> {
        Ok(match recipe {
            Recipe::Input(number) => {
                Error::check_below("input", number, self.inputs.len())?;
                Box::new(self.inputs[number])
            }
            #[cfg(feature = "io")]
            Recipe::Files { shape, sample_type, images, join } => Box::new(crate::stitch::FileTile {
                reader: Arc::clone(&self.reader),
                shape,
                sample_type,
                images,
                join,
            }),
            #[cfg(feature = "io")]
            Recipe::Zeros(shape, sample_type) => Box::new(Buffer::zeros(shape, sample_type)?),
            #[cfg(feature = "io")]
            Recipe::Crop(source, region) => Box::new(crate::Crop(self.build(*source)?, region)),
            Recipe::Parts(shape, sample_type, parts) => {
                let parts = parts.into_iter().map(|(region, part)| Ok((region, self.build(part)?)));
                Box::new(Parts { shape, sample_type, parts: parts.collect::<Result<_>>()? })
            }
            Recipe::SlicesAsTime(source) => Box::new(SlicesAsTime(self.build(*source)?)),
            Recipe::Intensity(source) => Box::new(Wrapped(self.build(*source)?, Wrapper::Intensity)),
            Recipe::Specimen { source, mask, fixed } => {
                let mask = decoded(self.values, &mut self.masks, mask)?;
                let fixed = decoded(self.values, &mut self.patterns, fixed)?;
                Box::new(Wrapped(self.build(*source)?, Wrapper::Specimen(mask, fixed)))
            }
            Recipe::Binned(source, bin) => Box::new(Wrapped(self.build(*source)?, Wrapper::Binned(bin))),
            Recipe::Resampled(source, deformations) => {
                let (source, deformers) =
                    (self.build(*source)?, deformations.into_iter().map(Deformer).collect());
                let metadata = Metadata::new(source.shape(), source.sample_type());
                Box::new(Resampled::new(self.engine, source, deformers, metadata)?)
            }
            Recipe::Fused { layer, tiles, c, t, voxels, sample_type } => {
                let (placed, tiles): (Vec<_>, Vec<_>) = tiles.into_iter().unzip();
                let tiles = tiles.into_iter().map(|tile| self.build(tile)).collect::<Result<Vec<_>>>()?;
                let layer = decode::<Layer<'_>>(&self.values[layer])?
                    .of(tiles.iter().map(|tile| &**tile).collect(), placed);
                let shape = Shape { t: t.len(), ..Shape::of(voxels.size) };
                let (mut fused, mut memory) = (Buffer::zeros(shape, layer.sample_type)?, Bytes::default());
                let frames = fused.bytes.chunks_mut(voxels.voxels() * layer.sample_type.bytes());
                t.zip(frames).try_for_each(|(t, out)| layer.fuse(t, c, voxels, &mut memory, out))?;
                if sample_type == fused.sample_type {
                    Box::new(fused)
                } else {
                    Box::new(Converted::new(fused, sample_type))
                }
            }
        })
    }
}

/// One of the batch's values, which is decoded once for all that name it.
fn decoded<T: DeserializeOwned>(
    values: &[Vec<u8>],
    known: &mut HashMap<usize, Arc<T>>,
    number: Option<usize>,
) -> Result<Option<Arc<T>>> {
    if let Some(number) = number.filter(|number| !known.contains_key(number)) {
        known.insert(number, Arc::new(decode(&values[number])?));
    }
    Ok(number.map(|number| Arc::clone(&known[&number])))
}

/// An image of which a task has some regions. Each read lies within one.
struct Parts<'a> {
    shape: Shape,
    sample_type: SampleType,
    parts: Vec<(Region, Built<'a>)>,
}

impl Parts<'_> {
    fn locate(&self, region: &Region) -> Option<(&dyn Source, Region)> {
        self.parts.iter().find_map(|(held, part)| {
            let ends = |axis| [held.along(axis), region.along(axis)];
            (0..5).map(ends).all(|[held, own]| held.start <= own.start && own.end <= held.end).then(|| {
                let within =
                    |[held, own]: [std::ops::Range<usize>; 2]| own.start - held.start..own.end - held.start;
                (&**part, Region::from_fn(|axis| within(ends(axis))))
            })
        })
    }
}

impl Source for Parts<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let lacking = || std::io::Error::other(format!("a task was not given {region:?}"));
        let (part, region) = self.locate(region).ok_or_else(lacking)?;
        part.read(&region, out)
    }

    fn chunk_shape(&self) -> Shape {
        self.parts.first().map_or(Shape::ONE, |(_, part)| part.chunk_shape())
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        self.locate(region).and_then(|(part, region)| part.packed(&region))
    }
}

/// The wrappers that only borrow their source.
enum Wrapper {
    Intensity,
    Specimen(Option<Arc<Mask>>, Option<Arc<Fixed>>),
    Binned(usize),
}

/// One of those, with its source.
struct Wrapped<'a>(Built<'a>, Wrapper);

impl Wrapped<'_> {
    fn with<R>(&self, work: impl FnOnce(&dyn Source) -> R) -> R {
        let source = &*self.0;
        match &self.1 {
            Wrapper::Intensity => work(&Intensity(source)),
            Wrapper::Specimen(mask, fixed) => {
                work(&Specimen { source, mask: mask.as_deref(), fixed: fixed.as_deref() })
            }
            &Wrapper::Binned(bin) => work(&Binned { movie: source, bin }),
        }
    }
}

impl Source for Wrapped<'_> {
    fn shape(&self) -> Shape {
        self.with(|source| source.shape())
    }

    fn sample_type(&self) -> SampleType {
        self.with(|source| source.sample_type())
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.with(|source| source.read(region, out))
    }

    fn chunk_shape(&self) -> Shape {
        self.with(|source| source.chunk_shape())
    }
}
