//! Ending an operation from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{BackhandError, Result};

/// A switch that ends operations with [`BackhandError::Cancelled`]. Its clones are the same switch.
///
/// A cancelled operation cleans up as it does after any other error, so no file stays half-written.
/// Hand it to [`Image::with_cancellation`](crate::Image::with_cancellation) or to
/// [`FilesystemWriter::set_cancellation`](crate::FilesystemWriter::set_cancellation).
///
/// ```
/// use backhand::{BackhandError, Cancellation, Image};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let cancellation = Cancellation::new();
/// let image = Image::open(path)?.with_cancellation(&cancellation);
/// std::thread::spawn(move || cancellation.cancel()).join().unwrap();
/// let error = image.verify(&Default::default()).unwrap_err();
/// assert!(matches!(error.cause(), BackhandError::Cancelled));
/// # Ok::<(), BackhandError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A switch that is off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns it on, for good. This is one atomic store, so a signal handler may call it.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether it is on.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(BackhandError::Cancelled) } else { Ok(()) }
    }
}
