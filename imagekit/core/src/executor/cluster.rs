//! The seam to whatever runs tasks in other processes.

use std::any::Any;
use std::sync::Arc;

use crate::{Region, Result};

/// A part of a job, which needs nothing of the process that made it.
#[derive(Debug)]
pub struct Task {
    /// What is to be done, beside what its batch shares.
    pub order: Vec<u8>,
    /// The regions of images that the cluster must give it. Each image is known by the handle that its source offered.
    pub inputs: Vec<(Arc<dyn Any + Send + Sync>, Region)>,
}

/// Runs tasks elsewhere, in any order, and again if a worker is lost.
pub trait Cluster: Send + Sync {
    /// Runs a batch, and gives `take` the number and the result of each task once.
    ///
    /// # Errors
    /// Those of a task or of `take`, and if the job is cancelled.
    fn run(
        &self,
        shared: Vec<u8>,
        tasks: Vec<Task>,
        take: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()>;
}
