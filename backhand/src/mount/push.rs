//! Handing small files to the kernel before it asks for them.
//!
//! A program that walks a tree, such as `tar` or `grep -r`, would cause one request for each file, and
//! spend most of its time waiting to be woken. Inodes are numbered in the order of a walk, so the next
//! files are known.
//!
//! The kernel locks a page while a read of it is unanswered, and a store to that page waits, even past
//! SIGKILL. Were the other threads killed just then, nobody would answer, and the process could never
//! end. So files are stored only while one reader has had the mount to itself for a while, and is waiting.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

use fuser::{Filesystem, INodeNo, Notifier, Session};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::sync::lock;

/// Each request that follows the walk doubles the files that go along with it, up to this.
const MAX_FILES: u64 = 32;
/// Directories, links and larger files lie between those of a walk.
const MAX_GAP: u64 = 4;
/// How many small files one thread must have read, with no sign of another, before any is stored.
const LONE_READS: u32 = 128;

struct StoreChannel {
    notifier: Notifier,
    /// It is readable while a request waits for a thread.
    device: OwnedFd,
}

#[derive(Default)]
struct WalkState {
    channel: Option<StoreChannel>,
    /// The last node that was read or stored.
    node: u64,
    files: u64,
}

#[derive(Default)]
pub(super) struct FilePusher {
    reads_under_way: AtomicUsize,
    /// The thread that made the latest read, and how many small files it has read alone.
    reader: AtomicU32,
    lone_reads: AtomicU32,
    walk: Mutex<WalkState>,
}

impl FilePusher {
    /// The session must have another thread, which can answer while one stores.
    pub fn start(&self, session: &Session<impl Filesystem>) -> io::Result<()> {
        let device = session.as_fd().try_clone_to_owned()?;
        lock(&self.walk).channel = Some(StoreChannel { notifier: session.notifier(), device });
        Ok(())
    }

    /// Returns when no store is under way, and none will follow.
    pub fn stop(&self) {
        lock(&self.walk).channel = None;
    }

    /// Runs the whole of a read request of the thread `reader`.
    pub fn during_read<T>(&self, reader: u32, serve: impl FnOnce() -> T) -> T {
        if self.reader.swap(reader, SeqCst) != reader {
            self.lone_reads.store(0, SeqCst);
        }
        self.reads_under_way.fetch_add(1, SeqCst);
        let outcome = serve();
        self.reads_under_way.fetch_sub(1, SeqCst);
        outcome
    }

    /// Called before the read of all of `node` is answered. `next` is offered the nodes that follow, with
    /// a function that stores one's content, and tells whether to go on.
    pub fn follow(&self, node: INodeNo, mut next: impl FnMut(INodeNo, &dyn Fn(&[u8])) -> bool) {
        let Ok(mut walk) = self.walk.try_lock() else { return };
        let WalkState { channel: Some(channel), node: last, files } = &mut *walk else { return };
        let is_walking = node.0 > *last && node.0 - *last <= MAX_GAP;
        // A walk jumps whenever it leaves a directory, so one jump only slows it down.
        *files = if is_walking { (2 * *files + 1).min(MAX_FILES) } else { *files / 2 };
        *last = node.0;
        if !self.is_alone(channel) {
            self.lone_reads.fetch_add(1, SeqCst);
            return;
        }
        for node in (node.0 + 1..).take(*files as usize).map(INodeNo) {
            let store = |content: &[u8]| {
                // It fails if the kernel has forgotten the inode, which then asks by itself.
                let _ = self.is_alone(channel).then(|| channel.notifier.store(node, 0, content));
            };
            if self.lone_reads.load(SeqCst) < LONE_READS || !next(node, &store) {
                break;
            }
            *last = node.0;
        }
    }

    /// Whether the request that is being served is the only one, as those before it have been.
    fn is_alone(&self, channel: &StoreChannel) -> bool {
        let waiting =
            poll(&mut [PollFd::new(&channel.device, PollFlags::IN)], Some(&Timespec::default()));
        if waiting != Ok(0) || self.reads_under_way.load(SeqCst) > 1 {
            self.lone_reads.store(0, SeqCst);
        }
        self.lone_reads.load(SeqCst) >= LONE_READS
    }
}
