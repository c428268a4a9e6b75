//! Sizes whose products overflow, or that a cast to 32 bits would make small.

use cuda_driver::jcuda::Memcpy3d;
use cuda_driver::shape::{Layered2d, LayeredCubemap};
use cuda_driver::{
    Array3d, DeviceBuffer, Extent, LayeredArray2d, LayeredCubemapArray, MipmappedArray, Region, RegionMut,
    Result, Strides,
};

use super::{Outcome, open};

const EDGES: [usize; 6] = [0, 1, 2, (1 << 40) + 1, (1 << 63) + 1, usize::MAX];

fn triples() -> impl Iterator<Item = [usize; 3]> {
    (0..EDGES.len().pow(3)).map(|n| [0, 1, 2].map(|axis| EDGES[n / EDGES.len().pow(axis) % EDGES.len()]))
}

#[test]
fn only_arrays_that_fit_are_made() {
    let (gpu, _) = open();
    for size @ [width, height, layers] in triples() {
        let made = [
            Array3d::<f32>::new(&gpu, size).is_ok(),
            LayeredArray2d::<f32>::new(&gpu, Layered2d { width, height, layers }).is_ok(),
            MipmappedArray::<f32, Extent>::new(&gpu, size, 1).is_ok(),
        ];
        let fits = |sides: &[usize]| sides.iter().all(|side| (1..=2).contains(side));
        assert_eq!(made, [fits(&size); 3], "{size:?}");
        let cubes = LayeredCubemapArray::<f32>::new(&gpu, LayeredCubemap { side: width, layers });
        assert_eq!(cubes.is_ok(), fits(&[width, layers]), "{size:?}");
    }
}

#[test]
fn a_box_that_is_accepted_can_be_filled_and_read() -> Outcome {
    let (_gpu, stream) = open();
    let round_trip = |mut region: RegionMut<'_, u32>| {
        stream.fill(&mut region, 7).unwrap();
        assert_eq!(stream.to_vec(&region).unwrap(), vec![7; region.len()], "{region:?}");
    };
    let mut buffer = stream.zeros::<u32>(8)?;
    for size in triples() {
        let is_small = size.contains(&0) || size.iter().all(|&side| side <= 2);
        match stream.pitched(size) {
            Ok(mut pitched) => round_trip(pitched.layers_mut(..)?),
            Err(_) => assert!(!is_small || size.contains(&0), "{size:?}"),
        }
        for other @ [row, plane, _] in triples() {
            let part = RegionMut::shaped(&mut buffer, [2; 3])?.region(other, size);
            let is_within =
                (0..3).all(|axis| other[axis].checked_add(size[axis]).is_some_and(|end| end <= 2));
            assert_eq!(part.map(round_trip).is_ok(), is_within, "{size:?} at {other:?}");
            if other[2] == 0 {
                let strided = RegionMut::strided(&mut buffer, size, Strides { row, plane }).map(round_trip);
                assert!(is_small || strided.is_err(), "{size:?} by {row} and {plane}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_descriptor_stays_within_its_ends() -> Outcome {
    let (_gpu, stream) = open();
    let (source, mut buffer) = ([1u8; 8], stream.zeros::<u8>(24)?);
    for (size, other) in triples().flat_map(|size| triples().map(move |other| (size, other))) {
        for is_origin in [true, false] {
            let mut copy = Memcpy3d::new(&source, buffer.slice_mut(8..16)?);
            ([copy.width_in_bytes, copy.height, copy.depth], copy.partial_rows) = (size, true);
            match is_origin {
                true => [copy.dst_x_in_bytes, copy.dst_y, copy.dst_z] = other,
                false => [copy.dst_pitch, copy.dst_height, copy.src_pitch] = other,
            }
            let is_small = size.iter().chain(other.iter().filter(|_| is_origin)).all(|&field| field <= 2);
            assert!(copy.run(&stream).is_err() || is_small, "{size:?} with {other:?}");
        }
    }
    assert_eq!(stream.to_vec(&buffer)?, [[0; 8], [1; 8], [0; 8]].concat());
    Ok(())
}

#[test]
#[ignore = "needs a card with 9 GiB"]
fn rows_and_planes_may_lie_more_than_4_gib_apart() -> Outcome {
    const FAR: usize = (1 << 32) + 512;
    let (_gpu, stream) = open();
    // SAFETY: only what has been written is read.
    let mut buffer = unsafe { stream.uninit::<u8>(2 * FAR + 8) }?;
    for (size, strides, step) in
        [([2, 3, 1], Strides::rows(FAR), 1), ([1, 2, 3], Strides { row: 2, plane: FAR }, 2)]
    {
        let places = [0, FAR, 2 * FAR].map(|start| [start, start + step]).concat();
        let one_by_one = |buffer: &DeviceBuffer<u8>| {
            places.iter().map(|&at| Ok(stream.to_vec(buffer.slice(at..=at)?)?[0])).collect::<Result<Vec<_>>>()
        };
        stream.fill(RegionMut::strided(&mut buffer, size, strides)?, 9)?;
        assert_eq!(one_by_one(&buffer)?, [9; 6], "{strides:?}");
        stream.copy(&[1, 2, 3, 4, 5, 6], RegionMut::strided(&mut buffer, size, strides)?)?;
        assert_eq!(one_by_one(&buffer)?, [1, 2, 3, 4, 5, 6], "{strides:?}");
        assert_eq!(
            stream.to_vec(Region::strided(&buffer, size, strides)?)?,
            [1, 2, 3, 4, 5, 6],
            "{strides:?}"
        );
    }
    Ok(())
}
