//! Copying on the host past its caches.

/// `copy_from_slice` for pinned memory that the device is about to read. It serves imagekit of the same version.
///
/// # Panics
/// If the lengths differ.
#[doc(hidden)]
pub fn copy_for_device(from: &[u8], to: &mut [u8]) {
    assert_eq!(from.len(), to.len());
    // SAFETY: the slices are equally long, and one is exclusive.
    unsafe { copy_past_caches(from.as_ptr(), to.as_mut_ptr(), from.len()) }
}

/// Copies bytes that the device is about to read, which it does about twice as fast from memory as from a core's cache.
///
/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy_past_caches(from: *const u8, to: *mut u8, len: usize) {
    /// A shorter copy does not repay the fence.
    const LEAST: usize = 64 << 10;
    let suits = cfg!(target_arch = "x86_64") && len >= LEAST && to.addr().is_multiple_of(16);
    let streamed = if suits { len / 32 * 32 } else { 0 };
    #[cfg(target_arch = "x86_64")]
    if streamed > 0 {
        // SAFETY: the loop copies the first `streamed` bytes, to aligned addresses, and the fence orders its stores
        // before all later ones. Every x86-64 processor has these instructions.
        unsafe {
            std::arch::asm!(
                "2:",
                "movdqu {low}, [{from} + {at}]",
                "movdqu {high}, [{from} + {at} + 16]",
                "movntdq [{to} + {at}], {low}",
                "movntdq [{to} + {at} + 16], {high}",
                "add {at}, 32",
                "cmp {at}, {end}",
                "jb 2b",
                "sfence",
                from = in(reg) from,
                to = in(reg) to,
                end = in(reg) streamed,
                at = inout(reg) 0_usize => _,
                low = out(xmm_reg) _,
                high = out(xmm_reg) _,
                options(nostack),
            );
        }
    }
    // SAFETY: the rest of the caller's bytes.
    unsafe { from.add(streamed).copy_to_nonoverlapping(to.add(streamed), len - streamed) }
}

#[cfg(test)]
mod tests {
    use super::copy_past_caches;

    #[test]
    fn every_length_and_alignment_is_copied_exactly() {
        let source: Vec<u8> = (0..70_000_u32).map(|at| (at % 251) as u8 + 1).collect();
        for (start, len) in (0..17).flat_map(|start| [0, 31, 65_536, 65_567].map(|len| (start, len))) {
            let mut out = vec![0; 70_000];
            // SAFETY: both vectors hold the bytes.
            unsafe { copy_past_caches(source[3..].as_ptr(), out[start..].as_mut_ptr(), len) };
            assert_eq!(out[start..start + len], source[3..3 + len]);
            assert!(out[..start].iter().chain(&out[start + len..]).all(|&byte| byte == 0));
        }
    }
}
