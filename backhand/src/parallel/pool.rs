//! The queue of tasks, and the threads that drain it.

use std::collections::VecDeque;
use std::sync::{Condvar, LazyLock, Mutex};
use std::thread::{self, JoinHandle};

use super::lent::WorkOffer;
use crate::sync::lock;

/// Asking reads several files, which is too slow for each line of a script.
static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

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
        self.threads.unwrap_or_else(|| *PROCESSORS)
    }

    pub(crate) fn at_most(mut self, count: usize) -> Self {
        self.threads = Some(self.threads.map_or(count, |threads| threads.min(count)).max(1));
        self
    }

    /// Runs `body` with a pool. Tasks that have not started when it returns are dropped.
    pub(crate) fn run<'env, R>(&self, body: impl FnOnce(&Pool<'env>) -> R) -> R {
        let pool = Pool {
            queue: Mutex::default(),
            wake: Condvar::new(),
            threads: self.thread_count(),
            #[cfg(feature = "parallel")]
            lender: self.pool.clone(),
            offer: WorkOffer::default(),
            started: Mutex::default(),
        };
        let result = pool.offer.during(&|| pool.work(), || {
            let _closer = CloseOnDrop(&pool);
            body(&pool)
        });
        let started = std::mem::take(&mut *lock(&pool.started));
        if let Err(panic) = started.into_iter().try_for_each(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
        result
    }
}

type Task<'env> = Box<dyn FnOnce() + Send + 'env>;

#[derive(Default)]
struct Queue<'env> {
    urgent: VecDeque<Task<'env>>,
    tasks: VecDeque<Task<'env>>,
    pushed: u64,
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
    #[cfg(feature = "parallel")]
    lender: Option<std::sync::Arc<rayon::ThreadPool>>,
    offer: WorkOffer,
    started: Mutex<Vec<JoinHandle<()>>>,
}

impl<'env> Pool<'env> {
    pub fn threads(&self) -> usize {
        self.threads
    }

    fn start_workers(&self) {
        for _ in 1..self.threads {
            let offer = self.offer.clone();
            let help = move || offer.take_up();
            #[cfg(feature = "parallel")]
            if let Some(lender) = &self.lender {
                // rayon would abort the process. The caller gets an error for the lost task instead.
                let help = std::panic::AssertUnwindSafe(help);
                lender.spawn(|| drop(std::panic::catch_unwind(help)));
                continue;
            }
            // If none can be started, those that were, or the caller alone, do all the work.
            let Ok(thread) = thread::Builder::new().spawn(help) else { break };
            lock(&self.started).push(thread);
        }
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
        queue.pushed += 1;
        if queue.pushed == 2 {
            drop(queue);
            self.start_workers();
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
