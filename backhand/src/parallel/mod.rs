//! A queue of tasks that the calling thread and its workers drain together.
//!
//! The caller runs tasks whenever it would otherwise wait, so the same code serves one thread and
//! many, and a busy thread pool only leaves the caller to work alone.

mod in_order;
#[cfg(feature = "parallel")]
mod lent;
mod pool;

pub(crate) use in_order::InOrder;
pub use pool::Parallelism;
pub(crate) use pool::Pool;

// OLD
use crate::error::Result;
use std::collections::VecDeque;
use std::io;
use std::sync::mpsc;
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
        self.pool.push(Box::new(move || drop(sender.send(task()))), self.is_urgent);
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
