use super::{Function, Instruction, Variable};

/// One item of a function's body.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statement<'a> {
    /// An instruction.
    Instruction(Instruction<'a>),
    /// `name:`.
    Label(&'a str),
    /// One declared name. `.reg .b32 a, b;` gives two.
    Variable(Variable<'a>),
    /// `{ … }`, whose variables and labels are its own.
    Scope(Vec<Statement<'a>>),
    /// `.loc`: where the instructions that follow come from.
    Location(Location),
    /// One string of a `.pragma`.
    Pragma(&'a str),
    /// `name: .callprototype …`, as a function of that name with no body.
    Prototype(Box<Function<'a>>),
    /// `name: .branchtargets …` or `name: .calltargets …`.
    #[non_exhaustive]
    Targets {
        /// The name of the list.
        name: &'a str,
        /// Its labels or functions.
        targets: Vec<&'a str>,
    },
}

/// A place in the source that the PTX was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The [`index`](super::SourceFile::index) of one of the module's files.
    pub file: u32,
    /// The line, counted from 1.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// The file, line and column of the call, if this lies in a function that was inlined.
    pub inlined_at: Option<[u32; 3]>,
}
