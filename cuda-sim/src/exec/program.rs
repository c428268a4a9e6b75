//! A compiled module, and what the driver side may ask of it.

use cuda_ptx::Signature;

use super::code::Function;
use super::decode::{self, Relocation};
use super::row::Row;
use super::{Device, Fault, machine};

/// A module, ready to run. It holds no device state, so one may serve many loads of the same text.
pub(crate) struct Program {
    pub kernels: Vec<Kernel>,
    /// The `.global` and `.const` variables, each of which needs an allocation.
    pub variables: Vec<Variable>,
    /// The `.texref` and `.surfref` variables.
    pub references: Vec<Reference>,
    pub(super) functions: Vec<Function>,
    pub(super) constants: Vec<Row>,
    /// What every call's local memory is aligned to.
    pub(super) frame_align: usize,
    pub(super) files: Vec<(u32, String)>,
}

#[derive(Debug)]
pub(crate) struct Kernel {
    pub signature: Signature,
    /// Bytes of static shared memory.
    pub shared_size: usize,
    /// Bytes of local memory for each thread, calls aside.
    pub local_size: usize,
    /// What it, or a function that it may call, asks of the driver.
    pub services: Services,
    pub(super) function: usize,
    /// Where each shared variable of the module starts, if this kernel uses it.
    pub(super) shared_offsets: Vec<u32>,
    /// Where dynamic shared memory starts.
    pub(super) dynamic_offset: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Services {
    pub prints: bool,
    pub uses_heap: bool,
    /// It reads the address of a cooperative launch's workspace.
    pub uses_grid: bool,
}

impl Services {
    pub fn add(&mut self, other: Self) {
        self.prints |= other.prints;
        self.uses_heap |= other.uses_heap;
        self.uses_grid |= other.uses_grid;
    }
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub size: usize,
    /// Whether it is `.const`.
    pub is_constant: bool,
    pub(super) bytes: Vec<u8>,
    pub(super) relocations: Vec<Relocation>,
}

#[derive(Debug)]
pub(crate) struct Reference {
    pub name: String,
    pub is_surface: bool,
}

/// One launch. The caller has checked the grid, the block and the sizes against the device's limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch<'a> {
    /// An index into [`Program::kernels`].
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The blocks in a cluster, if the launch or the kernel names them. They divide the grid.
    pub cluster: Option<[u32; 3]>,
    /// For a cooperative launch, the address of the memory where its blocks meet.
    pub workspace: Option<u64>,
    /// Bytes of dynamic shared memory.
    pub dynamic_shared: usize,
    /// The packed arguments.
    pub params: &'a [u8],
    /// The device address of each of [`Program::variables`].
    pub variables: &'a [u64],
    /// For each of [`Program::references`], a handle that the [`Device`] knows, or 0 if it is unbound.
    pub references: &'a [u64],
}

/// Why a text cannot run. Its message is the JIT's log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum CompileError {
    #[error(transparent)]
    Syntax(#[from] cuda_ptx::Error),
    #[error("PTX line {line}: {message}")]
    Rejected { line: u32, message: String },
    /// A card might run it.
    #[error("PTX line {line}: the simulator does not implement {subject}")]
    Unsupported { line: u32, subject: String },
}

impl Program {
    /// Decodes every function. The caller judges `.version` and `.target`, with [`cuda_ptx::header`].
    pub fn compile(text: &str) -> Result<Self, CompileError> {
        decode::program(&cuda_ptx::parse(text)?)
    }

    /// Runs a kernel to its end, and counts its warps' instructions in `f64`. Of several faults, that of the first block
    /// is reported.
    pub fn run(&self, launch: &Launch<'_>, device: &dyn Device) -> Result<u64, Box<Fault>> {
        machine::run(self, launch, device)
    }
}

impl Variable {
    /// Its first bytes, given the device address of each of [`Program::variables`]. The rest are zero.
    pub fn initial_bytes(&self, addresses: &[u64]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for relocation in &self.relocations {
            relocation.apply(&mut bytes, addresses);
        }
        bytes
    }
}
