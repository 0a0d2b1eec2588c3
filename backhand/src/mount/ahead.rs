//! Decoding the blocks that a reader is about to ask for, on other threads.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use crate::image::Image;
use crate::model::{Metadata, Piece, Storage, Tail};
use crate::sync::lock;

/// How far beyond a read its file is decoded, unless that is less than a block for each thread.
const DISTANCE: u64 = 1 << 20;
/// The kernel's first reads of a file are shorter than this, and grow.
const MIN_STEP: u64 = 32 << 10;
const FRAGMENTS_AHEAD: u32 = 4;
/// How many files can be read from start to end at once and still be followed.
const FOLLOWED_FILES: usize = 16;
const QUEUE_LEN: usize = 256;

/// Where the latest read of a file ended.
type ReadPosition = Arc<AtomicU64>;

/// A file that has been read lately.
struct FollowedFile {
    id: u64,
    read_to: ReadPosition,
    /// Where the blocks end that have been handed to the threads.
    queued_to: u64,
}

pub(super) struct DecodeAhead {
    image: Image<'static>,
    /// The threads end when this is dropped.
    queue: SyncSender<(Piece, ReadPosition)>,
    distance: u64,
    files: Mutex<VecDeque<FollowedFile>>,
    /// The fragment block of the latest small file.
    fragment: AtomicU32,
}

impl DecodeAhead {
    pub fn start(image: &Image<'static>, threads: usize) -> io::Result<Self> {
        let (queue, pieces) = sync_channel::<(Piece, ReadPosition)>(QUEUE_LEN);
        let pieces = Arc::new(Mutex::new(pieces));
        for _ in 0..threads {
            let pieces = Arc::clone(&pieces);
            let image = image.clone();
            std::thread::Builder::new().name("decode-ahead".into()).spawn(move || {
                for (piece, read_to) in std::iter::from_fn(|| lock(&pieces).recv().ok()) {
                    // A reader who has overtaken us has decoded it, and needs it no more.
                    if read_to.load(Relaxed) <= piece.offset {
                        // Damage is reported to whoever reads the block.
                        let _ = image.cached_piece(&piece);
                    }
                }
            })?;
        }
        let distance = DISTANCE.max(threads as u64 * u64::from(image.block_size()));
        Ok(Self {
            image: image.clone(),
            queue,
            distance,
            files: Mutex::default(),
            fragment: AtomicU32::new(0),
        })
    }

    /// Takes note of a read that is about to be served, and tells whether it goes on from an earlier one.
    pub fn note(&self, file: &Metadata, read: Range<u64>) -> bool {
        let Ok(stored) = file.stored_file() else { return false };
        if let Some(tail) = stored.body.tail.filter(|_| read.end >= stored.body.size) {
            self.note_fragment(tail.fragment);
        }
        let block_size = u64::from(self.image.block_size());
        if stored.body.size <= block_size {
            return false;
        }
        let Some((wanted, read_to)) = self.advance(file.id(), read) else { return false };
        let wanted = wanted.start.next_multiple_of(block_size)..wanted.end.min(stored.body.size);
        if !wanted.is_empty()
            && let Ok(pieces) = self.image.pieces_from(&stored, wanted.start)
        {
            let pieces = pieces.map_while(Result::ok).take_while(|piece| piece.offset < wanted.end);
            pieces
                .filter(|piece| !piece.is_hole())
                .for_each(|piece| self.submit(piece, Arc::clone(&read_to)));
        }
        true
    }

    /// Starts on a large file that a walk is about to read.
    pub fn expect(&self, file: &Metadata) {
        // The first read of a file only makes it known.
        self.advance(file.id(), 0..0);
        self.note(file, 0..0);
    }

    /// The part of a file that is due to be decoded after `read`, unless that is at a random place.
    fn advance(&self, id: u64, read: Range<u64>) -> Option<(Range<u64>, ReadPosition)> {
        let mut files = lock(&self.files);
        let step = (read.end - read.start).max(MIN_STEP);
        // The kernel has two reads of a file under way, which may overtake each other.
        let is_continued = |it: &FollowedFile| {
            it.id == id && it.read_to.load(Relaxed).abs_diff(read.start) <= 2 * step
        };
        let Some(mut file) = files.iter().position(is_continued).and_then(|at| files.remove(at))
        else {
            files.push_front(FollowedFile {
                id,
                read_to: Arc::new(read.end.into()),
                queued_to: read.end,
            });
            files.truncate(FOLLOWED_FILES);
            return None;
        };
        let from = file.queued_to.max(read.end);
        // The distance grows with the reads, so that a look at a file's header costs little.
        file.queued_to = from.max(read.end + self.distance.min(8 * step));
        file.read_to.store(read.end, Relaxed);
        let due = (from..file.queued_to, Arc::clone(&file.read_to));
        files.push_front(file);
        Some(due)
    }

    /// Small files are packed in the order of a walk, so a walk asks for one fragment block after another.
    fn note_fragment(&self, fragment: u32) {
        let previous = self.fragment.swap(fragment, Relaxed);
        if !matches!(fragment.checked_sub(previous), Some(1..=FRAGMENTS_AHEAD)) {
            return;
        }
        for reached in previous + 1..=fragment {
            let next = Tail { fragment: reached.saturating_add(FRAGMENTS_AHEAD), offset: 0 };
            self.submit(
                Piece { offset: 0, len: 0, storage: Storage::Tail(next) },
                ReadPosition::default(),
            );
        }
    }

    fn submit(&self, piece: Piece, read_to: ReadPosition) {
        // If the threads are that far behind, the reader will decode it sooner itself.
        let _ = self.queue.try_send((piece, read_to));
    }
}
