use super::{Function, Header, Variable};

/// A parsed PTX text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Module<'a> {
    /// Version and target.
    pub header: Header,
    /// Variables at module scope, texture and surface references included.
    pub variables: Vec<Variable<'a>>,
    /// Kernels and device functions. One that is declared before it is defined appears twice.
    pub functions: Vec<Function<'a>>,
    /// Second names for functions.
    pub aliases: Vec<Alias<'a>>,
    /// The files that it was compiled from.
    pub files: Vec<SourceFile<'a>>,
}

impl<'a> Module<'a> {
    /// The kernels that are defined here.
    pub fn kernels(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.iter().filter(|function| function.is_kernel && function.body.is_some())
    }
}

/// `.alias name, function;`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alias<'a> {
    /// The second name.
    pub name: &'a str,
    /// The function's own name.
    pub function: &'a str,
}

/// `.file index "path"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile<'a> {
    /// The number by which a [`Location`](super::Location) refers to it.
    pub index: u32,
    /// Its path, as written between the quotes.
    pub path: &'a str,
}

/// Who can see a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// This module alone.
    Internal,
    /// `.visible`.
    Visible,
    /// `.extern`: defined elsewhere, or dynamic shared memory.
    Extern,
    /// `.weak`.
    Weak,
    /// `.common`.
    Common,
}
