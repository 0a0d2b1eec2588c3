//! What an image holds, and the settings that it was made with.

use crate::compression::{CompressionOptions, Gzip, Lzma, Lzo, Xz, Zstd};
use crate::error::Result;
use crate::image::Image;
use crate::kind::Kind;
use crate::model::{ABSENT, FileType, HardLinks, METADATA_SIZE, flag};

/// The length of the xz options that squashfs-tools stores. OpenWrt's are longer, and hold LZMA settings.
const XZ_OPTIONS_LEN: usize = 8;

/// The result of [`Image::info`]. For the container and the room left, see
/// [`Image::overview`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// By the number of the [`FileType`], which starts at 1.
    counts: [u64; 7],
    /// How many entries are a later name of an inode.
    pub hard_links: u64,
    /// How many entries or directories could not be read.
    pub damaged: u64,
    /// The length of all regular files, each inode once.
    pub content_bytes: u64,
    /// The bytes of the data and fragment blocks.
    pub data_bytes: u64,
    /// The bytes of the superblock and the tables.
    pub metadata_bytes: u64,
    /// The `-X` arguments of `mksquashfs` for the codec's options, where they are not the default.
    pub compressor_flags: Vec<String>,
    /// All arguments that make `mksquashfs` use the same settings.
    pub mksquashfs_flags: Vec<String>,
}

impl Info {
    /// The number of inodes of a type.
    pub fn count(&self, file_type: FileType) -> u64 {
        self.counts[file_type as usize - 1]
    }
}

impl Image<'_> {
    /// Counts the entries and works out the settings. Only metadata is read in full.
    ///
    /// # Errors
    ///
    /// If reading fails, a [limit](crate::Limits) is passed or the compressor options are damaged.
    /// Damaged entries are only [counted](Info::damaged).
    ///
    /// # Examples
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let info = backhand::Image::open(path)?.info()?;
    /// assert_eq!(info.mksquashfs_flags[..2], ["-comp", "xz"]);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn info(&self) -> Result<Info> {
        let _span = tracing::debug_span!("info").entered();
        let mut info = Info::default();
        let mut linked = HardLinks::default();
        for entry in self.walk() {
            match entry.map(|entry| entry.metadata) {
                Ok(inode) if linked.is_repeat(&inode) => {
                    info.hard_links += 1;
                }
                Ok(inode) => {
                    info.counts[inode.file_type() as usize - 1] += 1;
                    let size = inode.file().map_or(0, |file| file.size);
                    info.content_bytes = info.content_bytes.saturating_add(size);
                }
                Err(error) if error.damage().is_some() => {
                    info.damaged += 1;
                }
                Err(error) => return Err(error),
            }
        }
        info.data_bytes = self.superblock().inode_table.saturating_sub(self.data_start()?);
        info.metadata_bytes = self.superblock().bytes_used - info.data_bytes;
        info.compressor_flags = compressor_flags(self.chosen_options()?, self.block_size());
        info.mksquashfs_flags = self.mksquashfs_flags(&info.compressor_flags)?;
        Ok(info)
    }

    /// Where the data blocks begin: after the superblock and the compressor options.
    pub(super) fn data_start(&self) -> Result<u64> {
        let header = self.dialect().superblock_len() as u64;
        if !self.superblock().has(flag::OPTIONS) {
            return Ok(header);
        }
        let options = self.metadata_payload(header, "the compressor options")?;
        Ok(options.position + u64::from(options.stored_len))
    }

    /// The options that the image's maker asked for. With a branch filter, squashfs-tools picks the
    /// LZMA parameters by itself, so those are left out.
    fn chosen_options(&self) -> Result<CompressionOptions> {
        let mut options = self.compression_options()?;
        if let CompressionOptions::Xz(xz @ Xz { filters: 1.., .. }) = &mut options
            && self.compression_option_bytes()?.is_some_and(|bytes| bytes.len() == XZ_OPTIONS_LEN)
        {
            xz.lzma = Lzma { dictionary_size: xz.lzma.dictionary_size, ..Lzma::default() };
        }
        Ok(options)
    }

    fn mksquashfs_flags(&self, compressor_flags: &[String]) -> Result<Vec<String>> {
        let it = self.superblock();
        let dialect = self.dialect();
        let kind = self.kind();
        let mut flags = MksquashfsFlags::default();
        flags.value(kind.to_string() != Kind::default().to_string(), "-kind", &kind);
        flags.value(true, "-comp", self.compressor());
        flags.0.extend_from_slice(compressor_flags);
        let is_misdeclared = dialect.has_compressor_field() && it.compressor != self.compressor();
        flags.value(is_misdeclared, "-declared-comp", it.compressor);
        flags.value(true, "-b", it.block_size);
        let available = self.available_len();
        let switches = [
            ("-noI", it.has(flag::PLAIN_INODES)),
            ("-noId", it.has(flag::PLAIN_IDS)),
            ("-noD", it.has(flag::PLAIN_DATA)),
            ("-noF", it.has(flag::PLAIN_FRAGMENTS)),
            ("-noX", it.has(flag::PLAIN_XATTRS)),
            ("-no-fragments", it.has(flag::NO_FRAGMENTS)),
            ("-tailends", it.has(flag::TAIL_ENDS)),
            ("-no-duplicates", !it.has(flag::DEDUPLICATED) && dialect.is_writable()),
            ("-no-exports", it.export_table == ABSENT && dialect.has_export_table()),
            ("-no-xattrs", it.has(flag::NO_XATTRS) && it.xattr_table == ABSENT),
            ("-nopad", available < it.bytes_used.next_multiple_of(4096)),
        ];
        switches.into_iter().for_each(|(name, is_set)| flags.switch(is_set, name));
        Ok(flags.0)
    }
}

