//! A queue of tasks that the calling thread and its workers drain together.
//!
//! The caller runs tasks whenever it would otherwise wait, so the same code serves one thread and
//! many, and a busy thread pool only leaves the caller to work alone.

#[cfg(feature = "parallel")]
mod lent;

use std::collections::VecDeque;
use std::io;
use std::sync::{Condvar, Mutex, mpsc};

use crate::error::Result;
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
            let _closer = Closer(&pool);
            body(&pool)
        };
        #[cfg(feature = "parallel")]
        if let Some(lender) = &self.pool {
            return lent::with_helpers(lender, pool.threads - 1, &|| pool.work(), lead);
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

    fn run_one(&self) -> bool {
        let task = lock(&self.queue).pop();
        task.map(|task| task()).is_some()
    }
}

/// Releases the workers, also when the caller unwinds.
struct Closer<'pool, 'env>(&'pool Pool<'env>);

impl Drop for Closer<'_, '_> {
    fn drop(&mut self) {
        lock(&self.0.queue).closed = true;
        self.0.wake.notify_all();
    }
}

/// Tasks whose results come back in the order of submission.
pub(crate) struct Ordered<'pool, 'env, T> {
    pool: &'pool Pool<'env>,
    pending: VecDeque<mpsc::Receiver<Result<T>>>,
    is_urgent: bool,
}

impl<'pool, 'env, T: Send + 'env> Ordered<'pool, 'env, T> {
    pub fn new(pool: &'pool Pool<'env>) -> Self {
        Self { pool, pending: VecDeque::new(), is_urgent: false }
    }

    /// For short tasks that feed the others, and so go first.
    pub fn urgent(pool: &'pool Pool<'env>) -> Self {
        Self { is_urgent: true, ..Self::new(pool) }
    }

    /// The number of results that have not been taken.
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    pub fn submit(&mut self, task: impl FnOnce() -> Result<T> + Send + 'env) {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.pending.push_back(receiver);
        let mut queue = lock(&self.pool.queue);
        let lane = if self.is_urgent { &mut queue.urgent } else { &mut queue.tasks };
        lane.push_back(Box::new(move || drop(sender.send(task()))));
        if queue.sleepers > 0 {
            self.pool.wake.notify_one();
        }
    }

    /// Waits for the oldest result, working meanwhile. `None` means that nothing is pending.
    pub fn take(&mut self) -> Result<Option<T>> {
        let Some(receiver) = self.pending.pop_front() else { return Ok(None) };
        loop {
            if let Ok(result) = receiver.try_recv() {
                return result.map(Some);
            }
            if !self.pool.run_one() {
                let result = receiver.recv().map_err(|_| io::Error::other("a worker panicked"))?;
                return result.map(Some);
            }
        }
    }
}
