//! Decoded functions: what `decode` makes and `machine` runs.

use super::formula::{Formula, LaneFunction};
use super::image::ImageStep;

/// Where shared memory starts among generic addresses. Each window is 2³² bytes, above every device address.
pub(super) const SHARED_WINDOW: u64 = 0x8000_0001 << 32;
pub(super) const LOCAL_WINDOW: u64 = 0x8000_0003 << 32;
pub(super) const PARAM_WINDOW: u64 = 0x8000_0005 << 32;
/// A function's address is this plus its index.
pub(super) const FUNCTION_WINDOW: u64 = 0x8000_0007 << 32;

/// A shared address has the rank of a block of the cluster, plus one, from this bit on; or 0, for the block's own.
pub(super) const RANK_SHIFT: u32 = 24;

/// The most local memory that a thread may have, as on the card.
pub(super) const MAX_LOCAL_SIZE: usize = 512 << 10;

/// Where a call keeps its caller's function index (low word) and the index of the calling step (high word).
pub(super) const RETURN_ADDRESS: Slot = Slot::register(0, true);

/// The place of a value: a row of the call's registers or of the program's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(u32);

impl Slot {
    pub const fn register(index: usize, is_wide: bool) -> Self {
        Self((index as u32) << 2 | is_wide as u32)
    }

    pub const fn constant(index: usize, is_wide: bool) -> Self {
        Self(Self::register(index, is_wide).0 | 2)
    }

    /// The same place, seen as a value of another width.
    pub fn with_width(self, is_wide: bool) -> Self {
        Self(self.0 & !1 | u32::from(is_wide))
    }

    pub fn index(self) -> usize {
        self.0 as usize >> 2
    }

    pub fn is_wide(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn is_constant(self) -> bool {
        self.0 & 2 != 0
    }
}

#[derive(Default)]
pub(super) struct Function {
    /// Empty if the function is only declared. Otherwise the last is an unguarded [`Action::Return`].
    pub steps: Vec<Step>,
    /// How many rows of registers a call needs.
    pub rows: usize,
    /// Bytes of local memory that a call needs.
    pub frame_size: usize,
    pub params: Vec<FrameRange>,
    pub returns: Vec<FrameRange>,
}

/// Bytes of a call's local memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct FrameRange {
    pub offset: usize,
    pub size: usize,
}

pub(super) struct Step {
    pub action: Action,
    /// A predicate, and whether the step runs where it is false.
    pub guard: Option<(Slot, bool)>,
    pub outputs: Box<[Slot]>,
    pub inputs: Box<[Slot]>,
    pub line: u32,
    /// The index of the source file, and the line there.
    pub source: Option<(u32, u32)>,
}

pub(super) enum Action {
    Compute(Formula),
    Read(Source),
    /// From the address in the input, to an output for each element.
    Load(Access),
    /// To the address in the first input, from the others.
    Store(Access),
    /// Replaces the element at the first input's address by a function of it and two more inputs; outputs the old.
    Atomic(Access, Box<LaneFunction>),
    Fence,
    /// Marks a thread that may be waiting for another, so that it soon gives way.
    Poll,
    /// Follows each instruction that computes with `f64`.
    CountF64,
    Image(ImageStep),
    /// `vprintf`, from the format's and the arguments' addresses.
    Print,
    /// `__assertfail`, from the condition, the file, the line and the function.
    FailAssert,
    /// `malloc`, from the size.
    Allocate,
    /// `free`, from the address.
    Free,
    Trap,
    Jump(usize),
    /// Jumps to the target that the input picks.
    Switch(Box<[usize]>),
    /// Calls the function whose address is the input.
    Call(Box<Call>),
    Return,
    Exit,
    /// The inputs are the barrier's number, how many threads take part (0 for all), and a predicate.
    Barrier(Barrier),
    /// Counts the threads in at their cluster's barrier.
    ClusterArrive,
    /// Waits until all threads of the cluster have arrived as often.
    ClusterWait,
    /// The first input is the mask of the lanes that take part.
    Collective(Collective),
}

pub(super) struct Call {
    pub arguments: Vec<FrameRange>,
    pub results: Vec<FrameRange>,
}

/// A value that is not known until the launch.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    ThreadIndex(usize),
    BlockSize(usize),
    BlockIndex(usize),
    GridSize(usize),
    ClusterIndex(usize),
    ClusterCount(usize),
    /// The block's place in its cluster, along an axis or counted through.
    IndexInCluster(Option<usize>),
    /// The blocks in a cluster, along an axis or in all.
    ClusterSize(Option<usize>),
    /// A predicate.
    HasClusters,
    /// The high or the low word of a cooperative launch's workspace; 0 in another launch.
    Workspace {
        is_high: bool,
    },
    Lane,
    Warp,
    ActiveMask,
    DynamicSharedSize,
    TotalSharedSize,
    Nanoseconds,
    /// Up to 8 bytes of the kernel's arguments.
    Argument {
        offset: usize,
        size: usize,
    },
    /// The address of a `.global` or `.const` variable.
    Variable(usize),
    /// The handle behind a `.texref` or `.surfref`.
    Reference(usize),
    /// The address of a `.shared` variable.
    Shared(usize),
    /// The local address of this offset in the call's frame.
    Frame(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub region: Region,
    /// Added to the address.
    pub offset: i64,
    /// Bytes in an element: 1, 2, 4 or 8.
    pub size: usize,
    /// Elements: 1, 2, 4 or 8, and at most 16 bytes in all.
    pub count: usize,
}

/// How an address is understood. Constant memory is global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    Generic,
    Global,
    Shared,
    Local,
    Param,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Barrier {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}

/// An exchange between the lanes of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collective {
    Sync,
    Shuffle(Shuffle),
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny,
    MatchAll,
    Reduce(Reduction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reduction {
    Add,
    Min { is_signed: bool },
    Max { is_signed: bool },
    And,
    Or,
    Xor,
}
