use kernels::Block;
use kernels::cuda_driver::Result;

use crate::batch::noise;
use crate::compare::assert_refused;
use crate::rig::open;

/// Whole planes, and parts of planes whose rows are aligned and are not. Some take several blocks of threads.
fn blocks() -> [Block; 4] {
    [
        Block::whole([1, 1, 1]),
        Block { size: [75, 41, 4], rows: 0..41, planes: 1..4 },
        Block { size: [64, 70, 3], rows: 2..69, planes: 1..3 },
        Block { size: [37, 6, 5], rows: 1..4, planes: 0..4 },
    ]
}

fn core<P: Copy>(block: &Block, voxels: &[P]) -> Vec<P> {
    let [width, height, _] = block.size;
    let rows = block.planes.clone().flat_map(|z| block.rows.clone().map(move |y| z * height + y));
    rows.flat_map(|row| voxels[row * width..][..width].to_vec()).collect()
}

macro_rules! check {
    ($P:ty, $less:expr) => {
        for block in blocks() {
            let ((stream, kernels), mut noise) = (open(), noise(1));
            // Any 16 bits, which fill the range of each integer type.
            let mut random = |size: [usize; 3]| {
                Vec::from_iter(
                    noise.by_ref().take(size.iter().product()).map(|at| (at * 65536.0) as i32 as $P),
                )
            };
            let (voxels, own) = (random(block.size), random(block.output_size()));
            let (input, mut out, core) =
                (stream.to_device(&voxels)?, stream.to_device(&own)?, core(&block, &voxels));
            kernels.subtract_from(&stream, &block, input.as_slice(), out.as_mut_slice())?;
            assert_eq!(stream.to_vec(&out)?, Vec::from_iter(core.iter().zip(own).map(|(&a, b)| $less(a, b))));

            let mut floats = stream.zeros::<f32>(core.len())?;
            kernels.to_f32(&stream, &block, input.as_slice(), floats.as_mut_slice())?;
            assert_eq!(stream.to_vec(&floats)?, Vec::from_iter(core.into_iter().map(f32::from)));
        }
    };
}

#[test]
fn every_type_is_subtracted_within_its_range_and_turned_into_floats() -> Result<()> {
    check!(u8, u8::saturating_sub);
    check!(u16, u16::saturating_sub);
    check!(i16, i16::saturating_sub);
    check!(f32, std::ops::Sub::sub);
    Ok(())
}

#[test]
fn an_output_of_another_length_is_refused() -> Result<()> {
    let (stream, kernels) = open();
    let (input, mut out) = (stream.zeros::<u8>(8)?, stream.zeros::<u8>(7)?);
    let outcome = kernels.subtract_from(&stream, &Block::whole([2; 3]), input.as_slice(), out.as_mut_slice());
    assert_refused(outcome, "the filtered voxels");
    Ok(())
}
