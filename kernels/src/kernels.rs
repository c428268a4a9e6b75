use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_driver::{Context, Error, Function, Grid, KernelArgs, Result, Stream};

use crate::preload::Group;

/// The threads of every block, as in `cuda/images.cuh`.
pub(crate) const THREADS: usize = 256;
pub(crate) const WARPS: usize = THREADS / 32;

/// The end of an instruction whose last operand is chosen when the kernel is loaded.
const SPECIALISED: &str = "10; // specialised";

/// A file of PTX.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub name: &'static str,
    pub ptx: &'static str,
}

/// The [`Source`] compiled from `cuda/NAME.cu`.
macro_rules! source {
    ($name:literal) => {
        $crate::kernels::Source {
            name: $name,
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/", $name, ".ptx")),
        }
    };
}
pub(crate) use source;

/// The kernels of one context. Each is loaded when it is first used, so keep this object.
///
/// Methods queue their work on the stream that they are given. Those that return host values wait for it.
pub struct Kernels {
    context: Context,
    /// By name and constant. Each has a lock of its own, so that compiling one holds up only those who need it.
    loaded: Mutex<HashMap<(String, Option<u32>), Slot>>,
    pub(crate) preloaded: Mutex<HashSet<Group>>,
}

type Slot = Arc<Mutex<Option<Function>>>;

impl Kernels {
    /// Kernels for the streams and memory of `context`.
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), loaded: Mutex::default(), preloaded: Mutex::default() }
    }

    /// The context that the kernels run in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The kernel whose name is the words joined by underscores. Names are unique in the crate.
    pub(crate) fn function(&self, source: &Source, words: &[&str]) -> Result<Function> {
        self.specialised(source, words, None)
    }

    /// The same, compiled with this `constant` in the place of each [`SPECIALISED`] operand.
    pub(crate) fn specialised(
        &self,
        source: &Source,
        words: &[&str],
        constant: Option<u32>,
    ) -> Result<Function> {
        let slot = Arc::clone(lock(&self.loaded).entry((words.join("_"), constant)).or_default());
        let mut slot = lock(&slot);
        match &*slot {
            Some(function) => Ok(function.clone()),
            None => Ok(slot.insert(self.load(source, &words.join("_"), constant)?).clone()),
        }
    }

    /// The driver compiles all of the PTX that it is given, and a file has many kernels of which a job needs few.
    fn load(&self, source: &Source, name: &str, constant: Option<u32>) -> Result<Function> {
        // What cannot be cut out is left to the driver, whose error says more.
        let ptx = cuda_ptx::excerpt(source.ptx, name).ok().flatten().unwrap_or_else(|| source.ptx.into());
        let ptx =
            constant.into_iter().fold(ptx, |ptx, constant| ptx.replace(SPECIALISED, &format!("{constant};")));
        self.context.load_ptx_concurrently(&ptx)?.function(name)
    }

    pub(crate) fn was_asked_for(&self, name: &str, constant: Option<u32>) -> bool {
        lock(&self.loaded).contains_key(&(name.to_owned(), constant))
    }

    /// Launches `parts` blocks for each of `items` items, or nothing if there is none.
    ///
    /// # Safety
    /// The arguments are such that the kernel stays within their memory.
    pub(crate) unsafe fn launch<Kinds>(
        &self,
        stream: &Stream,
        (source, name): (&Source, &[&str]),
        [items, parts]: [usize; 2],
        arguments: impl KernelArgs<Kinds>,
    ) -> Result<()> {
        let blocks = blocks(items, parts)?;
        if blocks == 0 {
            return Ok(());
        }
        let grid = Grid::new([blocks], [THREADS]);
        // SAFETY: the caller's promise.
        unsafe { stream.launch(&self.function(source, name)?, grid, arguments) }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many blocks `parts` for each of `items` make, if one launch can have them.
pub(crate) fn blocks(items: usize, parts: usize) -> Result<usize> {
    items.checked_mul(parts).filter(|&blocks| blocks <= i32::MAX as usize).ok_or_else(|| {
        Error::invalid_input(format_args!("a batch of {items} is too large for one launch; do it in parts"))
    })
}

impl fmt::Debug for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernels").field("context", &self.context).finish_non_exhaustive()
    }
}
