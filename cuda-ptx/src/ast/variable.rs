use super::{Constant, Linkage, Type};

/// A declared register, variable or parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable<'a> {
    /// The line of its name.
    pub line: u32,
    /// Its name, or the prefix of its names if it has a `count`.
    pub name: &'a str,
    /// Who can see it.
    pub linkage: Linkage,
    /// Where it lives.
    pub space: Space,
    /// The type of its scalars.
    pub ty: Type,
    /// 2, 4 or 8 for a vector, else 1.
    pub lanes: u8,
    /// Its `.align` as written, a power of two; see [`alignment`](Self::alignment).
    pub align: Option<u32>,
    /// The lengths of an array, outermost first. `None` is a `[]` that no initialiser fills in.
    pub dimensions: Vec<Option<usize>>,
    /// The 5 of `%r<5>`, which declares `%r0` to `%r4`.
    pub count: Option<u32>,
    /// Whether it has `.attribute(.managed)`.
    pub is_managed: bool,
    /// Whether it is a parameter marked `.ptr`.
    pub is_marked_pointer: bool,
    /// What follows its `=`.
    pub initializer: Option<Initializer<'a>>,
}

impl Variable<'_> {
    /// Its size in bytes; `None` if a length is not given or the size overflows.
    pub fn size(&self) -> Option<usize> {
        let element = self.ty.size() * usize::from(self.lanes);
        self.dimensions.iter().try_fold(element, |size, &length| size.checked_mul(length?))
    }

    /// Its alignment in bytes: the larger of its `.align` and its element's size.
    pub fn alignment(&self) -> usize {
        (self.ty.size() * usize::from(self.lanes)).max(self.align.unwrap_or(1) as usize)
    }
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// `.reg`.
    Reg,
    /// `.param`.
    Param,
    /// `.local`.
    Local,
    /// `.shared`.
    Shared,
    /// `.const`.
    Const,
    /// `.global`.
    Global,
}

impl Space {
    /// The space of this name, given without its dot.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Reg,
            "param" | "param::entry" | "param::func" => Self::Param,
            "local" => Self::Local,
            "shared" | "shared::cta" => Self::Shared,
            "const" => Self::Const,
            "global" => Self::Global,
            _ => return None,
        })
    }
}

/// A variable's first value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Initializer<'a> {
    /// A number.
    Constant(Constant),
    /// The address of a variable or function.
    #[non_exhaustive]
    Address {
        /// Whose address.
        name: &'a str,
        /// Bytes added to it.
        offset: i64,
        /// Whether it is written `generic(name)`.
        is_generic: bool,
    },
    /// `0xFF00(value)`: the byte of the value that the mask picks.
    Masked(u64, Box<Initializer<'a>>),
    /// `{a, b}`.
    List(Vec<Initializer<'a>>),
    /// `filter_mode = nearest`, in the list of a texture, sampler or surface reference.
    Field(&'a str, &'a str),
}