#[derive(Default)]
struct MksquashfsFlags(Vec<String>);

impl MksquashfsFlags {
    fn switch(&mut self, is_needed: bool, name: &str) {
        self.0.extend(is_needed.then(|| name.into()));
    }

    fn value(&mut self, is_needed: bool, name: &str, value: impl ToString) {
        if is_needed {
            self.0.extend([name.into(), value.to_string()]);
        }
    }

    /// A flag that is needed only for another value than the default.
    fn changed<T: ToString + PartialEq>(&mut self, name: &str, value: T, default: T) {
        self.value(value != default, name, value);
    }

    /// A flag whose value names the `choices` for which `bits` are set.
    fn list(&mut self, name: &str, choices: &[&str], bits: u32) {
        let chosen = choices.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
        let chosen: Vec<&str> = chosen.map(|(_, choice)| *choice).collect();
        self.value(bits != 0, name, chosen.join(","));
    }

    fn lzma(&mut self, it: Lzma, block_size: u32) {
        let usual = Lzma::default();
        let implied = block_size.max(METADATA_SIZE as u32);
        // A dictionary larger than the block gains nothing.
        self.changed("-Xdict-size", it.dictionary_size.unwrap_or(implied).min(implied), implied);
        self.changed("-Xpreset", it.preset, usual.preset);
        self.switch(it.extreme, "-Xe");
        self.changed("-Xlc", it.lc, usual.lc);
        self.changed("-Xlp", it.lp, usual.lp);
        self.changed("-Xpb", it.pb, usual.pb);
    }
}

fn compressor_flags(options: CompressionOptions, block_size: u32) -> Vec<String> {
    const LEVEL: &str = "-Xcompression-level";
    let mut flags = MksquashfsFlags::default();
    match options {
        CompressionOptions::Gzip(it) => {
            flags.changed(LEVEL, it.compression_level, Gzip::default().compression_level);
            flags.changed("-Xwindow-size", it.window_size, Gzip::default().window_size);
            flags.list("-Xstrategy", Gzip::STRATEGIES, it.strategies.into());
        }
        CompressionOptions::Lzma(it) => flags.lzma(it, block_size),
        CompressionOptions::Xz(it) => {
            flags.list("-Xbcj", Xz::FILTERS, it.filters);
            flags.lzma(it.lzma, block_size);
        }
        CompressionOptions::Lzo(it) if it.algorithm == Lzo::default().algorithm => {
            flags.changed(LEVEL, it.compression_level, Lzo::default().compression_level);
        }
        CompressionOptions::Lzo(it) => {
            flags.list("-Xalgorithm", Lzo::ALGORITHMS, 1 << it.algorithm)
        }
        CompressionOptions::Lz4(it) => flags.switch(it.high_compression, "-Xhc"),
        CompressionOptions::Zstd(it) => {
            flags.changed(LEVEL, it.compression_level, Zstd::default().compression_level);
        }
    }
    flags.0
}
