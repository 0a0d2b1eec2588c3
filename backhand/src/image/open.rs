//! From an input and an offset to an [`Image`].

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use super::decoding::Decoding;
use super::{Caches, Image, Scan, Shared, foreign};
use crate::cancel::Cancellation;
use crate::codec::Decoder;
use crate::error::{BackhandError, Damage, Result};
use crate::format::superblock::{self, MAX_LEN, V4_LEN};
use crate::kind::{self, Dialect, Endian, Kind};
use crate::limits::Limits;
use crate::model::{METADATA_SIZE, SuperBlock, flag};
use crate::source::{InputFile, ReadAt, Window, read_up_to};

const DEFAULT_CACHE_BYTES: usize = 12 << 20;

/// How to open an [`Image`], where the defaults will not do.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let offset = backhand::Image::open(path)?.offset();
/// let image = backhand::OpenOptions::new().offset(offset).cache_size(1 << 20).open(path)?;
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct OpenOptions {
    pub(crate) offset: Option<u64>,
    pub(super) kind: Option<Kind>,
    pub(super) limits: Limits,
    cache_bytes: Option<usize>,
    salvages: bool,
}

/// A superblock that has been parsed but not yet believed.
pub(super) struct Header {
    dialect: Dialect,
    pub superblock: SuperBlock,
    unknown_compressor: Option<u16>,
    pub streamed: bool,
}

impl OpenOptions {
    /// The defaults: search for the filesystem and detect its dialect.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens the filesystem at exactly this offset, whatever its magic, instead of searching.
    #[must_use]
    pub fn offset(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Insists on the byte order and major version of `kind`, accepts its magic, and uses its LZMA
    /// framing or codec if it has one.
    #[must_use]
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Bounds the caches of expanded metadata and fragment blocks. The default is 12 MiB in all.
    #[must_use]
    pub fn cache_size(self, bytes: usize) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Whether to open a filesystem that is cut short, so that what is left of it can be read. What
    /// lay beyond the cut counts as damaged; see [`Image::missing_bytes`].
    #[must_use]
    pub fn salvage(self, salvages: bool) -> Self {
        Self { salvages, ..self }
    }

    /// Opens a file or a block device, as an [`InputFile`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Image<'static>> {
        let path = path.as_ref();
        let file = InputFile::open(path)?;
        self.open_source(file).map_err(|error| error.for_path(path))
    }

    /// Opens any source of positional reads.
    pub fn open_source<'a>(&self, source: impl ReadAt + 'a) -> Result<Image<'a>> {
        let input: Arc<dyn ReadAt + 'a> = Arc::new(source);
        let Some(offset) = self.offset else {
            return Scan::new(self.clone(), input, 0).first();
        };
        let header = read_header(&*input, offset)?.filter(|header| {
            self.expects(header.dialect.magic) || superblock::validate(&header.superblock).is_ok()
        });
        match header {
            Some(header) => self.open_header(&input, offset, header, true),
            None => Err(not_squashfs(&*input, offset)),
        }
    }

    /// Finds every filesystem in `source`, from the offset if one is set.
    pub fn scan<'a>(&self, source: impl ReadAt + 'a) -> Scan<'a> {
        Scan::new(self.clone(), Arc::new(source), self.offset.unwrap_or(0))
    }

    pub(super) fn expects(&self, magic: [u8; 4]) -> bool {
        kind::is_known_magic(magic) || self.kind.as_ref().is_some_and(|kind| kind.magic() == magic)
    }

    pub(super) fn open_header<'a>(
        &self,
        input: &Arc<dyn ReadAt + 'a>,
        offset: u64,
        Header { dialect, superblock, unknown_compressor, streamed }: Header,
        may_search: bool,
    ) -> Result<Image<'a>> {
        superblock::validate(&superblock)?;
        let available = input.size()?.saturating_sub(offset);
        let cut_short = || {
            BackhandError::damaged(
                Damage::Truncated,
                format!(
                    "it is cut short: the filesystem takes {} bytes, and only {available} are there",
                    superblock.bytes_used
                ),
            )
        };
        let is_cut = superblock.bytes_used > available;
        if is_cut && !self.salvages {
            return Err(cut_short());
        }
        let len = superblock.bytes_used.min(available);
        let window = Window { input: Arc::clone(input), offset, len, is_cut };
        let kind = self.reconcile(refine(dialect, &superblock, &window)?)?;
        if let (Some(id), None) = (unknown_compressor, &kind.codec) {
            return Err(BackhandError::Unsupported(format!("the compressor id {id} is unknown")));
        }
        let cache_bytes = self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES);
        let decoder = Decoder::new(superblock.compressor, &kind, may_search);
        let image = Image(Arc::new(Shared {
            decoding: Arc::new(Decoding::Learning(Mutex::new(decoder))),
            samples: OnceLock::new(),
            caches: Caches::new(cache_bytes, superblock.block_size),
            cancellation: Cancellation::new(),
            limits: self.limits,
            window,
            superblock,
            kind,
            streamed,
        }));
        match image.root() {
            Err(BackhandError::Corrupt { .. }) if is_cut => return Err(cut_short()),
            other => other?,
        };
        tracing::debug!(offset, ?superblock, "opened a filesystem");
        Ok(image.with_fixed_decoder())
    }

    /// Joins what was found with what the caller asked for.
    fn reconcile(&self, found: Dialect) -> Result<Kind> {
        let Some(wanted) = &self.kind else { return Ok(Kind::of(found)) };
        if (wanted.dialect.endian, wanted.dialect.major) != (found.endian, found.major) {
            let found = Kind::of(found);
            return Err(BackhandError::invalid(format!(
                "the image is of kind {found}, not {wanted}"
            )));
        }
        let dialect = Dialect { framing: wanted.dialect.framing, ..found };
        Ok(Kind { dialect, codec: wanted.codec.clone() })
    }
}

