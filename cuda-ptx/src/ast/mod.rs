//! The syntax tree. Names borrow from the text; directives, types and modifiers lose their leading dot.

mod function;
mod header;
mod instruction;
mod module;
mod operand;
mod statement;
mod ty;
mod variable;

pub use function::{Directive, Function};
pub use header::{Header, Version};
pub use instruction::{Guard, Instruction};
pub use module::{Alias, Linkage, Module, SourceFile};
pub use operand::{Constant, Operand};
pub use statement::{Location, Statement};
pub use ty::Type;
pub use variable::{Initializer, Space, Variable};
