//! Decoding the blocks that a reader is about to ask for, on other threads.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use crate::image::Image;
use crate::model::{Metadata, Piece, Storage, Tail};
use crate::sync::lock;

/// How far beyond a read its file is decoded, unless that is less than a block for each thread.
const DISTANCE: u64 = 1 << 20;
/// How many files can be read from start to end at once and still be followed.
const FOLLOWED_FILES: usize = 16;
const QUEUE_LEN: usize = 256;

/// A file that has been read lately.
struct FollowedFile {
    id: u64,
    /// Where the latest read ended.
    read_to: u64,
    /// Where the blocks end that have been handed to the threads.
    queued_to: u64,
}

pub(super) struct DecodeAhead {
    image: Image<'static>,
    /// The threads end when this is dropped.
    queue: SyncSender<Piece>,
    distance: u64,
    files: Mutex<VecDeque<FollowedFile>>,
    /// The fragment block of the latest small file.
    fragment: Mutex<u32>,
}

impl DecodeAhead {
    pub fn start(image: &Image<'static>, threads: usize) -> io::Result<Self> {
        let (queue, pieces) = sync_channel::<Piece>(QUEUE_LEN);
        let pieces = Arc::new(Mutex::new(pieces));
        for _ in 0..threads {
            let pieces = Arc::clone(&pieces);
            let image = image.clone();
            std::thread::Builder::new().name("decode-ahead".into()).spawn(move || {
                let next = || lock(&pieces).recv().ok();
                // Damage is reported to whoever reads the block.
                std::iter::from_fn(next)
                    .for_each(|piece| drop(image.read_part(&piece, 0, &mut [])));
            })?;
        }
        let distance = DISTANCE.max(threads as u64 * u64::from(image.block_size()));
        Ok(Self {
            image: image.clone(),
            queue,
            distance,
            files: Mutex::default(),
            fragment: Mutex::default(),
        })
    }

    /// Takes note of a read that is about to be served.
    pub fn note(&self, file: &Metadata, read: Range<u64>) {
        let Ok(stored) = file.stored_file() else { return };
        if let Some(tail) = stored.body.tail.filter(|_| read.end >= stored.body.size) {
            self.note_fragment(tail.fragment);
        }
        let block_size = u64::from(self.image.block_size());
        if stored.body.size <= block_size {
            return;
        }
        let wanted = self.advance(file.id(), read);
        let wanted = wanted.start.next_multiple_of(block_size)..wanted.end.min(stored.body.size);
        if !wanted.is_empty()
            && let Ok(pieces) = self.image.pieces_from(&stored, wanted.start)
        {
            let pieces = pieces.map_while(Result::ok).take_while(|piece| piece.offset < wanted.end);
            pieces.filter(|piece| !piece.is_hole()).for_each(|piece| self.submit(piece));
        }
    }

    /// The part of a file that is due to be decoded after `read`, which is none for a random one.
    fn advance(&self, id: u64, read: Range<u64>) -> Range<u64> {
        let mut files = lock(&self.files);
        // The kernel has two reads of a file under way, which may overtake each other.
        let slack = read.end - read.start;
        let is_continued =
            |it: &FollowedFile| it.id == id && it.read_to.abs_diff(read.start) <= 2 * slack;
        let known = files.iter().position(is_continued).and_then(|at| files.remove(at));
        let from = known.as_ref().map_or(read.end, |it| it.queued_to.max(read.end));
        // The distance grows with what has been read, so that a look at a file's header costs little.
        let until =
            if known.is_some() { from.max(read.end + self.distance.min(8 * slack)) } else { from };
        files.push_front(FollowedFile { id, read_to: read.end, queued_to: until });
        files.truncate(FOLLOWED_FILES);
        from..until
    }

    /// Small files are packed in the order of a walk, so a walk asks for one fragment block after another.
    fn note_fragment(&self, fragment: u32) {
        let previous = std::mem::replace(&mut *lock(&self.fragment), fragment);
        if previous.checked_add(1) == Some(fragment) {
            let next = Tail { fragment: fragment.saturating_add(1), offset: 0 };
            self.submit(Piece { offset: 0, len: 0, storage: Storage::Tail(next) });
        }
    }

    fn submit(&self, piece: Piece) {
        // If the threads are that far behind, the reader will decode it sooner itself.
        let _ = self.queue.try_send(piece);
    }
}
