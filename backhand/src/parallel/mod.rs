//! A queue of tasks that the calling thread and its workers drain together.
//!
//! The caller runs tasks whenever it would otherwise wait, so the same code serves one thread and
//! many, and a busy thread pool only leaves the caller to work alone. Workers start with the second
//! task, so an operation that has next to nothing to do starts none.

mod in_order;
mod lent;
mod pool;

pub(crate) use in_order::InOrder;
pub use pool::Parallelism;
pub(crate) use pool::Pool;
