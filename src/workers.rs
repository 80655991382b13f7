//! The threads of one compilation, started only once there is work for two.

use std::num::NonZero;
use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) struct Workers {
    /// The most threads, or 0 for one per core.
    jobs: usize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    pub(crate) fn new(jobs: usize) -> Self {
        Self { jobs, pool: OnceLock::new() }
    }

    /// The pool, unless the calling thread should do the work alone. `tasks` is not asked for with one job.
    pub(crate) fn pool(&self, tasks: impl FnOnce() -> usize) -> Option<&ThreadPool> {
        let tasks = (self.jobs != 1).then(tasks).filter(|&tasks| tasks > 1)?;
        let start = || {
            let jobs = NonZero::new(self.jobs).or_else(|| std::thread::available_parallelism().ok())?;
            let threads = Some(jobs.get().min(tasks)).filter(|&threads| threads > 1)?;
            ThreadPoolBuilder::new().num_threads(threads).build().ok()
        };
        self.pool.get_or_init(start).as_ref()
    }

    /// The results, in the order of the items.
    pub(crate) fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
        match self.pool(|| items.len()) {
            // Kernels differ in size a thousandfold, so hand them out one by one.
            Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(work).collect()),
            None => items.iter().map(work).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_start_only_for_several_jobs_and_several_tasks() {
        let threads = |jobs, tasks| Workers::new(jobs).pool(|| tasks).map(ThreadPool::current_num_threads);
        assert_eq!(
            [threads(1, 9), threads(8, 1), threads(8, 3), threads(2, 9)],
            [None, None, Some(3), Some(2)]
        );
    }
}
