//! Both ends of a task: handing batches to Python's cluster, and running one on a worker.

use std::sync::mpsc::{Sender, channel};

use imagekit::cluster::{Cluster, Task};
use imagekit::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::image::{Image, bounds};
use crate::job::{Event, Job};

/// The cluster as a job sees it. The caller's thread does the talking, so that Ctrl-C ends the wait.
pub struct Dispatcher(pub Sender<Event>);

/// Tasks, and where the number and the result of each go.
pub struct Batch {
    shared: Vec<u8>,
    tasks: Vec<Task>,
    results: Sender<(usize, Vec<u8>)>,
}

impl Cluster for Dispatcher {
    fn run(
        &self,
        shared: Vec<u8>,
        tasks: Vec<Task>,
        take: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let ((results, arrived), count) = (channel(), tasks.len());
        _ = self.0.send(Event::Batch(Batch { shared, tasks, results }));
        // The caller's thread drops the batch if it has an exception to raise.
        (0..count).try_for_each(|_| {
            let (number, result) = arrived.recv().map_err(|_| Error::Cancelled)?;
            take(number, &result)
        })
    }
}

impl Batch {
    /// `cluster(shared, tasks)` is a generator of numbers with their results, and of `None` while it waits.
    pub fn run(
        self,
        cluster: &Bound<'_, PyAny>,
        attend: impl Fn(Python<'_>) -> PyResult<()>,
    ) -> PyResult<()> {
        let py = cluster.py();
        let task = |Task { order, inputs }| {
            let input = |(handle, region): &(std::sync::Arc<dyn std::any::Any + Send + Sync>, _)| {
                (
                    handle.downcast_ref::<Py<PyAny>>().expect("only Python offers images").clone_ref(py),
                    bounds(region),
                )
            };
            (PyBytes::new(py, &order), Vec::from_iter(inputs.iter().map(input)))
        };
        let results = cluster
            .call1((PyBytes::new(py, &self.shared), Vec::from_iter(self.tasks.into_iter().map(task))))?;
        let taken = results.try_iter()?.try_for_each(|item| {
            if let Some(result) = item?.extract::<Option<(usize, Bound<'_, PyBytes>)>>()? {
                _ = self.results.send((result.0, result.1.as_bytes().into()));
            }
            attend(py)
        });
        taken.and(results.call_method0("close").map(drop))
    }
}

/// The result of one task.
#[pyfunction]
pub fn run_task<'py>(
    py: Python<'py>,
    job: Job,
    shared: &[u8],
    order: &[u8],
    inputs: Vec<Py<Image>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.get().source()));
    Ok(PyBytes::new(py, &job.run(py, |kept| kept.worker()?.run(shared, order, &inputs))?))
}
