//! Canonical Huffman codes of a bounded length (RFC 1951, 3.2.2).

/// Bits in the order in which they are written, the lowest first.
#[derive(Clone, Copy, Default)]
pub struct Code {
    pub bits: u16,
    /// 0 for a symbol that does not occur.
    pub length: u8,
}

/// A complete code for symbols that occur so often, with no more than `longest` bits, which is at most 15.
pub fn codes(counts: &[u32], longest: u8) -> Vec<Code> {
    // Decoders refuse a code of fewer than two symbols.
    let is_used = |symbol: &usize| counts[*symbol] > 0;
    let spare = 2_usize.saturating_sub((0..counts.len()).filter(is_used).count());
    let symbols = (0..counts.len())
        .filter(is_used)
        .chain((0..counts.len()).filter(|symbol| !is_used(symbol)).take(spare));
    let mut leaves: Vec<_> = symbols.map(|symbol| (counts[symbol], symbol)).collect();
    leaves.sort_unstable();

    // Raising the least counts makes the tree shallower, and with all alike it is balanced.
    let mut least = 1;
    let depths = loop {
        let depths = depths(leaves.iter().map(|&(count, _)| count.max(least)).collect());
        match depths.iter().max() {
            Some(&deepest) if deepest > longest => least <<= (deepest - longest).min(2),
            _ => break depths,
        }
    };
    let (mut codes, mut next) = (vec![Code::default(); counts.len()], [0_u32; 17]);
    for (&(_, symbol), &length) in leaves.iter().zip(&depths) {
        codes[symbol].length = length;
        next[usize::from(length) + 1] += 2;
    }
    (1..next.len()).for_each(|length| next[length] += 2 * next[length - 1]);
    for code in codes.iter_mut().filter(|code| code.length > 0) {
        let next = &mut next[usize::from(code.length)];
        code.bits = (next.reverse_bits() >> (32 - code.length)) as u16;
        *next += 1;
    }
    codes
}

/// The depth of each leaf in Huffman's tree, for two or more rising weights. The merged nodes rise too, so the lightest
/// node is at the front of one of two queues.
fn depths(mut weights: Vec<u32>) -> Vec<u8> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    let (mut leaf, mut merged) = (0, leaves);
    for node in leaves..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let is_leaf = leaf < leaves && (merged == node || weights[leaf] <= weights[merged]);
            let child = if is_leaf { &mut leaf } else { &mut merged };
            (parents[*child], weight) = (node, weight + weights[*child]);
            *child += 1;
        }
        weights.push(weight);
    }
    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    depths.truncate(leaves);
    depths
}

#[cfg(test)]
mod tests {
    /// Fibonacci's numbers make the deepest tree. A complete code has Kraft's sum `Σ 2^−length = 1`.
    #[test]
    fn a_deep_tree_is_cut_to_a_complete_code() {
        let mut counts = vec![1, 1];
        (2..24).for_each(|n| counts.push(counts[n - 1] + counts[n - 2]));
        for (counts, longest) in [(&counts[..], 15), (&counts[..19], 7), (&[0, 0, 0], 15), (&[0, 9, 0], 7)] {
            let lengths = super::codes(counts, longest).into_iter().map(|code| code.length);
            let shares = lengths.filter(|&length| length > 0).map(|length| 1 << (longest - length));
            assert_eq!(shares.sum::<u32>(), 1 << longest);
        }
    }
}
