//! The one loop that submits tasks and takes their results in order, under a budget.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc;

use super::pool::Pool;
use crate::error::Result;

/// Tasks whose results come back in the order of submission, so that no output depends on timing.
/// At most `backlog` of them are pending, which bounds the memory of their inputs and results.
pub(crate) struct InOrder<'pool, 'env, T> {
    pool: &'pool Pool<'env>,
    pending: VecDeque<mpsc::Receiver<Result<T>>>,
    backlog: usize,
    is_urgent: bool,
}

impl<'pool, 'env, T: Send + 'env> InOrder<'pool, 'env, T> {
    pub fn new(pool: &'pool Pool<'env>, backlog: usize) -> Self {
        Self { pool, pending: VecDeque::new(), backlog, is_urgent: false }
    }

    /// For short tasks that feed the others, and so go first.
    pub fn urgent(self) -> Self {
        Self { is_urgent: true, ..self }
    }

    /// The number of results that have not been taken.
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    /// For a caller who produces tasks: adds one, and returns the oldest result if that makes the
    /// backlog overflow. [`take`](Self::take) gets the rest at the end.
    pub fn submit(&mut self, task: impl FnOnce() -> Result<T> + Send + 'env) -> Result<Option<T>> {
        self.start(task);
        if self.pending.len() > self.backlog { self.take() } else { Ok(None) }
    }

    /// For a caller who wants results: fills the backlog with what `next_task` gives, and returns
    /// the oldest result. `None` means that there is no task left.
    pub fn take_after_refill<F>(
        &mut self,
        mut next_task: impl FnMut() -> Result<Option<F>>,
    ) -> Result<Option<T>>
    where
        F: FnOnce() -> Result<T> + Send + 'env,
    {
        while self.pending.len() < self.backlog.max(1)
            && let Some(task) = next_task()?
        {
            self.start(task);
        }
        self.take()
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

    fn start(&mut self, task: impl FnOnce() -> Result<T> + Send + 'env) {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.pending.push_back(receiver);
        self.pool.push(Box::new(move || drop(sender.send(task()))), self.is_urgent);
    }
}
