//! The kernels other than filters on simulated cards that are slow in `f64`, and drive a display.

use bytemuck::{Pod, Zeroable};
use cuda_sim::{Card, Model};
use kernels::cuda_driver::{Context, DeviceAttribute, DeviceBuffer, Result, Stream, Texel};
use kernels::{
    Extent4d, FrameMove, FrameMoves, HotPixelRule, Images, Interpolation, Kernels, Overlap, PatchTemplate,
    Placement, Rows, Size, Stencil, Voxel, Window,
};

/// By a tenth of a radian.
const TURN: [[f64; 4]; 3] = {
    let (sin, cos) = (0.099_833_416_646_828_15, 0.995_004_165_278_025_8);
    [[cos, -sin, 0.0, 3.3], [sin, cos, 0.0, -2.1], [0.0, 0.0, 1.0, 0.0]]
};

struct Rig {
    card: Card,
    stream: Stream,
    kernels: Kernels,
}

impl Rig {
    fn new(model: Model, kilohertz: i32) -> Result<Self> {
        cuda_sim::simulate();
        let card = Card::add();
        card.set_model(model);
        card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE, kilohertz);
        let gpu = Context::new(card.ordinal())?;
        Ok(Self { card, stream: gpu.stream()?, kernels: Kernels::new(&gpu) })
    }

    fn noise<P: Pod + From<u8>>(&self, len: usize) -> Result<DeviceBuffer<P>> {
        let pixel = |at: usize| P::from(((at as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8);
        self.stream.to_device(&(0..len).map(pixel).collect::<Vec<_>>())
    }

    /// The bytes that `write` leaves in `len` elements.
    fn written<T: Pod>(
        &self,
        len: usize,
        write: impl FnOnce(&mut DeviceBuffer<T>) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut out = self.stream.zeros(len)?;
        write(&mut out)?;
        self.stream.to_vec(&out).map(bytes)
    }
}

fn bytes<T: Pod>(values: Vec<T>) -> Vec<u8> {
    bytemuck::cast_slice(&values).to_vec()
}

/// Such a card runs one instruction in `f64` while it reads about half a pixel, so these are far from mattering.
fn check_f64<P: Voxel + Texel + From<u8>>() -> Result<()> {
    let rig @ Rig { card, stream, kernels } = &Rig::new(Model::Ada, 1_000_000)?;
    let size @ [width, height, _] = [512, 256, 1];
    let len = width * height;
    let (pixels, floats) = (rig.noise::<P>(len)?, rig.noise::<f32>(len)?);
    let (plain, floats) = (Images::new(&pixels, size)?, Images::new(&floats, size)?);
    let levels = kernels.levels(stream, &plain)?;
    let images = plain.standardised(&levels)?;
    let mut atlas = kernels.atlas::<P>(Extent4d { width, height, images: 1, layers: 1 })?;
    kernels.scatter(stream, &pixels, &mut atlas, &Rows::new(0, 1, 0..height))?;
    let (mut out, mut moved) = (stream.zeros::<f32>(len)?, stream.zeros::<P>(len)?);

    let check = |name: &str, most: f64, work: &mut dyn FnMut() -> Result<()>| -> Result<()> {
        let count = || stream.synchronize().map(|()| card.f64_instructions());
        let before = count()?;
        work()?;
        let per_pixel = (32 * (count()? - before)) as f64 / len as f64;
        assert!(per_pixel <= most, "{name} of {} takes {per_pixel} a pixel", std::any::type_name::<P>());
        Ok(())
    };
    let rule = HotPixelRule { over_roughness: 5.0, over_range: 2.0 };
    let whole = Overlap { images: [0; 2], start: [0; 3], size, shift: [0; 3] };
    let placement =
        Placement { images: [0; 2], rows: TURN, gain: 1.0, origin: [0; 3], size, blocks: [8, 8, 1] };
    check("levels", 0.25, &mut || kernels.levels(stream, &plain).map(drop))?;
    check("hot pixels", 0.25, &mut || kernels.has_hot_pixels(stream, [&images; 2], rule).map(drop))?;
    check("overlap", 0.25, &mut || {
        kernels.overlap_sums::<P, f32>(stream, [&images; 2], &[whole], 0.3).map(drop)
    })?;
    check("window", 0.25, &mut || {
        kernels.window_centred(stream, &images, &[Window::whole(0, size)], 0.3, size, &mut out)
    })?;
    check("mirror", 0.25, &mut || kernels.mirror(stream, &images, &[0], size, &mut out))?;
    check("block sums", 0.25, &mut || kernels.block_sums(stream, [&floats; 2], &[placement]).map(drop))?;
    check("layer scores", 0.5, &mut || kernels.layer_scores(stream, &plain, &atlas, 0).map(drop))?;
    check("warp", 0.0, &mut || kernels.warp(stream, &floats, &[(0, TURN)], size, &mut out))?;
    for how in [Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic] {
        check("resample", 0.01, &mut || {
            kernels.resample(stream, &plain, TURN, how, P::from(0), size, &mut moved)
        })?;
    }
    Ok(())
}

#[test]
fn few_instructions_are_in_f64() -> Result<()> {
    check_f64::<u8>()?;
    check_f64::<u16>()?;
    check_f64::<f32>()
}

#[test]
fn only_reductions_of_f64_take_it_for_each_element() -> Result<()> {
    let rig @ Rig { card, stream, kernels } = &Rig::new(Model::Ada, 1_000_000)?;
    let (vectors, len) = (kernels.vectors(stream), 1 << 18);
    let (singles, doubles) = (rig.noise::<f32>(len)?, rig.noise::<f64>(len)?);
    let total = vectors.sum(&singles)?;
    let for_singles = card.f64_instructions();
    assert_eq!(vectors.sum(&doubles)?, total);
    let (for_doubles, each) = (card.f64_instructions() - for_singles, len as u64 / 32);
    assert!(for_singles < each && for_doubles >= each, "{for_singles} and {for_doubles}");
    Ok(())
}

#[test]
fn a_slow_card_gets_the_same_values_from_shorter_launches() -> Result<()> {
    type Work<'a> = dyn Fn(&Rig, &Images<'_, f32>) -> Result<Vec<u8>> + 'a;
    const SIZE: Size = [70, 66, 1];
    const LEN: usize = 3 * SIZE[0] * SIZE[1];
    let rigs = [Rig::new(Model::Hopper, 1_000_000)?, Rig::new(Model::Turing, 1)?];
    let check = |name: &str, work: &Work<'_>| -> Result<()> {
        let [free, watched] = rigs.each_ref().map(|rig| -> Result<_> {
            let (pixels, before) = (rig.noise(LEN)?, rig.card.calls("cuLaunchKernel"));
            Ok((work(rig, &Images::new(&pixels, SIZE)?)?, rig.card.calls("cuLaunchKernel") - before))
        });
        let (free, watched) = (free?, watched?);
        assert!(free.0 == watched.0 && watched.1 > free.1, "{name}: {} and {} launches", free.1, watched.1);
        Ok(())
    };
    let cubic = Interpolation::Cubic;
    let shifted = FrameMove {
        rows: [[0.0, 0.01, 0.0, 0.3], [0.0; 4], [0.0; 4]],
        order: 3,
        gain: 1.0,
        ..FrameMove::zeroed()
    };
    let moves = FrameMoves { moves: vec![shifted; 3], knots: vec![] };
    check("translate", &|rig, images| {
        rig.written(LEN, |out| {
            rig.kernels.translate(&rig.stream, images, &[[0.3; 3]; 3], cubic, 0.0, SIZE, out)
        })
    })?;
    check("resample", &|rig, images| {
        rig.written(LEN, |out| rig.kernels.resample(&rig.stream, images, TURN, cubic, 0.0, SIZE, out))
    })?;
    check("deform", &|rig, images| {
        rig.written(LEN, |out| rig.kernels.deform(&rig.stream, images, &moves, SIZE, out))
    })?;
    check("add frames", &|rig, images| rig.kernels.add_frames(&rig.stream, images, &moves, SIZE).map(bytes))?;
    check("patch sums", &|rig, images| {
        let pixels = rig.noise(LEN)?;
        let template = PatchTemplate {
            pixels: pixels.as_slice(),
            size: SIZE,
            patch: [16, 16, 1],
            counts: [4, 4, 1],
            flat: 0.0,
        };
        rig.kernels.patch_sums(&rig.stream, images, &moves, &template).map(bytes)
    })?;
    check("overlap", &|rig, images| {
        let boxes =
            [1, 2].map(|other| Overlap { images: [0, other], start: [0; 3], size: SIZE, shift: [0; 3] });
        rig.kernels.overlap_sums::<_, f32>(&rig.stream, [images; 2], &boxes, 0.3).map(bytes)
    })?;
    check("stencil", &|rig, images| {
        rig.written(LEN, |out| rig.kernels.stencil(&rig.stream, images, &[2, 0, 1], Stencil::Detail, out))
    })?;
    check("warp", &|rig, images| {
        rig.written(LEN, |out| {
            rig.kernels.warp(&rig.stream, images, &[2, 0, 1].map(|image| (image, TURN)), SIZE, out)
        })
    })?;
    check("block sums", &|rig, images| {
        let placement = Placement {
            images: [0, 1],
            rows: TURN,
            gain: 1.0,
            origin: [0; 3],
            size: SIZE,
            blocks: [4, 4, 1],
        };
        rig.kernels.block_sums(&rig.stream, [images; 2], &[placement; 2]).map(bytes)
    })?;
    check("layer scores", &|Rig { stream, kernels, .. }, images| {
        let mut atlas =
            kernels.atlas::<u8>(Extent4d { width: SIZE[0], height: SIZE[1], images: 1, layers: 3 })?;
        let layers: Vec<_> = (0..LEN).map(|at| (at % 251) as u8).collect();
        kernels.upload(stream, &layers, &mut atlas, &Rows::new(0, 1, 0..3 * SIZE[1]))?;
        kernels.layer_scores(stream, images, &atlas, 0).map(bytes)
    })?;
    check("vectors", &|rig, _| {
        let (vectors, x) = (rig.kernels.vectors(&rig.stream), rig.noise::<f64>(LEN)?);
        rig.written(LEN, |out| {
            vectors.sqrt(&mut *out, &x).and_then(|()| vectors.sub(out, kernels::InPlace, &x))
        })
    })
}

#[test]
fn more_frames_than_one_launch_adds() -> Result<()> {
    let rig = Rig::new(Model::Hopper, 1_000_000)?;
    let (size, count) = ([2, 1, 1], 4100);
    let pixels = rig.noise::<u8>(2 * count)?;
    let moves =
        FrameMoves { moves: vec![FrameMove { gain: 1.0, ..FrameMove::zeroed() }; count], knots: vec![] };
    let on_host = rig.stream.to_vec(&pixels)?;
    let sum = |first: usize| on_host[first..].iter().step_by(2).map(|&pixel| f32::from(pixel)).sum::<f32>();
    let found = rig.kernels.add_frames(&rig.stream, &Images::new(&pixels, size)?, &moves, size)?;
    assert_eq!(found, [0, 1].map(|pixel| [sum(pixel), count as f32]));
    Ok(())
}
