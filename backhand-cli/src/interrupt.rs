//! Holds back a signal until what is half-written has been removed.
//!
//! The handler only cancels the work. That then fails and cleans up as after any error, and the
//! process ends by the same signal. No thread is needed.

#![allow(unsafe_code, reason = "raises a signal")]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use backhand::Cancellation;
use libc::c_int;

use crate::host::{exchange_handler, fatal_signals};

static CANCELLATION: OnceLock<Cancellation> = OnceLock::new();
/// The signal that came, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// What a signal cancels. Hand it to each image and writer.
pub fn cancellation() -> &'static Cancellation {
    CANCELLATION.get_or_init(Cancellation::new)
}

extern "C" fn note(signal: c_int) {
    let _ = CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst);
    CANCELLATION.get().inspect(|cancellation| cancellation.cancel());
}

/// Runs `work`, which must heed [`cancellation`], and lets a signal take effect only after it.
/// A signal that the parent has us ignore, as `nohup` does, stays ignored.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    cancellation();
    let handler = note as extern "C" fn(c_int) as libc::sighandler_t;
    let handled: Vec<_> =
        fatal_signals().filter(|it| exchange_handler(*it, libc::SIG_DFL, handler)).collect();
    let outcome = work();
    handled.into_iter().for_each(|signal| _ = exchange_handler(signal, handler, libc::SIG_DFL));
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        // SAFETY: the call takes only an integer.
        unsafe { libc::raise(signal) };
    }
    outcome
}

/// The signals that ask a server to end, held back for a thread that waits for them.
#[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
pub struct Termination(nix::sys::signal::SigSet);

#[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
impl Termination {
    /// Holds them back in this thread and in all that it starts. An ignored signal stays ignored.
    pub fn hold() -> std::io::Result<Self> {
        use nix::sys::signal::{SigSet, Signal};
        let is_default = |it: &Signal| exchange_handler(*it as c_int, libc::SIG_DFL, libc::SIG_DFL);
        let signals = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];
        let set: SigSet = signals.into_iter().filter(is_default).collect();
        set.thread_block()?;
        Ok(Self(set))
    }

    /// Calls `end` on another thread when one comes.
    pub fn then(self, end: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        std::thread::Builder::new().spawn(move || self.0.wait().map(|_| end())).map(drop)
    }
}
