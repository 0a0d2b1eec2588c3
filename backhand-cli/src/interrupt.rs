//! Holds back a signal until what is half-written has been removed.
//!
//! The handler only cancels the work. That then fails and cleans up as after any error, and the
//! process ends by the same signal. No thread is needed.

#![allow(unsafe_code, reason = "installs signal handlers")]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use backhand::Cancellation;
use libc::c_int;

static CANCELLATION: OnceLock<Cancellation> = OnceLock::new();
/// The signal that came, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// What a signal cancels. Hand it to each image and writer.
pub fn cancellation() -> &'static Cancellation {
    CANCELLATION.get_or_init(Cancellation::new)
}

/// The signals that end a process, but for those that report a fault in it.
fn fatal_signals() -> impl Iterator<Item = c_int> {
    use libc::*;
    let everywhere = [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGVTALRM,
        SIGPROF, SIGABRT,
    ];
    #[cfg(target_os = "linux")]
    return everywhere.into_iter().chain([SIGIO, SIGPWR]).chain(SIGRTMIN()..=SIGRTMAX());
    #[cfg(not(target_os = "linux"))]
    everywhere.into_iter()
}

extern "C" fn note(signal: c_int) {
    let _ = CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst);
    CANCELLATION.get().inspect(|cancellation| cancellation.cancel());
}

/// Gives `signal` the handler `new` if it has `old`, and tells whether it had.
fn exchange(signal: c_int, old: libc::sighandler_t, new: libc::sighandler_t) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, which outlives both calls. Our one handler touches only
    // atomics. Without SA_RESTART, a write that waits on a full pipe gets to see the signal.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != old
        {
            return false;
        }
        (action.sa_sigaction, action.sa_flags) = (new, 0);
        libc::sigaction(signal, &action, std::ptr::null_mut()) == 0
    }
}

/// Runs `work`, which must heed [`cancellation`], and lets a signal take effect only after it.
/// A signal that the parent has us ignore, as `nohup` does, stays ignored.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    cancellation();
    let handler = note as extern "C" fn(c_int) as libc::sighandler_t;
    let handled: Vec<_> =
        fatal_signals().filter(|it| exchange(*it, libc::SIG_DFL, handler)).collect();
    let outcome = work();
    handled.into_iter().for_each(|signal| _ = exchange(signal, handler, libc::SIG_DFL));
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        // SAFETY: the call takes only an integer.
        unsafe { libc::raise(signal) };
    }
    outcome
}

/// The signals that ask a server to end, held back for a thread that waits for them.
#[cfg(all(target_os = "linux", feature = "mount"))]
pub struct Termination(nix::sys::signal::SigSet);

#[cfg(all(target_os = "linux", feature = "mount"))]
impl Termination {
    /// Holds them back in this thread and in all that it starts. An ignored signal stays ignored.
    pub fn hold() -> std::io::Result<Self> {
        use nix::sys::signal::{SigSet, Signal};
        let is_default = |it: &Signal| exchange(*it as c_int, libc::SIG_DFL, libc::SIG_DFL);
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
