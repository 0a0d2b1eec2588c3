//! The life of a mount.

use std::fmt;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use fuser::{Session, SessionUnmounter};

use super::advice::{check_mount_point, explain};
use super::options::MountOptions;
use super::push::FilePusher;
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
#[derive(Clone)]
pub struct Unmounter {
    directory: PathBuf,
    device: Option<u64>,
    pusher: Arc<FilePusher>,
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
        let threads = options.threads(image.block_size());
        let config = options.config(threads);

        let served = ServedImage::new(image, options)?;
        let pusher = Arc::clone(&served.pusher);
        let session = Session::new(FuseServer::new(served), &directory, &config);
        let mut session = session.map_err(|error| cannot(explain(error, &config)))?;
        if threads > 1 {
            pusher.start(&session).map_err(cannot)?;
        }
        let unmounter = Arc::new(session.unmount_callable().into());
        let server =
            thread::Builder::new().name("mount".into()).spawn(|| session.run()).map_err(cannot)?;
        let device = device_at(&directory);
        Ok(Self {
            unmounter: Unmounter { directory, device, session: unmounter, pusher },
            server: Some(server),
        })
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
    /// If the system refuses, or the mount has been moved or covered by another.
    pub fn unmount(&self) -> Result<()> {
        self.pusher.stop();
        // Unmounting goes by path, and would take whatever is there now.
        let outcome = match self.device {
            Some(own) if device_at(&self.directory) != Some(own) => {
                match is_mounted_anywhere(own) {
                    true => Err(io::Error::other(
                        "the mount has been moved or covered, so unmount it by hand",
                    )),
                    false => Ok(()),
                }
            }
            _ => lock(&self.session).unmount(),
        };
        outcome.map_err(|error| BackhandError::host("unmount", &self.directory, error))
    }
}

impl fmt::Debug for Unmounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unmounter").field("directory", &self.directory).finish_non_exhaustive()
    }
}

/// The number that the kernel has given the filesystem at `path`.
fn device_at(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|it| it.dev())
}

fn is_mounted_anywhere(device: u64) -> bool {
    let wanted = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
    String::from_utf8_lossy(&mounts).lines().any(|line| line.split(' ').nth(2) == Some(&wanted))
}
