//! Reads a directory into a draft, and writes that as a temporary image.

use std::path::Path;

use super::extracted;
use super::options::{DirectoryOptions, DirectoryOrigin};
use crate::compression::{CompressionOptions, Compressor};
use crate::draft::Draft;
use crate::error::Result;
use crate::escape::escape_path;
use crate::image::{Image, OpenOptions};
use crate::kind::{Kind, LE_V4_0};
use crate::model::name;
use crate::pack::{ImageSink, Layout, WriteSettings};
use crate::select::GlobScope;
use crate::source::Scratch;
use crate::tree::{NodeId, Tree};
use crate::unpacked::directory::Unpacked;
use crate::unpacked::layout::{MANIFEST, ORIGINAL, PROBES, TREE};

/// A directory as an image, to [compare](Image::diff) with the image that it was extracted from or with
/// any other. It needs the Cargo feature `tools`.
///
/// ```
/// use backhand::{DirectoryImage, DirectoryOptions, Image, Unpacked, inspect::DiffOptions};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let directory = scratch.path().join("work");
/// let old = Image::open(path)?;
/// Unpacked::unpack(&old, &directory, Default::default())?;
/// std::fs::write(directory.join("root/etc/hostname"), "gateway\n")?;
///
/// let new = DirectoryImage::read(&directory, &old, &DirectoryOptions::new())?;
/// let differences = old.diff(&new.image, &DiffOptions::new())?;
/// assert_eq!(differences[0].path_bytes(), b"/etc/hostname");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct DirectoryImage {
    /// The tree. It lies in memory or, beyond 16 MiB, in a temporary file without a name. Its dialect and
    /// its settings mean nothing.
    pub image: Image<'static>,
    /// How the directory was taken.
    pub origin: DirectoryOrigin,
    /// For an unpacked directory, the image whose layers packing would put around the tree.
    pub original: Option<Image<'static>>,
    /// What the directory could not say, as sentences for the user.
    pub warnings: Vec<String>,
}

impl DirectoryImage {
    /// Reads `directory`. What it cannot say is taken from `old`, whose limits and cancellation apply.
    ///
    /// # Errors
    ///
    /// If the directory or `old` cannot be read, the temporary file cannot be written, or an unpacked
    /// directory cannot be [applied](Unpacked::apply).
    pub fn read(
        directory: impl AsRef<Path>,
        old: &Image<'_>,
        options: &DirectoryOptions,
    ) -> Result<Self> {
        let directory = directory.as_ref();
        let _span = tracing::debug_span!("read_directory").entered();
        let is_unpacked = |it: &Path| {
            it.join(MANIFEST).is_file()
                && [ORIGINAL, PROBES].iter().any(|name| it.join(name).exists())
        };
        if options.origin.map_or(is_unpacked(directory), |it| it == DirectoryOrigin::Unpacked) {
            return Self::read_unpacked(directory, old, options);
        }
        let mut draft = Draft::of(old)?;
        draft.settings.parallelism = options.parallelism.clone();
        let origin = extracted::adopt(&mut draft, directory, options, lends_blocks(old))?;
        if let Ok(real) = directory.canonicalize()
            && let Some(above) = real.parent().filter(|it| real.ends_with(TREE) && is_unpacked(it))
        {
            draft.warnings.push(format!(
                "the manifest beside it is not read: give {} for what pack would make",
                escape_path(above)
            ));
        }
        let image = write_temporary(&mut draft, old)?;
        Ok(Self { image, origin, original: None, warnings: draft.warnings })
    }

    fn read_unpacked(
        directory: &Path,
        old: &Image<'_>,
        options: &DirectoryOptions,
    ) -> Result<Self> {
        let unpacked =
            Unpacked::open(directory, old.limits())?.with_cancellation(old.cancellation());
        let unpacked = if options.ignores_modes { unpacked.ignore_modes() } else { unpacked };
        let mut draft = Draft::of(unpacked.original())?;
        draft.settings.parallelism = options.parallelism.clone();
        draft.new_entries.latest_time = options.latest_time;
        unpacked.apply_to(&mut draft, |tree, root| prune(tree, root, &options.scope))?;
        Ok(Self {
            image: write_temporary(&mut draft, unpacked.original())?,
            origin: DirectoryOrigin::Unpacked,
            original: Some(unpacked.original().clone()),
            warnings: draft.warnings,
        })
    }
}

/// Removes what lies outside `scope`.
fn prune(tree: &mut Tree<'_>, root: NodeId, scope: &GlobScope) -> Result<()> {
    let mut pending = vec![(root, b"/".to_vec())];
    while let Some((directory, path)) = pending.pop() {
        let mut entries = std::mem::take(tree.entries_mut(directory)?);
        entries.retain(|name, node| {
            let mut path = path.clone();
            name::push(&mut path, name);
            let is_dir = tree[node].is_dir();
            let is_needed = scope.needs(&path, is_dir);
            pending.extend((is_needed && is_dir).then_some((node, path)));
            is_needed
        });
        *tree.entries_mut(directory)? = entries;
    }
    Ok(())
}

/// Whether the temporary image can have blocks of `image` as they are stored. It is always of the standard
/// dialect, since the others cannot hold every tree, and their codecs are known only by their blocks.
fn lends_blocks(image: &Image<'_>) -> bool {
    image.kind() == Kind::of(LE_V4_0)
        && image.compressor() == image.superblock().compressor
        && image.compressor() != Compressor::Lzma
}

/// Writes the draft of `original` without compressing anything.
fn write_temporary(draft: &mut Draft<'_>, original: &Image<'_>) -> Result<Image<'static>> {
    let layout = Layout {
        deduplicate: false,
        export_table: false,
        compress_inodes: false,
        compress_ids: false,
        compress_data: false,
        compress_fragments: false,
        compress_xattrs: false,
        ..Layout::default()
    };
    let parallelism = draft.settings.parallelism.clone();
    draft.settings = WriteSettings { layout, parallelism, ..WriteSettings::default() };
    if !lends_blocks(original) {
        // A superblock has to name a codec, although no block uses it.
        let named = Compressor::ALL.into_iter().find(|it| it.can_read() && *it != Compressor::Lzma);
        draft.settings.compression =
            Some(CompressionOptions::default_for(named.unwrap_or_default()));
        draft.settings.kind = Some(Kind::of(LE_V4_0));
    }
    let mut scratch = Scratch::new(None);
    let (superblock, _) = draft.write(ImageSink::Seekable(&mut scratch, 0))?;
    // The default limits grow with the length of an image, and a narrowed one may be far shorter.
    let size = superblock.bytes_used.max(original.superblock().bytes_used);
    let options = OpenOptions::new().offset(0).limits(original.limits().at_least_default(size));
    options.cancellation(original.cancellation()).open_source(scratch.into_region()?)
}
