//! From a superblock to an [`Image`].

use std::sync::{Arc, Mutex, OnceLock};

use super::caches::Caches;
use super::handle::{FilesystemPlace, ImageState, OpenedSource};
use super::learning::Decoding;
use super::window::Window;
use super::{Image, OpenOptions, foreign};
use crate::codec::Decoder;
use crate::container::FilesystemSigns;
use crate::error::{BackhandError, Damage, Result};
use crate::format::superblock::{self, MAX_LEN, V4_LEN};
use crate::kind::{self, Dialect, Endian, Kind};
use crate::model::{METADATA_SIZE, SuperBlock, flag};
use crate::source::{ReadAt, Region, read_up_to};

const DEFAULT_CACHE_BYTES: usize = 12 << 20;
/// How much of the tables is read at once from a file, and from a source that may be slow.
const FILE_READ_AHEAD: usize = 32 << 10;
const OTHER_READ_AHEAD: usize = 256 << 10;

/// A superblock that has been parsed but not yet believed.
pub(super) struct UncheckedSuperblock {
    pub dialect: Dialect,
    pub superblock: SuperBlock,
    unknown_compressor: Option<u16>,
    streamed: bool,
}

impl OpenOptions {
    /// Whether `magic` is one that the search stops at.
    pub(super) fn expects(&self, magic: [u8; 4]) -> bool {
        kind::is_known_magic(magic) || self.kind.as_ref().is_some_and(|kind| kind.magic() == magic)
    }

    pub(super) fn filesystem_signs(&self) -> FilesystemSigns {
        let own = self.kind.as_ref().map(Kind::magic);
        FilesystemSigns {
            magics: kind::known_magics().chain([kind::STREAMED_MAGIC]).chain(own).collect(),
            stated_len: |head| Some(parse_superblock(head).ok()??.superblock.bytes_used),
        }
    }

    pub(super) fn page_len(&self, input: &OpenedSource<'_>) -> usize {
        let is_file = input.source.as_input_file().is_some();
        self.read_ahead.unwrap_or(if is_file { FILE_READ_AHEAD } else { OTHER_READ_AHEAD })
    }

    /// Believes a superblock once the root directory can be read. With `may_search`, time goes into
    /// finding an unknown LZMA framing for it.
    pub(super) fn open_superblock<'a>(
        &self,
        input: &OpenedSource<'a>,
        placement: FilesystemPlace<'a>,
        UncheckedSuperblock { dialect, superblock, unknown_compressor, streamed }: UncheckedSuperblock,
        may_search: bool,
    ) -> Result<Image<'a>> {
        superblock::validate(&superblock)?;
        let available = placement.region.len();
        let cut_short = || {
            BackhandError::damaged(
                Damage::Truncated,
                format!(
                    "it is cut short: the filesystem takes {} bytes, and only {available} are there",
                    superblock.bytes_used
                ),
            )
        };
        let window = Window::new(
            &placement.region,
            &superblock,
            self.page_len(input),
            self.cancellation.clone(),
        );
        let is_cut = window.is_cut;
        if is_cut && !self.salvages {
            return Err(cut_short());
        }

        let kind = self.reconcile(refine(dialect, &superblock, &window)?)?;
        if let (Some(id), None) = (unknown_compressor, &kind.codec) {
            return Err(BackhandError::Unsupported(format!("the compressor id {id} is unknown")));
        }
        let cache_bytes = self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES);
        let spill_bytes = input.options.limits.output_in_memory(window.len()).limit();
        let decoder = Decoder::new(superblock.compressor, &kind, may_search);
        let image = Image(Arc::new(ImageState {
            decoding: Arc::new(Decoding::Learning(Mutex::new(decoder))),
            samples: OnceLock::new(),
            caches: Caches::new(cache_bytes, spill_bytes, superblock.block_size),
            input: input.clone(),
            placement,
            window,
            superblock,
            kind,
            is_streamed: streamed,
        }));
        match image.root() {
            Err(BackhandError::Corrupt { .. }) if is_cut => return Err(cut_short()),
            other => other?,
        };
        tracing::debug!(offset = image.offset(), ?superblock, "opened a filesystem");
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

/// Parses what begins `region`, whose first bytes are `head`, if it has the version fields of a superblock.
pub(super) fn read_superblock(
    region: &Region<'_>,
    head: &[u8],
) -> Result<Option<UncheckedSuperblock>> {
    if !head.starts_with(&kind::STREAMED_MAGIC) {
        return parse_superblock(head);
    }
    // A writer that cannot seek leaves zeros behind the magic, and puts the superblock last.
    if head.get(28..32) != Some(&[0; 4]) {
        return Ok(None);
    }
    let last = region.slice(region.len().saturating_sub(V4_LEN as u64)..).to_vec()?;
    Ok(parse_superblock(&last)?.map(|it| UncheckedSuperblock { streamed: true, ..it }))
}

fn parse_superblock(bytes: &[u8]) -> Result<Option<UncheckedSuperblock>> {
    let Some(dialect) = superblock::identify(bytes) else { return Ok(None) };
    match superblock::read(bytes, &dialect) {
        Ok((superblock, unknown_compressor)) => Ok(Some(UncheckedSuperblock {
            dialect,
            superblock,
            unknown_compressor,
            streamed: false,
        })),
        Err(cut_short) if kind::is_known_magic(dialect.magic) => Err(cut_short),
        Err(_) => Ok(None),
    }
}

/// Adds what the flags and the tables tell about a dialect. AVM's version 4 shows in two ways: it has
/// the size in place of the time, and little-endian lengths in an image that is otherwise big endian.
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

/// Whether the last block of ids ends where their index begins, if its length is read as in `dialect`.
fn last_id_block_fits(
    dialect: &Dialect,
    superblock: &SuperBlock,
    window: &Window<'_>,
) -> Result<bool> {
    let last_slot = (u64::from(superblock.id_count) * 4 - 1) / METADATA_SIZE as u64;
    let mut slot = [0; 8];
    let mut header = [0; 2];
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
