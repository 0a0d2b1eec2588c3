//! `-info`, and the summary at the end.

use std::fmt::Write as _;
use std::io::Write;

use backhand::text::escape_path;
use backhand::{Destination, FileType, FilesystemWriter, ImagePath, SuperBlock};

use crate::failure::Result;
use crate::output_file;
use crate::terminal::output;

const CHUNK_BYTES: usize = 64 << 10;

/// Marks inodes, to tell a hard link from its first name.
#[derive(Default)]
struct Seen(Vec<bool>);

impl Seen {
    fn again(&mut self, id: u64) -> bool {
        self.0.resize(self.0.len().max(id as usize + 1), false);
        std::mem::replace(&mut self.0[id as usize], true)
    }
}

/// Lists everything, or after an append what lies under `new_names`.
pub fn print_list(writer: &FilesystemWriter<'_>, new_names: Option<&[Vec<u8>]>) -> Result<()> {
    list_to(writer, new_names, |text| {
        output::print_aside(text);
        Ok(())
    })
}

/// As [`print_list`], to a file.
pub fn write_list(
    writer: &FilesystemWriter<'_>,
    new_names: Option<&[Vec<u8>]>,
    destination: Destination,
) -> Result<()> {
    output_file::write(destination, |file| {
        list_to(writer, new_names, |text| file.write_all(text.as_bytes()))
    })
}

fn list_to(
    writer: &FilesystemWriter<'_>,
    new_names: Option<&[Vec<u8>]>,
    mut print: impl FnMut(&str) -> std::io::Result<()>,
) -> Result<()> {
    let mut text = String::new();
    let mut seen = Seen::default();
    let mut written = Ok(());
    let mut flush = |text: &mut String| {
        if written.is_ok() {
            written = print(text);
        }
        text.clear();
    };
    for name in new_names.unwrap_or(&[Vec::new()]) {
        writer.visit(ImagePath::new("/").join(name).to_path(), |path, entry| {
            let size = entry.file_len().map(|len| format!(", uncompressed size {len} bytes"));
            let link = if seen.again(entry.id()) { " LINK" } else { "" };
            let kind = entry.file_type().name();
            let path = escape_path(path);
            let _ = writeln!(text, "{kind} {path}{}{link}", size.unwrap_or_default());
            if text.len() > CHUNK_BYTES {
                flush(&mut text);
            }
        })?;
    }
    flush(&mut text);
    Ok(written?)
}

/// Scripts pick out `Filesystem size` and the `Number of` lines, so those keep their usual form.
pub fn summary(
    writer: &FilesystemWriter<'_>,
    superblock: &SuperBlock,
    reuses: bool,
) -> Result<String> {
    let mut by_type = [0u64; 8];
    let mut seen = Seen::default();
    let mut hard_links = 0;
    writer.visit("/", |_, entry| {
        let is_link = seen.again(entry.id());
        *(if is_link { &mut hard_links } else { &mut by_type[entry.file_type() as usize] }) += 1;
    })?;
    let stats = writer.stats();
    let count = |file_type: FileType| by_type[file_type as usize];
    let SuperBlock { version_major, version_minor, block_size, bytes_used, .. } = *superblock;
    let kib = bytes_used as f64 / 1024.0;
    let mut text = format!(
        "SquashFS {version_major}.{version_minor}, blocks of {block_size} bytes, holding {} bytes \
         of files\nFilesystem size {kib:.2} Kbytes ({:.2} Mbytes)\n",
        stats.total_bytes,
        kib / 1024.0
    );
    for (what, number) in [
        ("duplicate files found", stats.duplicate_files),
        ("inodes", superblock.inode_count.into()),
        ("files", count(FileType::File)),
        ("fragments", superblock.frag_count.into()),
        ("symbolic links", count(FileType::Symlink)),
        ("device nodes", count(FileType::BlockDevice) + count(FileType::CharDevice)),
        ("fifo nodes", count(FileType::Fifo)),
        ("socket nodes", count(FileType::Socket)),
        ("directories", count(FileType::Dir)),
        ("hard-links", hard_links),
    ] {
        let _ = writeln!(text, "Number of {what} {number}");
    }
    if reuses {
        let all = stats.blocks_copied + stats.blocks_encoded;
        let _ = writeln!(text, "Reused {} of {all} blocks", stats.blocks_copied);
    }
    Ok(text)
}
