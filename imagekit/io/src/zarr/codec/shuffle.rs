//! Shuffling sorts the bytes, or the bits, of elements by their significance, so that they compress better. Bytes
//! after the last whole element stay as they are.

use imagekit_core::vectorised;

/// Shuffles the bytes of samples, which have 1, 2, 4 or 8.
pub fn scatter_bytes(size: usize, samples: &[u8], out: &mut [u8]) {
    #[inline(always)]
    fn each<const N: usize>(samples: &[u8], out: &mut [u8], byte: impl Fn([u8; N], usize) -> u8) {
        let samples = samples.as_chunks::<N>().0;
        for (n, plane) in out.chunks_exact_mut(samples.len()).enumerate() {
            plane.iter_mut().zip(samples).for_each(|(out, &sample)| *out = byte(sample, n));
        }
    }
    // Shifts become vector instructions, and indexing does not.
    vectorised(
        #[inline(always)]
        || match size {
            2 => each(samples, out, |sample, n| (u16::from_le_bytes(sample) >> (8 * n)) as u8),
            4 => each(samples, out, |sample, n| (u32::from_le_bytes(sample) >> (8 * n)) as u8),
            8 => each(samples, out, |sample, n| (u64::from_le_bytes(sample) >> (8 * n)) as u8),
            _ => out.copy_from_slice(samples),
        },
    );
}

/// Undoes the shuffling of bytes.
pub fn gather_bytes(size: usize, shuffled: &[u8], out: &mut [u8]) {
    let count = shuffled.len() / size;
    let (out, rest) = out.split_at_mut(count * size);
    rest.copy_from_slice(&shuffled[count * size..]);
    let plane = |n: usize| &shuffled[n * count..][..count];
    vectorised(
        #[inline(always)]
        || match size {
            2 => {
                for ((out, &a), &b) in out.as_chunks_mut().0.iter_mut().zip(plane(0)).zip(plane(1)) {
                    *out = [a, b];
                }
            }
            4 => {
                let bytes = plane(0).iter().zip(plane(1)).zip(plane(2)).zip(plane(3));
                for (out, (((&a, &b), &c), &d)) in out.as_chunks_mut().0.iter_mut().zip(bytes) {
                    *out = [a, b, c, d];
                }
            }
            _ => {
                for n in 0..size.min(out.len()) {
                    out[n..].iter_mut().step_by(size).zip(plane(n)).for_each(|(out, &byte)| *out = byte);
                }
            }
        },
    );
}

/// Undoes the shuffling of bits. Blosc does none unless the elements come in eights.
pub fn gather_bits(size: usize, shuffled: &[u8], out: &mut [u8]) {
    out.copy_from_slice(shuffled);
    let count = shuffled.len() / size;
    if count == 0 || !count.is_multiple_of(8) {
        return;
    }
    for (n, plane) in shuffled.chunks_exact(count).take(size).enumerate() {
        for (group, elements) in out.chunks_exact_mut(8 * size).enumerate() {
            let bits = std::array::from_fn(|bit| plane[bit * count / 8 + group]);
            for (element, byte) in transposed(u64::from_le_bytes(bits)).to_le_bytes().into_iter().enumerate()
            {
                elements[element * size + n] = byte;
            }
        }
    }
}

/// Of a matrix of 8 × 8 bits, by swapping ever larger blocks.
fn transposed(mut bits: u64) -> u64 {
    for (shift, mask) in
        [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0x0000_0000_f0f0_f0f0)]
    {
        let changed = (bits ^ (bits >> shift)) & mask;
        bits ^= changed ^ (changed << shift);
    }
    bits
}
