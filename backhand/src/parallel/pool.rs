//! The queue of tasks, and the threads that drain it.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};

use crate::sync::lock;

/// How many threads an operation uses. The default is one for each processor.
///
/// Without the `parallel` feature, every operation runs on the calling thread alone.
#[derive(Debug, Clone, Default)]
pub struct Parallelism {
    threads: Option<usize>,
    #[cfg(feature = "parallel")]
    pool: Option<std::sync::Arc<rayon::ThreadPool>>,
}

impl Parallelism {
    /// Uses `count` threads, the calling one included. With 0 or 1, none is started.
    pub fn threads(count: usize) -> Self {
        Self::default().at_most(count)
    }

    /// Borrows threads from `pool` instead of starting any.
    #[cfg(feature = "parallel")]
    pub fn pool(pool: std::sync::Arc<rayon::ThreadPool>) -> Self {
        Self { threads: Some(pool.current_num_threads()), pool: Some(pool) }
    }

    /// The number of threads that will work.
    pub fn thread_count(&self) -> usize {
        if !cfg!(feature = "parallel") {
            return 1;
        }
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub(crate) fn at_most(mut self, count: usize) -> Self {
        self.threads = Some(self.threads.map_or(count, |threads| threads.min(count)).max(1));
        self
    }

    /// Runs `body` with a pool. Tasks that have not started when it returns are dropped.
    pub(crate) fn run<'env, R>(&self, body: impl FnOnce(&Pool<'env>) -> R) -> R {
        let pool =
            Pool { queue: Mutex::default(), wake: Condvar::new(), threads: self.thread_count() };
        let lead = || {
            let _closer = CloseOnDrop(&pool);
            body(&pool)
        };
        #[cfg(feature = "parallel")]
        if let Some(lender) = &self.pool {
            return super::lent::with_helpers(lender, pool.threads - 1, &|| pool.work(), lead);
        }
        std::thread::scope(|scope| {
            for _ in 1..pool.threads {
                if std::thread::Builder::new().spawn_scoped(scope, || pool.work()).is_err() {
                    // The threads that did start, or the caller alone, do all the work.
                    break;
                }
            }
            lead()
        })
    }
}

type Task<'env> = Box<dyn FnOnce() + Send + 'env>;

#[derive(Default)]
struct Queue<'env> {
    urgent: VecDeque<Task<'env>>,
    tasks: VecDeque<Task<'env>>,
    sleepers: usize,
    closed: bool,
}

impl<'env> Queue<'env> {
    fn pop(&mut self) -> Option<Task<'env>> {
        self.urgent.pop_front().or_else(|| self.tasks.pop_front())
    }
}

pub(crate) struct Pool<'env> {
    queue: Mutex<Queue<'env>>,
    wake: Condvar,
    threads: usize,
}

impl<'env> Pool<'env> {
    pub fn threads(&self) -> usize {
        self.threads
    }

    fn work(&self) {
        let mut queue = lock(&self.queue);
        while !queue.closed {
            if let Some(task) = queue.pop() {
                drop(queue);
                task();
                queue = lock(&self.queue);
            } else {
                queue.sleepers += 1;
                queue = self.wake.wait(queue).unwrap_or_else(|poisoned| poisoned.into_inner());
                queue.sleepers -= 1;
            }
        }
    }

    /// An urgent task goes before all others.
    pub(super) fn push(&self, task: Task<'env>, is_urgent: bool) {
        let mut queue = lock(&self.queue);
        let lane = if is_urgent { &mut queue.urgent } else { &mut queue.tasks };
        lane.push_back(task);
        if queue.sleepers > 0 {
            self.wake.notify_one();
        }
    }

    /// Runs a task on this thread, and tells whether there was one.
    pub(super) fn run_one(&self) -> bool {
        let task = lock(&self.queue).pop();
        task.map(|task| task()).is_some()
    }
}

/// Releases the workers, also when the caller unwinds.
struct CloseOnDrop<'pool, 'env>(&'pool Pool<'env>);

impl Drop for CloseOnDrop<'_, '_> {
    fn drop(&mut self) {
        lock(&self.0.queue).closed = true;
        self.0.wake.notify_all();
    }
}
