//! How another process gets the pixels of a source.

use std::any::{Any, type_name};
use std::collections::HashMap;
use std::sync::Arc;

use imagekit_core::engine::Deformation;
use imagekit_cpu::blend::Placed;
use serde::{Deserialize, Serialize};

use super::encode;
use crate::{Cuboid, Region, Result, SampleType, Shape, Source};

/// A source, by what it is made of. Numbers name a task's inputs, or the values that its batch shares.
#[derive(Serialize, Deserialize)]
pub(crate) enum Recipe {
    Input(usize),
    /// A tile that is some of the task's [`StoredImage`]s, each with its shape.
    #[cfg(feature = "io")]
    Files {
        shape: Shape,
        sample_type: SampleType,
        images: Vec<(usize, Shape)>,
        join: Option<crate::io::parts::Join>,
    },
    #[cfg(feature = "io")]
    Zeros(Shape, SampleType),
    #[cfg(feature = "io")]
    Crop(Box<Self>, Region),
    /// An image of which only some regions can be read.
    Parts(Shape, SampleType, Vec<(Region, Self)>),
    SlicesAsTime(Box<Self>),
    Intensity(Box<Self>),
    Specimen {
        source: Box<Self>,
        mask: Option<usize>,
        fixed: Option<usize>,
    },
    Binned(Box<Self>, usize),
    Resampled(Box<Self>, Vec<Deformation>),
    /// A box of one channel of a layer, at some times and in this type.
    Fused {
        layer: usize,
        tiles: Vec<(Placed, Self)>,
        c: usize,
        t: std::ops::Range<usize>,
        voxels: Cuboid,
        sample_type: SampleType,
    },
}

/// An image in a file. Those with the same `group` are opened together.
#[cfg(feature = "io")]
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredImage {
    pub path: std::ffi::OsString,
    pub group: usize,
    pub options: crate::io::ReadOptions,
}

/// Gathers what the recipes of a batch name. It is also the request that sources [`answer`].
#[derive(Default)]
pub(crate) struct Packer {
    /// Those of the task that is being packed.
    pub(super) inputs: Vec<(Arc<dyn Any + Send + Sync>, Region)>,
    #[cfg(feature = "io")]
    pub images: Vec<StoredImage>,
    pub(super) values: Vec<Vec<u8>>,
    /// The number of each value, by its address and type.
    numbers: HashMap<(usize, &'static str), usize>,
    answered: Option<(Recipe, Shape)>,
}

impl Packer {
    /// The recipe of a region, as an image of its own. `None` if only this process can read it.
    pub fn region(&mut self, source: &dyn Source, region: &Region) -> Result<Option<Recipe>> {
        source.provide(region, self)?;
        // Wrappers that change no pixel pass the request on, and only one of them changes its shape.
        Ok(self.answered.take().map(|(recipe, shape)| {
            if shape == region.shape() { recipe } else { Recipe::SlicesAsTime(recipe.into()) }
        }))
    }

    /// That of the whole source, of which only these regions will be read.
    pub fn parts(
        &mut self,
        source: &dyn Source,
        regions: impl IntoIterator<Item = Region>,
    ) -> Result<Option<Recipe>> {
        let part = |region| Ok(self.region(source, &region)?.map(|recipe| (region, recipe)));
        let parts = regions.into_iter().map(part).collect::<Result<Option<_>>>()?;
        Ok(parts.map(|parts| Recipe::Parts(source.shape(), source.sample_type(), parts)))
    }

    /// That of the time points of `source` which a wrapper's `region` has, if that is all of their voxels.
    pub fn frames(&mut self, source: &dyn Source, region: &Region) -> Result<Option<Box<Recipe>>> {
        if region.cuboid() != Cuboid::whole(source.size()) {
            return Ok(None);
        }
        Ok(self.region(source, &source.shape().frames(region.t.clone()))?.map(Box::new))
    }

    /// The number of a value that stays where it is while the batch is packed. It is sent once.
    pub fn share<T: Serialize>(&mut self, value: &T) -> Result<usize> {
        let next = self.values.len();
        let number =
            *self.numbers.entry((std::ptr::from_ref(value).addr(), type_name::<T>())).or_insert(next);
        if number == next {
            self.values.push(encode(value)?);
        }
        Ok(number)
    }
}

/// For [`Source::provide`]: gives the recipe of a region, if that is the request.
pub(crate) fn answer(
    region: &Region,
    request: &mut dyn Any,
    recipe: impl FnOnce(&mut Packer) -> Result<Option<Recipe>>,
) -> Result<()> {
    if let Some(packer) = request.downcast_mut::<Packer>() {
        packer.answered = recipe(packer)?.map(|recipe| (recipe, region.shape()));
    }
    Ok(())
}

/// For [`Source::provide`]: says that the cluster can give a task the region, and knows the image by this handle.
///
/// # Errors
/// None so far.
pub fn offer(region: &Region, request: &mut dyn Any, handle: &Arc<impl Any + Send + Sync>) -> Result<()> {
    answer(region, request, |packer| {
        packer.inputs.push((Arc::clone(handle) as _, region.clone()));
        Ok(Some(Recipe::Input(packer.inputs.len() - 1)))
    })
}
