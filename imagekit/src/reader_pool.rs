use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// Threads that only read, so that they and the current pool's never keep each other waiting.
pub(crate) fn reader_pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::NoThreads { reason: error.to_string() })
}
