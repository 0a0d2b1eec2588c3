//! An image as the definitions and data that it can be built again from.

use std::io::{BufWriter, Write};

use super::parse::{DATA_MARKER, ends_in_backslash};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::{DirEntry, Image};
use crate::model::{FileType, HardLinks, Xattr};
use crate::parallel::Parallelism;
use crate::select::{PathSelection, XattrFilter};
use crate::text::words::{is_c_space, quote_for_pseudo};
use crate::text::xattr::spell_value;

/// The options of [`Image::write_pseudo_file`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PseudoFileOptions {
    /// Which xattrs to write.
    pub xattrs: XattrFilter,
    /// A time for every entry, instead of its own.
    pub mtime: Option<u32>,
    /// The threads that decode the content.
    pub parallelism: Parallelism,
}

impl Image<'_> {
    /// Writes the selected entries as a pseudo file, as `unsquashfs -pf` does: a definition for each,
    /// and then the content of all files. [`add_file`](super::PseudoDefinitions::add_file) reads it.
    ///
    /// ```
    /// use backhand::build::PseudoFileOptions;
    /// use backhand::select::{PathSelection, SelectOptions};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let all = PathSelection::new(&image, &SelectOptions::default())?;
    /// let mut text = Vec::new();
    /// image.write_pseudo_file(&mut text, &all, &PseudoFileOptions::default(), Err)?;
    /// assert!(text.starts_with(b"/ D "));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `out` fails, or the xattrs or the content of an entry cannot be read. An entry that cannot be
    /// read goes to `on_problem`, and so does whatever the syntax cannot say, as
    /// [`Unrepresentable`](BackhandError::Unrepresentable). That returns the error to stop, or `Ok` to
    /// leave the thing out.
    pub fn write_pseudo_file(
        &self,
        out: impl Write,
        selection: &PathSelection,
        options: &PseudoFileOptions,
        mut on_problem: impl FnMut(BackhandError) -> Result<()>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("write_pseudo_file").entered();
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write(self, &mut out, selection, options, &mut on_problem)
    }
}

fn write(
    image: &Image<'_>,
    mut out: &mut dyn Write,
    selection: &PathSelection,
    options: &PseudoFileOptions,
    on_problem: &mut dyn FnMut(BackhandError) -> Result<()>,
) -> Result<()> {
    let mut first_names = HardLinks::default();
    let mut files = Vec::new();
    let mut data_len = 0u64;
    let mut copier = image.copier(options.parallelism.clone());
    for entry in selection.walk(image) {
        let Some(entry) = entry.map(Some).or_else(|error| on_problem(error).map(|()| None))? else {
            continue;
        };
        let path = entry.path_bytes();
        let metadata = entry.metadata();
        let mut leave_out = |what: &str| {
            let fault = format!("a pseudo file cannot hold {what}");
            on_problem(BackhandError::Unrepresentable(fault).for_entry(path))
        };
        if let Some(what) = inexpressible(&entry) {
            leave_out(what)?;
            continue;
        }
        let name = quote_for_pseudo(if path == b"/" { path } else { &path[1..] });
        out.write_all(&name)?;
        if let Some(first) = first_names.earlier(metadata, || name.clone()) {
            out.write_all(&[b" L ", &first[..], b"\n"].concat())?;
            continue;
        }
        define(&entry, options.mtime, data_len, out)?;
        let xattrs = if options.xattrs.none { Ok(Vec::new()) } else { copier.xattrs_of(metadata) };
        let xattrs = xattrs.map_err(|error| error.for_entry(path))?;
        for xattr in xattrs.iter().filter(|xattr| options.xattrs.keeps(&xattr.name)) {
            match xattr_text(xattr) {
                Some(text) => out.write_all(&[&name[..], b" x ", &text, b"\n"].concat())?,
                None => leave_out(&format!("the xattr {}", escape(&xattr.name)))?,
            }
        }
        if metadata.is_file() {
            data_len = data_len.saturating_add(metadata.len());
            files.push(entry);
        }
    }
    out.write_all(&[b"#\n", DATA_MARKER, b"\n#\n"].concat())?;
    // The offsets are written by now, so no file can be left out any more.
    files.iter().try_for_each(|file| copier.copy(file.metadata(), file.path(), &mut out))?;
    Ok(out.flush()?)
}

/// Writes what follows the name.
fn define(entry: &DirEntry, mtime: Option<u32>, data_len: u64, out: &mut dyn Write) -> Result<()> {
    let metadata = entry.metadata();
    let header = entry.metadata().header();
    let device = metadata.device().map(|it| format!(" {} {}", it.major(), it.minor()));
    let (letter, detail) = match metadata.file_type() {
        FileType::Dir => ('D', String::new()),
        FileType::File => {
            ('R', format!(" {} {data_len} {}", metadata.len(), u8::from(metadata.is_sparse())))
        }
        FileType::Symlink => ('S', " ".into()),
        FileType::BlockDevice => ('B', device.unwrap_or_default()),
        FileType::CharDevice => ('C', device.unwrap_or_default()),
        FileType::Fifo => ('I', " f".into()),
        FileType::Socket => ('I', " s".into()),
    };
    let time = mtime.unwrap_or(header.mtime);
    write!(out, " {letter} {time} {:o} {} {}{detail}", header.permissions, header.uid, header.gid)?;
    out.write_all(metadata.link_target_bytes().unwrap_or_default())?;
    Ok(out.write_all(b"\n")?)
}

/// What would come back changed, or would spill into the next definition. A link's target is the rest
/// of its line, without any quoting.
fn inexpressible(entry: &DirEntry) -> Option<&'static str> {
    let is_lost = |target: &[u8]| {
        target.first().copied().is_none_or(is_c_space)
            || target.contains(&b'\n')
            || target.ends_with(b"\r")
            || ends_in_backslash(target)
    };
    if entry.path_bytes().contains(&b'\n') {
        return Some("a name with a line break");
    }
    entry.metadata().link_target_bytes().is_some_and(is_lost).then_some("this link's target")
}

/// `name=value`, unless the syntax has no way to say it.
fn xattr_text(xattr: &Xattr) -> Option<Vec<u8>> {
    let is_sayable = !xattr.value.is_empty() && !xattr.name.iter().any(|it| b"=\n".contains(it));
    is_sayable.then(|| [&xattr.name, &b"="[..], spell_value(xattr).as_bytes()].concat())
}