/// Parses what stands at `offset`, if it has the version fields of a superblock.
pub(super) fn read_header(input: &dyn ReadAt, offset: u64) -> Result<Option<Header>> {
    let mut buffer = [0; MAX_LEN];
    let len = read_up_to(input, &mut buffer, offset)?;
    if !buffer.starts_with(&kind::STREAMED_MAGIC) {
        return parse_header(&buffer[..len]);
    }
    let len = read_up_to(input, &mut buffer, input.size()?.saturating_sub(V4_LEN as u64))?;
    Ok(parse_header(&buffer[..len])?.map(|header| Header { streamed: true, ..header }))
}

pub(super) fn parse_header(bytes: &[u8]) -> Result<Option<Header>> {
    let Some(dialect) = superblock::identify(bytes) else { return Ok(None) };
    match superblock::read(bytes, &dialect) {
        Ok((superblock, unknown_compressor)) => {
            Ok(Some(Header { dialect, superblock, unknown_compressor, streamed: false }))
        }
        Err(cut_short) if kind::is_known_magic(dialect.magic) => Err(cut_short),
        Err(_) => Ok(None),
    }
}

/// Adds what the flags and the tables tell about a dialect.
fn refine(mut dialect: Dialect, superblock: &SuperBlock, window: &Window<'_>) -> Result<Dialect> {
    if !dialect.has_one_id_table() {
        dialect.check_bytes = superblock.has(flag::CHECK_BYTES);
        return Ok(dialect);
    }
    dialect.size_in_time = superblock.mod_time == superblock.bytes_used as u32;
    let avm = Dialect { length_endian: Endian::Little, ..dialect };
    if dialect.endian == Endian::Little {
        return Ok(dialect);
    }
    match last_id_block_fits(&avm, superblock, window) {
        Ok(true) => Ok(avm),
        Err(BackhandError::Corrupt { .. }) if window.is_cut && dialect.size_in_time => Ok(avm),
        Ok(false) | Err(BackhandError::Corrupt { .. }) => Ok(dialect),
        Err(error) => Err(error),
    }
}

/// The last block of ids ends where their index begins, which shows the order of its length word.
fn last_id_block_fits(
    dialect: &Dialect,
    superblock: &SuperBlock,
    window: &Window<'_>,
) -> Result<bool> {
    let last_slot = (u64::from(superblock.id_count) * 4 - 1) / METADATA_SIZE as u64;
    let (mut slot, mut header) = ([0; 8], [0; 2]);
    window.read(&mut slot, superblock.id_table.saturating_add(last_slot * 8), "")?;
    let block = u64::from_be_bytes(slot);
    window.read(&mut header, block, "")?;
    Ok(block + 2 + dialect.parse_metadata_header(header).0 as u64 == superblock.id_table)
}

/// The error for an input with no superblock at `offset`.
pub(super) fn not_squashfs(input: &dyn ReadAt, offset: u64) -> BackhandError {
    let mut start = vec![0; foreign::SNIFF_LEN];
    let start = match read_up_to(input, &mut start, offset) {
        Ok(len) => &start[..len],
        Err(error) => return error.into(),
    };
    match start.first_chunk() {
        Some(&kind::STREAMED_MAGIC) => BackhandError::damaged(
            Damage::Truncated,
            "it is streamed output, and its last bytes are not the superblock: it was cut or padded",
        ),
        Some(magic) if kind::is_known_magic(*magic) && !is_text(start) => {
            match superblock::later_version(start) {
                Some(major) => {
                    BackhandError::Unsupported(format!("SquashFS version {major} is unknown"))
                }
                None => BackhandError::damaged(
                    Damage::Superblock,
                    "the superblock is cut short or has an unknown version",
                ),
            }
        }
        None if offset > 0 => {
            BackhandError::invalid(format!("the input ends before offset {offset}"))
        }
        _ => BackhandError::NotSquashfs { looks_like: foreign::describe(start) },
    }
}

/// Even a damaged superblock has zeros in its first fields, or the `ff` of erased flash.
fn is_text(start: &[u8]) -> bool {
    start.len() > 12 && !start.iter().take(MAX_LEN).any(|byte| matches!(byte, 0 | 0xff))
}

/// Anything that holds bytes, as a source.
pub(super) struct Bytes<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> ReadAt for Bytes<B> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.as_ref().read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.0.as_ref().size()
    }
}
