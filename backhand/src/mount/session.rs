//! The life of a mount.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use fuser::{Session, SessionUnmounter};

use super::advice::{check_mount_point, explain};
use super::options::MountOptions;
use super::served::ServedImage;
use super::server::FuseServer;
use crate::error::{BackhandError, Result};
use crate::image::Image;
use crate::sync::lock;

/// An image that is mounted, and served by threads of this process. Dropping it unmounts.
///
/// The image's [limits](crate::Limits) bound each request. A request that meets damage fails with
/// `EIO`, and the mount lives on.
#[derive(Debug)]
pub struct Mount {
    unmounter: Unmounter,
    server: Option<JoinHandle<io::Result<()>>>,
}

/// Ends a [`Mount`] from any thread.
#[derive(Debug, Clone)]
pub struct Unmounter {
    directory: PathBuf,
    session: Arc<Mutex<SessionUnmounter>>,
}

impl Mount {
    /// A [cache](crate::OpenOptions::cache_size) of this size suits an image that is to be mounted.
    pub const CACHE_SIZE: usize = 60 << 20;

    /// Mounts `image` on `directory`, and returns when it can be used. An ordinary user needs the
    /// program `fusermount3`. The [module](super) has an example.
    ///
    /// # Errors
    ///
    /// If the root of the mount cannot be read or is no directory, or the system refuses. The message
    /// then says what to do.
    pub fn new(
        image: &Image<'static>,
        directory: impl AsRef<Path>,
        options: MountOptions,
    ) -> Result<Self> {
        let given = directory.as_ref();
        let cannot = |error| BackhandError::host("mount on", given, error);
        let directory =
            check_mount_point(given).and_then(|()| given.canonicalize()).map_err(cannot)?;
        let config = options.config();
        let admits_others = options.admits_others();
        let has_spare_thread = options.threads() > 1;
        let served = ServedImage::new(image, options)?;
        let pusher = Arc::clone(&served.pusher);
        let session = Session::new(FuseServer::new(served), &directory, &config);
        let mut session = session.map_err(|error| cannot(explain(error, admits_others)))?;
        if has_spare_thread {
            pusher.notifier.get_or_init(|| session.notifier());
        }
        let unmounter =
            Unmounter { directory, session: Arc::new(session.unmount_callable().into()) };
        let server =
            thread::Builder::new().name("mount".into()).spawn(|| session.run()).map_err(cannot)?;
        Ok(Self { unmounter, server: Some(server) })
    }

    /// A handle that ends this mount.
    pub fn unmounter(&self) -> Unmounter {
        self.unmounter.clone()
    }

    /// Waits until it has been unmounted, by an [`Unmounter`] or by any program, and its last file is closed.
    ///
    /// # Errors
    ///
    /// If the connection to the kernel has failed.
    pub fn wait(mut self) -> Result<()> {
        let ended = self.server.take().map_or(Ok(Ok(())), JoinHandle::join);
        let ended = ended.unwrap_or_else(|_| Err(io::Error::other("a thread has panicked")));
        ended.map_err(|error| BackhandError::host("serve", &self.unmounter.directory, error))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        // Whoever wants to hear of a failure calls the unmounter.
        let _ = self.unmounter.unmount();
    }
}

impl Unmounter {
    /// Takes the mount away at once, unless it has gone already. Files that are open in it stay
    /// readable while this process lives.
    ///
    /// # Errors
    ///
    /// If the system refuses.
    pub fn unmount(&self) -> Result<()> {
        lock(&self.session)
            .unmount()
            .map_err(|error| BackhandError::host("unmount", &self.directory, error))
    }
}
