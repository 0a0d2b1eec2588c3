//! Lays the archive out on the calling thread, and has workers decode the content into it.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::member::MemberHeader;
use super::options::{TarOptions, TarReport};
use crate::error::Result;
use crate::image::{DirEntry, Image, Meter};
use crate::model::{FileType, HardLinks, Metadata, Piece, Storage, Xattr};
use crate::parallel::InOrder;
use crate::ustar::{BLOCK_LEN, padding, type_flag};

/// About how much of the archive one task makes.
const CHUNK_LEN: usize = 512 << 10;
/// Archives end on a multiple of this, as tar's own do.
const RECORD_LEN: u64 = 20 * BLOCK_LEN as u64;

impl Image<'_> {
    /// Streams the tree to `sink` as a pax archive, with numeric owners, devices, hard links and
    /// xattrs. Names begin with `./`, which is also the root's. After an error the archive is
    /// incomplete.
    ///
    /// # Errors
    ///
    /// If the image is damaged or passes a [limit](crate::Limits), or `sink` fails.
    ///
    /// # Examples
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let mut archive = Vec::new();
    /// let report = backhand::Image::open(path)?.write_tar(&mut archive, &Default::default())?;
    /// assert_eq!(report.bytes, archive.len() as u64);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn write_tar(&self, mut sink: impl Write, options: &TarOptions) -> Result<TarReport> {
        let _span = tracing::debug_span!("write_tar").entered();
        options.parallelism.run(|pool| {
            let mut archive = ArchiveWriter {
                image: self,
                meter: Meter::new(self),
                first_names: HardLinks::default(),
                fills_holes: options.fills_holes,
                chunk: ArchiveChunk::default(),
                tasks: InOrder::new(pool, 2 * pool.threads()),
                sink: &mut sink,
                report: TarReport::default(),
            };
            for entry in self.walk() {
                archive.add(&entry?)?;
            }
            archive.finish()
        })
    }
}

/// A stretch of the archive, whose gaps a worker fills with content.
#[derive(Default)]
struct ArchiveChunk {
    bytes: Vec<u8>,
    gaps: Vec<(Range<usize>, Piece, Arc<Path>)>,
}

impl ArchiveChunk {
    fn fill(mut self, image: &Image<'_>) -> Result<Vec<u8>> {
        for (range, piece, path) in self.gaps {
            image
                .read_piece(&piece, &mut self.bytes[range])
                .map_err(|error| error.for_path(path))?;
        }
        Ok(self.bytes)
    }
}

struct ArchiveWriter<'pool, 'env, 'a> {
    image: &'env Image<'a>,
    meter: Meter,
    first_names: HardLinks<Vec<u8>>,
    fills_holes: bool,
    chunk: ArchiveChunk,
    tasks: InOrder<'pool, 'env, Vec<u8>>,

    sink: &'pool mut dyn Write,
    report: TarReport,
}

