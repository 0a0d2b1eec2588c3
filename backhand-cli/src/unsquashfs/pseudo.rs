//! `-pseudo-file`: the tree as definitions and data that `mksquashfs -pf` builds it again from.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{BufWriter, Write};

use backhand::text::escape;
use backhand::{Destination, DirEntry, FileType, Image, Xattr};

use super::options::Options;
use super::problems::Problems;
use super::select::Selection;
use crate::failure::{Context, Result};
use crate::output_file;
use crate::terminal::escaping::Escaping;

const START_OF_DATA: &[u8] = b"#\n# START OF DATA - DO NOT MODIFY\n#\n";

pub fn run(
    image: &Image<'_>,
    options: &Options,
    selection: &Selection<'_>,
    problems: &mut Problems<'_>,
    destination: Destination,
) -> Result<()> {
    output_file::spare_images(&destination, &options.image, &[b"/ D "])?;
    let is_terminal = output_file::is_terminal(&destination);
    output_file::write(destination, |file| {
        let sink: Box<dyn Write> =
            if is_terminal { Box::new(Escaping(file)) } else { Box::new(file) };
        write(image, options, selection, problems, &mut BufWriter::with_capacity(1 << 16, sink))
    })?;
    selection.report_unmatched(problems);
    Ok(())
}

fn write(
    image: &Image<'_>,
    options: &Options,
    selection: &Selection<'_>,
    problems: &mut Problems<'_>,
    out: &mut impl Write,
) -> Result<()> {
    let (mut first_names, mut files, mut data_len) = (HashMap::new(), Vec::new(), 0u64);
    let mut copier = image.copier(options.parallelism.clone());
    selection.walk(image, problems, |entry, problems| {
        let metadata = entry.metadata();
        let mut leave_out = |what: &str| {
            let path = escape(entry.path_bytes());
            problems.omission(format_args!("{path}: a pseudo file cannot hold {what}"))
        };
        if let Some(what) = inexpressible(&entry) {
            return leave_out(what);
        }
        let name = quote_path(entry.path_bytes());
        out.write_all(&name)?;
        if metadata.nlink() > 1 && !metadata.is_dir() {
            match first_names.entry(metadata.id()) {
                Entry::Vacant(place) => drop(place.insert(name.clone())),
                Entry::Occupied(first) => {
                    return Ok(out.write_all(&[b" L ", &first.get()[..], b"\n"].concat())?);
                }
            }
        }
        define(&entry, options, data_len, out)?;
        let xattrs = if options.xattrs.none { Ok(Vec::new()) } else { copier.xattrs_of(metadata) };
        for xattr in xattrs.context(escape(entry.path_bytes()))? {
            if !options.xattrs.keeps(&xattr.name) {
                continue;
            }
            match xattr_text(&xattr) {
                Some(text) => out.write_all(&[&name[..], b" x ", &text, b"\n"].concat())?,
                None => leave_out(&format!("the xattr {}", escape(&xattr.name)))?,
            }
        }
        if metadata.is_file() {
            data_len = data_len.saturating_add(metadata.len());
            files.push(entry);
        }
        Ok(())
    })?;
    out.write_all(START_OF_DATA)?;
    // The offsets are written by now, so even `-ignore-errors` cannot skip a file.
    files.iter().try_for_each(|file| copier.copy(file.metadata(), file.path(), out))?;
    Ok(out.flush()?)
}

/// Writes what follows the name.
fn define(entry: &DirEntry, options: &Options, data_len: u64, out: &mut impl Write) -> Result<()> {
    let (metadata, header) = (entry.metadata(), entry.metadata().header());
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
    let time = options.all_time.unwrap_or(header.mtime);
    write!(out, " {letter} {time} {:o} {} {}{detail}", header.permissions, header.uid, header.gid)?;
    out.write_all(metadata.link_target_bytes().unwrap_or_default())?;
    Ok(out.write_all(b"\n")?)
}

/// What would come back changed, or would spill into the next definition.
fn inexpressible(entry: &DirEntry) -> Option<&'static str> {
    let breaks_line = |target: &[u8]| {
        let final_backslashes = target.iter().rev().take_while(|&&byte| byte == b'\\').count();
        target.contains(&b'\n') || target.ends_with(b"\r") || final_backslashes % 2 == 1
    };
    match entry.metadata().link_target_bytes() {
        _ if entry.path_bytes().contains(&b'\n') => Some("a name with a line break"),
        Some(target) if target.first().is_none_or(is_space) || breaks_line(target) => {
            Some("this link's target")
        }
        _ => None,
    }
}

fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == 0x0b
}

fn quote_path(path: &[u8]) -> Vec<u8> {
    let relative = if path == b"/" { path } else { &path[1..] };
    let mut quoted = Vec::with_capacity(relative.len());
    for byte in relative {
        if is_space(byte) || b"\"\\".contains(byte) || (quoted.is_empty() && *byte == b'#') {
            quoted.push(b'\\');
        }
        quoted.push(*byte);
    }
    quoted
}

/// `name=value`, unless the syntax has no way to say it.
fn xattr_text(Xattr { name, value }: &Xattr) -> Option<Vec<u8>> {
    if value.is_empty() || name.iter().any(|byte| b"=\n".contains(byte)) {
        return None;
    }
    let is_printable = |byte: &u8| (b' '..=b'~').contains(byte);
    let looks_encoded = matches!(value[..], [b'0', b'x' | b'X' | b's' | b'S' | b't' | b'T', ..]);
    let mut text = [&name[..], b"="].concat();
    if value.iter().all(is_printable) && !looks_encoded && !value.ends_with(b"\\") {
        text.extend(value);
        return Some(text);
    }
    text.extend(b"0t");
    for byte in value {
        if is_printable(byte) && *byte != b'\\' {
            text.push(*byte);
        } else {
            text.extend(format!("\\{byte:03o}").bytes());
        }
    }
    Some(text)
}
