//! Handing small files to the kernel before it asks for them.
//!
//! A program that walks a tree, such as `tar` or `grep -r`, would cause one request for each file, and
//! spend most of its time waiting to be woken. Inodes are numbered in the order of a walk, so the next
//! files are known.
//!
//! The kernel locks a page while it is being read, and a store to that page waits, even past SIGKILL.
//! So files are stored only while their one reader waits for our answer, and never with one thread.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use fuser::{INodeNo, Notifier};

/// Each request that follows the walk doubles the files that go along with it, up to this.
const MAX_FILES: u64 = 32;
/// Directories, links and larger files lie between those of a walk.
const MAX_GAP: u64 = 4;

#[derive(Default)]
struct WalkState {
    /// The last node that was read or stored.
    node: u64,
    files: u64,
}

#[derive(Default)]
pub(super) struct FilePusher {
    /// Set once the mount stands, if another thread can answer while one stores.
    pub notifier: OnceLock<Notifier>,
    reads_under_way: AtomicUsize,
    walk: Mutex<WalkState>,
}

impl FilePusher {
    /// Runs the whole of a read request.
    pub fn during_read<T>(&self, serve: impl FnOnce() -> T) -> T {
        self.reads_under_way.fetch_add(1, SeqCst);
        let outcome = serve();
        self.reads_under_way.fetch_sub(1, SeqCst);
        outcome
    }

    /// Called before the read of all of `node` is answered. `next` is offered the nodes that follow, with
    /// a function that stores one's content, and tells whether to go on.
    pub fn follow(&self, node: INodeNo, mut next: impl FnMut(INodeNo, &dyn Fn(&[u8])) -> bool) {
        let (Some(notifier), Ok(mut walk)) = (self.notifier.get(), self.walk.try_lock()) else {
            return;
        };
        let is_walking = node.0 > walk.node && node.0 - walk.node <= MAX_GAP;
        // A walk jumps whenever it leaves a directory, so one jump only slows it down.
        walk.files = if is_walking { (2 * walk.files + 1).min(MAX_FILES) } else { walk.files / 2 };
        walk.node = node.0;
        for node in (node.0 + 1..).take(walk.files as usize).map(INodeNo) {
            // A store fails if the kernel has forgotten the inode, which then asks by itself.
            if self.reads_under_way.load(SeqCst) > 1
                || !next(node, &|content| drop(notifier.store(node, 0, content)))
            {
                break;
            }
            walk.node = node.0;
        }
    }
}
