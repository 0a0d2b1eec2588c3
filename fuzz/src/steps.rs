//! Changes and settings that the input chooses, made to a writer and to its model alike.

use std::ffi::OsStr;
use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use arbitrary::{Result, Unstructured};
use backhand::compression::{CompressionOptions, Compressor};
use backhand::{
    BackhandError, FileType, FilesystemCompressor, FilesystemWriter, NodeHeader, Xattr,
};

use crate::model::{Inode, Model};
use crate::seeds::KINDS;

const MAX_STEPS: usize = 24;

/// The image, written on one thread.
pub fn written(writer: &mut FilesystemWriter<'_>) -> Result<Vec<u8>, BackhandError> {
    writer.set_parallelism(crate::one_thread());
    let mut bytes = Cursor::new(Vec::new());
    let (_, len) = writer.write(&mut bytes)?;
    assert_eq!(len, bytes.get_ref().len() as u64);
    Ok(bytes.into_inner())
}

/// Zeros change no setting.
pub fn choose_settings(input: &mut Unstructured<'_>, writer: &mut FilesystemWriter<'_>) {
    let (kind, compressor, block_log, flips): (u8, u8, u8, u16) = input.arbitrary().unwrap();
    let chosen = |byte: u8| usize::from(byte % 32).wrapping_sub(1);
    if let Some(kind) = KINDS.get(chosen(kind)) {
        writer.set_kind(kind.parse().unwrap());
    }
    if let Some(codec) = Compressor::ALL.get(chosen(compressor)) {
        writer.set_compressor(tuned(*codec, compressor / 32));
    }
    if let log @ ..6 = chosen(block_log) {
        writer.set_block_size(4096 << log);
    }
    let layout = writer.layout_mut();
    let switches = [
        &mut layout.fragments,
        &mut layout.tail_ends,
        &mut layout.deduplicate,
        &mut layout.sparse,
        &mut layout.export_table,
        &mut layout.compress_inodes,
        &mut layout.compress_ids,
        &mut layout.compress_data,
        &mut layout.compress_fragments,
        &mut layout.compress_xattrs,
    ];
    for (bit, switch) in switches.into_iter().enumerate() {
        *switch ^= flips >> bit & 1 != 0;
    }
}

/// The defaults for `level` 0, and for 1 to 7 other options that an image has to store.
pub fn tuned(compressor: Compressor, level: u8) -> FilesystemCompressor {
    let mut options = CompressionOptions::default_for(compressor);
    match &mut options {
        _ if level == 0 => {}
        CompressionOptions::Gzip(it) => {
            (it.window_size, it.strategies) = (8 + u16::from(level), level.into());
        }
        CompressionOptions::Lzma(it) => (it.lc, it.lp) = (level % 3, level / 3),
        CompressionOptions::Lzo(it) => it.compression_level = level.into(),
        CompressionOptions::Xz(it) => it.filters = 1 << (level - 1),
        CompressionOptions::Lz4(it) => it.high_compression = true,
        CompressionOptions::Zstd(it) => it.compression_level = level.into(),
        _ => unreachable!("a new codec needs options here"),
    }
    FilesystemCompressor::new(compressor, Some(options)).unwrap()
}

pub fn change(input: &mut Unstructured<'_>, writer: &mut FilesystemWriter<'_>, model: &mut Model) {
    for _ in 0..MAX_STEPS {
        if input.is_empty() || step(input, writer, model).is_err() {
            break;
        }
    }
}

/// A path of the model whose type `wanted` accepts, and its inode.
fn existing(
    input: &mut Unstructured<'_>,
    model: &Model,
    wanted: fn(FileType) -> bool,
) -> Result<(PathBuf, usize)> {
    let fitting = model.names.iter().filter(|(_, index)| wanted(model.inodes[**index].file_type));
    let (path, index) = *input.choose(&fitting.collect::<Vec<_>>())?;
    Ok((path.clone(), *index))
}

fn free_path(input: &mut Unstructured<'_>, model: &Model) -> Result<PathBuf> {
    let (parent, _) = existing(input, model, |it| it == FileType::Dir)?;
    let byte = Some(input.arbitrary()?).filter(|byte| !b"\0/.".contains(byte)).unwrap_or(b'n');
    let name = vec![byte; *input.choose(&[1, 2, 22, 23, 100, 250])?];
    let path = parent.join(OsStr::from_bytes(&name));
    if model.names.contains_key(&path) { Err(arbitrary::Error::IncorrectFormat) } else { Ok(path) }
}

