//! The symbols of a block (RFC 1951, 3.2.5). Literals, lengths and distances are of one kind here, so that coding them takes no branch.

pub const END_OF_BLOCK: usize = 256;
/// The sizes of the two alphabets: of literals and lengths, and of distances.
pub const LITERALS: usize = 286;
pub const DISTANCES: usize = 30;

/// The bounds on a match's length and distance.
pub const LONGEST: usize = 258;
pub const WINDOW: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
#[repr(align(4))]
pub struct Token {
    /// The distances follow the other alphabet.
    pub symbol: u16,
    /// The bits that follow its code.
    pub extra: u16,
}

impl Token {
    #[inline(always)]
    pub fn literal(byte: u8) -> Self {
        Self { symbol: byte.into(), extra: 0 }
    }

    /// A repeat of earlier bytes.
    #[inline(always)]
    pub fn repeat(length: usize, distance: usize) -> [Self; 2] {
        let longest = Self { symbol: LITERALS as u16 - 1, extra: 0 };
        [
            if length == LONGEST { longest } else { Self::graded(END_OF_BLOCK + 1, length - 3, 2) },
            Self::graded(LITERALS, distance - 1, 1),
        ]
    }

    /// From the symbol `first` on, 2^`precision` symbols share each power of two.
    #[inline(always)]
    fn graded(first: usize, value: usize, precision: u32) -> Self {
        let bits = (value | 1 << precision).ilog2() - precision;
        let symbol = first + ((bits as usize) << precision) + (value >> bits);
        Self { symbol: symbol as u16, extra: (value & ((1 << bits) - 1)) as u16 }
    }
}

/// How many bits follow a symbol's code.
pub fn extra_bits(symbol: usize) -> u8 {
    (match symbol {
        265..285 => (symbol - 261) / 4,
        290.. => (symbol - 288) / 2,
        _ => 0,
    }) as u8
}
