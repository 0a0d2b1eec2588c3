//! The differences between two trees, in words.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use backhand::inspect::{Change, DiffStatus, Difference, ListedEntry};
use backhand::text::escape;

use super::colour::{CYAN, GREEN, RED, YELLOW, paint};
use super::text::{self, counted};

pub fn print(out: &mut impl Write, difference: &Difference) -> io::Result<()> {
    let word = status_word(difference.status());
    let path = escape(difference.path_bytes());
    match (&difference.old, &difference.new) {
        // The line of its directory stands for it.
        _ if difference.follows_directory && difference.changes.is_empty() => return Ok(()),
        (Some(old), Some(new)) => {
            match difference.renamed_from().map(escape) {
                Some(from) if new.entry.metadata().is_dir() => {
                    writeln!(out, "{word}  {from} -> {path}  (directory, with its content)")?;
                }
                Some(from) => writeln!(out, "{word}  {from} -> {path}")?,
                None => writeln!(out, "{word}  {path}")?,
            }
            let mut changes = difference.changes.iter();
            changes.try_for_each(|change| print_change(out, *change, old, new))?;
        }
        (Some(only), None) | (None, Some(only)) => {
            let mode = value(Change::Mode, only);
            let owner = value(Change::Owner, only);
            let link =
                only.hard_link_to.as_ref().map(|it| format!(", hard link to {}", escape(it)));
            let link = link.unwrap_or_default();
            writeln!(
                out,
                "{word}  {path}  ({}, {mode}, {owner}{link})",
                value(Change::Type, only)
            )?;
            only.xattrs.iter().try_for_each(|xattr| {
                let name = escape(&xattr.name);
                let value = text::xattr_value(xattr);
                detail(out, "xattr", format_args!("{name}: {value}"))
            })?;
        }
        (None, None) => {}
    }
    print_digests(out, difference.old.iter().chain(&difference.new).map(|it| it.sha256))
}

pub fn status_word(status: DiffStatus) -> String {
    let colour = match status {
        DiffStatus::Added => GREEN,
        DiffStatus::Removed => RED,
        DiffStatus::Renamed => CYAN,
        _ => YELLOW,
    };
    paint(colour, format_args!("{:7}", status.name()))
}

/// The digests of the sides that exist, once if they are equal. A side may have none.
pub fn print_digests(
    out: &mut impl Write,
    digests: impl Iterator<Item = Option<[u8; 32]>>,
) -> io::Result<()> {
    let mut digests: Vec<_> = digests.collect();
    digests.dedup();
    if digests.iter().all(Option::is_none) {
        return Ok(());
    }
    let shown: Vec<_> = digests.iter().map(|it| it.map_or("none".into(), hex::encode)).collect();
    detail(out, "sha256", format_args!("{}", shown.join(" -> ")))
}

pub fn detail(out: &mut impl Write, label: &str, text: std::fmt::Arguments<'_>) -> io::Result<()> {
    writeln!(out, "{:9}{label:9}  {text}", "")
}

fn print_change(
    out: &mut impl Write,
    change: Change,
    old: &ListedEntry,
    new: &ListedEntry,
) -> io::Result<()> {
    if change != Change::Xattrs {
        let old = value(change, old);
        let new = value(change, new);
        // Only content can differ while its description does not.
        let new = if old == new { "other bytes of the same length" } else { &new };
        return detail(out, change.name(), format_args!("{old} -> {new}"));
    }
    let mut by_name = BTreeMap::<&[u8], [Vec<String>; 2]>::new();
    for (side, listed) in [old, new].into_iter().enumerate() {
        for xattr in &listed.xattrs {
            by_name.entry(&xattr.name).or_default()[side].push(text::xattr_value(xattr));
        }
    }
    for (name, sides) in by_name.into_iter().filter(|(_, [old, new])| old != new) {
        let [old, new] = sides.map(|it| if it.is_empty() { "none".into() } else { it.join(", ") });
        detail(out, "xattr", format_args!("{}: {old} -> {new}", escape(name)))?;
    }
    Ok(())
}

/// The property of an entry that `change` is about. For the type, a description of the whole entry.
fn value(change: Change, listed: &ListedEntry) -> String {
    let metadata = listed.entry.metadata();
    let header = listed.entry.metadata().header();
    match change {
        Change::Content => counted(metadata.len(), "byte", "bytes"),
        Change::Target => escape(metadata.link_target_bytes().unwrap_or_default()),
        Change::Device => metadata.device().map(text::device).unwrap_or_default(),
        Change::Mode => format!("{:04o}", header.permissions),
        Change::Owner => format!("{}:{}", header.uid, header.gid),
        Change::Time => text::time(header.mtime),
        Change::HardLink => listed.hard_link_to.as_deref().map_or("none".into(), escape),
        _ if metadata.is_file() => format!("file of {}", value(Change::Content, listed)),
        _ if metadata.is_symlink() => format!("symlink to {}", value(Change::Target, listed)),
        _ => format!("{} {}", metadata.file_type().name(), value(Change::Device, listed))
            .trim_end()
            .into(),
    }
}

/// A pipe gets the exact bytes, so that `patch` can apply them.
pub fn print_patch(out: &mut impl Write, patch: &[u8]) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(patch);
    }
    for line in patch.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        let text = line.split(|byte| *byte == b'\t').map(escape).collect::<Vec<_>>().join("\t");
        match line[0] {
            b'-' => writeln!(out, "{}", paint(RED, text))?,
            b'+' => writeln!(out, "{}", paint(GREEN, text))?,
            b'@' => writeln!(out, "{}", paint(CYAN, text))?,
            _ => writeln!(out, "{text}")?,
        }
    }
    Ok(())
}
