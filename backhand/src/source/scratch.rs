//! Bytes that are written once and then read as a [`Region`].

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Region;
use crate::error::{BackhandError, Result};
use crate::host;

/// Most firmware is smaller than this, and then needs no writable directory.
const MEMORY_LEN: usize = 16 << 20;
/// Allocators reuse small buffers well. One large buffer that grew would leave several times its
/// length behind.
const PAGE_LEN: usize = 64 << 10;

/// Keeps its content in memory while that is small, and then in a file without a name.
pub(crate) struct Scratch {
    content: ScratchContent,
    memory_len: usize,
    directory: PathBuf,
}

enum ScratchContent {
    InMemory { pages: Vec<Vec<u8>>, position: u64 },
    OnDisk(File),
}

impl Scratch {
    /// Without a `directory`, the file goes to the system's directory for temporary files.
    pub fn new(directory: Option<&Path>) -> Self {
        Self::with_memory(directory, MEMORY_LEN)
    }

    /// Keeps no more than `memory_len` bytes in memory.
    pub fn with_memory(directory: Option<&Path>, memory_len: usize) -> Self {
        let directory = directory.map_or_else(host::temporary_directory, Path::to_owned);
        let content = ScratchContent::InMemory { pages: Vec::new(), position: 0 };
        Self { content, memory_len, directory }
    }

    pub fn into_region(self) -> Result<Region<'static>> {
        Ok(match self.content {
            ScratchContent::InMemory { pages, .. } => {
                Region::join(pages.into_iter().map(Region::from_bytes))
            }
            ScratchContent::OnDisk(file) => Region::new(file)?,
        })
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (pages, position) = match &mut self.content {
            ScratchContent::InMemory { pages, position } => (pages, position),
            ScratchContent::OnDisk(file) => return file.write(bytes),
        };
        let end = position.saturating_add(bytes.len() as u64);
        if end > self.memory_len as u64 && host::HAS_TEMPORARY_FILES {
            let mut file = tempfile::tempfile_in(&self.directory)?;
            pages.iter().try_for_each(|page| file.write_all(page))?;
            file.seek(SeekFrom::Start(*position))?;
            self.content = ScratchContent::OnDisk(file);
            return self.store(bytes);
        }
        let number = *position as usize / PAGE_LEN;
        // All pages but the last are full.
        while pages.len() <= number {
            pages.last_mut().into_iter().for_each(|page| page.resize(PAGE_LEN, 0));
            pages.push(Vec::with_capacity(if pages.is_empty() { 0 } else { PAGE_LEN }));
        }
        let start = *position as usize % PAGE_LEN;
        let mut page = io::Cursor::new(&mut pages[number]);
        page.set_position(start as u64);
        let len = page.write(&bytes[..bytes.len().min(PAGE_LEN - start)])?;
        *position += len as u64;
        Ok(len)
    }
}

impl Write for Scratch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.store(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => BackhandError::host("write a temporary file in", &self.directory, error).into(),
        })
    }

    /// Nothing is buffered on the way to the file.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Scratch {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.content {
            ScratchContent::InMemory { pages, position } => {
                let len = || pages.iter().map(|page| page.len() as u64).sum::<u64>();
                let target = match to {
                    SeekFrom::Start(target) => Some(target),
                    SeekFrom::Current(distance) => position.checked_add_signed(distance),
                    SeekFrom::End(distance) => len().checked_add_signed(distance),
                };
                *position = target.ok_or(io::ErrorKind::InvalidInput)?;
                Ok(*position)
            }
            ScratchContent::OnDisk(file) => file.seek(to),
        }
    }
}

#[test]
fn it_acts_as_a_file_in_memory_and_on_disk() {
    fn exercise(sink: &mut (impl Write + Seek)) {
        for (to, len) in [
            (SeekFrom::Start(0), 96),
            (SeekFrom::End(3 * PAGE_LEN as i64), PAGE_LEN + 5),
            (SeekFrom::Start(10), 2 * PAGE_LEN),
            (SeekFrom::Current(-7), 3 * PAGE_LEN),
        ] {
            sink.seek(to).unwrap();
            sink.write_all(&(0..len).map(|it| (it % 251) as u8).collect::<Vec<_>>()).unwrap();
        }
    }
    let mut wanted = io::Cursor::new(Vec::new());
    exercise(&mut wanted);
    for memory_len in [0, 100, 5 * PAGE_LEN, MEMORY_LEN] {
        let mut scratch = Scratch::with_memory(None, memory_len);
        exercise(&mut scratch);
        assert!(scratch.into_region().unwrap().to_vec().unwrap() == *wanted.get_ref());
    }
}