/// Runs of zeros, of one byte and of noise, with lengths around those of blocks.
fn content(input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for _ in 0..input.int_in_range(0..=3)? {
        let len = *input.choose(&[1, 9, 300, 4095, 4096, 4097, 8192, 20_000, 1 << 16])?;
        match input.arbitrary::<u8>()? {
            seed @ 0xf0.. => bytes.extend(crate::seeds::noise(seed.into(), len.min(8192))),
            byte => bytes.resize(bytes.len() + len, byte % 4),
        }
    }
    Ok(bytes)
}

fn header(input: &mut Unstructured<'_>) -> Result<NodeHeader> {
    let (mode, uid, gid, mtime): (u16, u8, u8, u8) = input.arbitrary()?;
    let spread = |byte| u32::from_le_bytes([byte; 4]);
    Ok(NodeHeader::new(mode & 0o7777, spread(uid), spread(gid), spread(mtime)))
}

fn add(
    input: &mut Unstructured<'_>,
    writer: &mut FilesystemWriter<'_>,
    model: &mut Model,
) -> Result<()> {
    use FileType::*;
    let path = free_path(input, model)?;
    let header = header(input)?;
    let file_type =
        *input.choose(&[File, File, File, Dir, Symlink, BlockDevice, CharDevice, Fifo, Socket])?;
    let device: u32 = *input.choose(&[0x103, 0xffff, 0x1_0000, u32::MAX])?;
    let payload = match file_type {
        File => content(input)?,
        Symlink => vec![b't'; *input.choose(&[1, 80, 4095])?],
        BlockDevice | CharDevice => device.to_le_bytes().into(),
        _ => Vec::new(),
    };
    match file_type {
        File => writer.push_file(&payload[..], &path, header),
        Dir => writer.push_dir_all(&path, header),
        Symlink => writer.push_symlink(OsStr::from_bytes(&payload), &path, header),
        BlockDevice => writer.push_block_device(device, &path, header),
        CharDevice => writer.push_char_device(device, &path, header),
        Fifo => writer.push_fifo(&path, header),
        Socket => writer.push_socket(&path, header),
    }
    .unwrap();
    model.add(path, Inode::new(file_type, header, payload));
    Ok(())
}

fn step(
    input: &mut Unstructured<'_>,
    writer: &mut FilesystemWriter<'_>,
    model: &mut Model,
) -> Result<()> {
    let (path, index) = existing(input, model, |_| true)?;
    let is_root = path.parent().is_none();
    match input.int_in_range(0..=11)? {
        0 => {
            assert_eq!(writer.remove(&path).is_err(), is_root);
            model.names.retain(|name, _| is_root || !name.starts_with(&path));
        }
        1 => {
            let to = free_path(input, model)?;
            assert_eq!(writer.rename(&path, &to).is_err(), to.starts_with(&path));
            let moved = |name: PathBuf| match name.strip_prefix(&path) {
                Ok(rest) if !to.starts_with(&path) => to.iter().chain(rest).collect(),
                _ => name,
            };
            let names = std::mem::take(&mut model.names).into_iter();
            model.names = names.map(|(name, index)| (moved(name), index)).collect();
        }
        2 => {
            let (path, index) = existing(input, model, |it| it == FileType::File)?;
            model.inodes[index].payload = content(input)?;
            writer.replace_file(path, &model.inodes[index].payload[..]).unwrap();
        }
        3 => {
            let (path, index) = existing(input, model, |it| it != FileType::Dir)?;
            let name = free_path(input, model)?;
            writer.push_hard_link(path, &name).unwrap();
            model.names.insert(name, index);
        }
        4 => {
            model.inodes[index].header = header(input)?;
            *writer.entry_mut(path).unwrap().header_mut() = model.inodes[index].header;
        }
        5 => {
            let name = *input.choose(&["user.a", "user.b", "trusted.c", "security.d"])?;
            let value = vec![b'v'; *input.choose(&[0, 8, 9, 9000])?];
            writer.set_xattr(path, name, &value).unwrap();
            let xattrs = &mut model.inodes[index].xattrs;
            match xattrs.iter_mut().find(|it| it.name == name.as_bytes()) {
                Some(old) => old.value = value,
                None => xattrs.push(Xattr::new(name, value)),
            }
        }
        // Enough entries for several runs, metadata blocks and index entries.
        6 if model.names.len() < 300 => {
            let stem = free_path(input, model)?;
            let header = header(input)?;
            for number in 0..*input.choose(&[40, 300])? {
                let path = stem.with_extension(number.to_string());
                if writer.push_fifo(&path, header).is_ok() {
                    model.add(path, Inode::new(FileType::Fifo, header, Vec::new()));
                }
            }
        }
        _ => add(input, writer, model)?,
    }
    Ok(())
}