impl ArchiveWriter<'_, '_, '_> {
    fn add(&mut self, entry: &DirEntry) -> Result<()> {
        let inode = &entry.metadata;
        let hard_link_to = self.first_names.earlier(inode, || entry.path.clone());
        let type_flag = match inode.file_type() {
            FileType::Socket => {
                self.report.sockets.push(entry.path().into_owned());
                return Ok(());
            }
            _ if hard_link_to.is_some() => type_flag::HARD_LINK,
            FileType::File => type_flag::FILE,
            FileType::Dir => type_flag::DIRECTORY,
            FileType::Symlink => type_flag::SYMLINK,
            FileType::CharDevice => type_flag::CHAR_DEVICE,
            FileType::BlockDevice => type_flag::BLOCK_DEVICE,
            FileType::Fifo => type_flag::FIFO,
        };
        self.report.entries += 1;
        let slash: &[u8] = if inode.is_dir() && entry.depth > 0 { b"/" } else { b"" };
        let name = &[b".", entry.path_bytes(), slash].concat();
        let mut member =
            MemberHeader { name, type_flag, header: inode.header, ..MemberHeader::default() };
        if let Some(first) = hard_link_to {
            MemberHeader { link: &[b".", &first[..]].concat(), ..member }
                .write(&mut self.chunk.bytes);
            return self.send_if_full();
        }
        let xattrs = self.xattrs_of(inode).map_err(|it| it.for_entry(&entry.path))?;
        member.xattrs = &xattrs;
        member.device = inode.device();
        member.link = inode.link_target_bytes().unwrap_or_default();
        if inode.is_file() && inode.len() > 0 {
            self.add_file(member, inode, &entry.path().as_ref().into())?;
        } else {
            member.write(&mut self.chunk.bytes);
        }
        self.send_if_full()
    }

    /// The xattrs that tar can hold, in the order of their names. The others are counted.
    fn xattrs_of(&mut self, inode: &Metadata) -> Result<Vec<Xattr>> {
        let Some(index) = inode.xattr_index else { return Ok(Vec::new()) };
        let mut xattrs = self.image.stored_xattr_set(index, &mut self.meter.metadata)?;
        self.report.unknown_xattrs += xattrs.extract_if(.., |it| it.is_foreign()).count() as u64;
        xattrs.sort();
        Ok(xattrs)
    }

    fn add_file(
        &mut self,
        member: MemberHeader<'_>,
        inode: &Metadata,
        path: &Arc<Path>,
    ) -> Result<()> {
        let named = |error: crate::BackhandError| error.for_path(path);
        let (map, size) = self.layout(inode).map_err(named)?;
        self.meter.output.spend(size).map_err(named)?;
        let real_size = (!map.is_empty()).then_some(inode.len());
        let stored_size = size.saturating_add(map.len() as u64);
        MemberHeader { size: stored_size, real_size, ..member }.write(&mut self.chunk.bytes);
        self.chunk.bytes.extend(map);
        for piece in self.image.pieces(&inode.stored_file()?).map_err(named)? {
            let piece = piece.map_err(named)?;
            if let Storage::Tail(tail) = piece.storage {
                self.meter.fragment(tail.fragment)?;
            }
            if self.fills_holes || !piece.is_hole() {
                self.add_gap(piece, path)?;
            }
        }
        self.chunk.bytes.resize(self.chunk.bytes.len() + padding(size), 0);
        Ok(())
    }

    /// The sparse map, which is empty if no hole is kept, and the number of bytes of content.
    ///
    /// In GNU's format 1.0 the map precedes the data: the number of extents, and then each one's
    /// offset and length, as decimal lines.
    fn layout(&mut self, inode: &Metadata) -> Result<(Vec<u8>, u64)> {
        let pieces = self.image.pieces(&inode.stored_file()?)?;
        self.meter.block_list(inode)?;
        if self.fills_holes {
            return Ok((Vec::new(), inode.len()));
        }
        let mut lines = Vec::new();
        let mut count = 0_u64;
        let mut size = 0;
        let mut start = 0;
        let mut add_extent = |start: u64, end: u64| {
            count += 1;
            size += end - start;
            write!(lines, "{start}\n{}\n", end - start)
        };
        for piece in pieces {
            let piece = piece?;
            if piece.is_hole() {
                if start < piece.offset {
                    add_extent(start, piece.offset)?;
                }
                start = piece.end();
            }
        }
        if start == 0 {
            return Ok((Vec::new(), inode.len()));
        }
        // Even if empty: readers take the file's length from the last extent.
        add_extent(start, inode.len())?;
        let mut map = [format!("{count}\n").into_bytes(), lines].concat();
        map.resize(map.len() + padding(map.len() as u64), 0);
        Ok((map, size))
    }

    fn add_gap(&mut self, piece: Piece, path: &Arc<Path>) -> Result<()> {
        let start = self.chunk.bytes.len();
        self.chunk.bytes.resize(start + piece.len, 0);
        self.chunk.gaps.push((start..start + piece.len, piece, Arc::clone(path)));
        self.send_if_full()
    }

    fn send_if_full(&mut self) -> Result<()> {
        // A chunk spans several fragment blocks, or the workers would all wait for the same one.
        let full = CHUNK_LEN.max(2 * self.image.block_size() as usize);
        if self.chunk.bytes.len() >= full { self.send() } else { Ok(()) }
    }

    /// Hands the chunk to a worker, and writes the oldest one if too many are pending.
    fn send(&mut self) -> Result<()> {
        let image = self.image;
        let chunk = std::mem::take(&mut self.chunk);
        self.tasks.submit(move || chunk.fill(image))?.map_or(Ok(()), |bytes| self.write(bytes))
    }

    /// Writes a finished chunk, and reuses its buffer for the next.
    fn write(&mut self, mut bytes: Vec<u8>) -> Result<()> {
        self.sink.write_all(&bytes)?;
        self.report.bytes += bytes.len() as u64;
        bytes.clear();
        self.chunk.bytes = bytes;
        Ok(())
    }

    /// Writes what is pending, and then at least two blocks of zeros, which end an archive.
    fn finish(mut self) -> Result<TarReport> {
        self.send()?;
        while let Some(bytes) = self.tasks.take()? {
            self.write(bytes)?;
        }
        let end = (self.report.bytes + 2 * BLOCK_LEN as u64).next_multiple_of(RECORD_LEN);
        self.sink.write_all(&vec![0; (end - self.report.bytes) as usize])?;
        self.sink.flush()?;
        Ok(TarReport { bytes: end, ..self.report })
    }
}
