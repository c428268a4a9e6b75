use super::Operand;

/// An instruction, such as `@%p1 ld.global.f32 %f1, [%rd1+4];`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instruction<'a> {
    /// The line of its opcode.
    pub line: u32,
    /// The predicate that it runs under.
    pub guard: Option<Guard<'a>>,
    /// What precedes the first dot: `ld`.
    pub opcode: &'a str,
    /// What follows, types included: `global`, `f32`.
    pub modifiers: Vec<&'a str>,
    /// Its operands, the destination first.
    pub operands: Vec<Operand<'a>>,
}

impl Instruction<'_> {
    /// The opcode with its modifiers: `ld.global.f32`.
    pub fn mnemonic(&self) -> String {
        self.modifiers.iter().fold(self.opcode.to_owned(), |text, modifier| text + "." + modifier)
    }
}

/// `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guard<'a> {
    /// The predicate register.
    pub predicate: &'a str,
    /// Whether the instruction runs where it is false.
    pub is_negated: bool,
}
