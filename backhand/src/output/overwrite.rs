//! Copying a finished result over what cannot be replaced by a rename.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::time::Duration;

use crate::host::{FileStatus, outputs};

/// Waits for room even in a pipe that the parent has made non-blocking.
pub(super) struct BlockingWriter<'f>(pub &'f File);

impl Write for BlockingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                other => return other,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Given two plain files, `io::copy` would ask for their metadata, which upsets pseudo.
pub(super) fn copy(content: &mut dyn Read, target: &File) -> io::Result<u64> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, content), &mut BlockingWriter(target))
}

/// Makes `content` all that the regular file `target` holds.
pub(super) fn file(mut content: &File, mut target: &File) -> io::Result<()> {
    let len = FileStatus::of(content)?.len;
    // A full disk must show before the old content is touched.
    outputs::reserve(target, len)?;
    let was_empty = FileStatus::of(target)?.len == 0;
    if outputs::appends(target)? {
        target.set_len(0)?;
    }
    content.rewind()?;
    target.rewind()?;
    copy(&mut content, target).inspect_err(|_| {
        // The copy's error is the one to report.
        let _ = was_empty.then(|| target.set_len(0));
    })?;
    target.set_len(len)?;
    target.sync_all()
}

/// Copies `content`, from byte `first` on, to the same place within `room` on a device. Zeros follow
/// it up to `stale_end`, which counts from the start of `room` too.
pub(super) fn device(
    mut content: &File,
    first: u64,
    stale_end: u64,
    mut device: &File,
    room: Range<u64>,
) -> io::Result<()> {
    let len = FileStatus::of(content)?.len;
    let capacity = room.end.saturating_sub(room.start);
    if len > capacity {
        let fault = format!(
            "No space left on the device: it has {capacity} bytes, and is too small by {}",
            len - capacity
        );
        return Err(io::Error::new(ErrorKind::StorageFull, fault));
    }
    let first = first.min(len);
    content.seek(SeekFrom::Start(first))?;
    device.seek(SeekFrom::Start(room.start + first))?;
    let zeros = io::repeat(0).take(stale_end.min(capacity).saturating_sub(len));
    copy(&mut content.chain(zeros), device)?;
    outputs::sync(device)
}
