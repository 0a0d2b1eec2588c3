//! Long work that Ctrl-C can end.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use backhand::Cancellation;
use pyo3::prelude::*;

use crate::errors::{OrRaise, Result};

const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

/// Runs `work` without the GIL, and cancels it if a signal handler raises an exception.
///
/// Python runs handlers only on its main thread, and only when asked. So the work goes to another
/// thread, and this one keeps asking. It returns once the work has cleaned up.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Cancellation) -> Result<T> + Send,
) -> PyResult<T> {
    let cancellation = &Cancellation::new();
    let outcome = py.detach(|| {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().spawn_scoped(scope, move || {
                let _running = running;
                work(cancellation)
            })?;
            while ended.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals().inspect_err(|_| cancellation.cancel()))?;
            }
            PyResult::Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    });
    outcome?.or_raise(py)
}
