//! `backhand diff`.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backhand::inspect::{Change, DiffOptions, DiffStatus, Difference, ListedEntry};
use backhand::kind::Kind;
use backhand::text::{escape, parse_size};
use backhand::{BackhandError, Image};
use clap::Args;

use super::colour::{CYAN, GREEN, RED, YELLOW, paint};
use super::json;
use super::status::conclude;
use super::text::{self, counted};
use crate::failure::{Failure, Result};
use crate::input::image::ImageArgs;
use crate::terminal::output;
use crate::values::Threads;

#[derive(Args)]
#[command(
    after_help = "Status: 0 if the trees are equal, 1 if they differ, 2 if it could not run."
)]
pub struct Diff {
    /// The old image or firmware file, or - for standard input
    old: PathBuf,

    /// The new one
    new: PathBuf,

    /// Add a unified diff for each text file
    #[arg(long)]
    text: bool,

    /// Do not compare modification times
    #[arg(long)]
    ignore_times: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,

    /// The offset in NEW, where it is not that of --offset
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    new_offset: Option<u64>,

    /// The name in NEW, where it is not that of --select
    #[arg(long, value_name = "NAME", conflicts_with = "new_offset")]
    new_select: Option<String>,

    /// The dialect of NEW, where it is not that of --kind
    #[arg(long, value_name = "KIND")]
    new_kind: Option<Kind>,
}

/// In the order of the summary line.
const STATUSES: [DiffStatus; 3] = [DiffStatus::Added, DiffStatus::Removed, DiffStatus::Changed];

impl Diff {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        if self.old == Path::new("-") && self.new == self.old {
            return Err(Failure::usage("only one image can come from standard input"));
        }
        let old = self.input.open_only(program, &self.old, "--kind")?;
        let new = ImageArgs {
            offset: self.new_offset.or(self.input.offset.filter(|_| self.new_select.is_none())),
            select: self.new_select.clone().or(self
                .input
                .select
                .clone()
                .filter(|_| self.new_offset.is_none())),
            kind: self.new_kind.clone().or(self.input.kind.clone()),
            ..self.input.clone()
        };
        let new = new.open_only(program, &self.new, "--new-kind")?;
        let mut counts = HashMap::new();
        let printed = match self.report(&old, &new, &mut counts) {
            Ok(()) => Ok(()),
            Err(BackhandError::Io(error)) => Err(error),
            Err(error) => return Err(error.into()),
        };
        conclude(printed, !counts.is_empty())
    }

    fn report(
        &self,
        old: &Image<'static>,
        new: &Image<'static>,
        counts: &mut HashMap<DiffStatus, u64>,
    ) -> Result<(), BackhandError> {
        let options = DiffOptions::new().ignore_times(self.ignore_times).text(self.text);
        let mut out = output::stdout();
        let mut array = json::Array::default();

        if self.json {
            write!(out, "{{\"differences\":")?;
        }
        old.diff_each(new, &options.parallelism(self.threads.parallelism()), |difference| {
            *counts.entry(difference.status()).or_default() += 1;
            if self.json {
                return Ok(array.push(&mut out, &difference)?);
            }
            print(&mut out, &difference)?;
            Ok(difference.patch.map_or(Ok(()), |patch| print_patch(&mut out, &patch))?)
        })?;
        if self.json {
            array.close(&mut out)?;
            writeln!(out, ",\"equal\":{}}}", counts.is_empty())?;
        } else if !counts.is_empty() {
            let parts =
                STATUSES.map(|it| format!("{} {}", counts.get(&it).unwrap_or(&0), it.name()));
            writeln!(out, "{}", parts.join(", "))?;
        }
        Ok(out.flush()?)
    }
}

fn print(out: &mut impl Write, difference: &Difference) -> io::Result<()> {
    let status = difference.status();
    let colour = match status {
        DiffStatus::Added => GREEN,
        DiffStatus::Removed => RED,
        _ => YELLOW,
    };
    let word = paint(colour, format_args!("{:7}", status.name()));
    let path = escape(difference.path_bytes());
    match (&difference.old, &difference.new) {
        (Some(old), Some(new)) => {
            writeln!(out, "{word}  {path}")?;
            let mut changes = difference.changes.iter();
            changes.try_for_each(|change| print_change(out, *change, old, new))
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
            })
        }
        (None, None) => Ok(()),
    }
}

fn detail(out: &mut impl Write, label: &str, text: std::fmt::Arguments<'_>) -> io::Result<()> {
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
fn print_patch(out: &mut impl Write, patch: &[u8]) -> io::Result<()> {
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
