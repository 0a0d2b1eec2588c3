//! Reading what `git diff` and `diff -ru` write.

use std::collections::HashSet;

use super::hunk::Hunk;
use super::names::{repeated_name, split_name, without_first_directory};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::name;
use crate::text::{TextFile, split_lines, without_ending};

const NO_FILE: &[u8] = b"/dev/null";

/// All that one patch file holds.
#[derive(Debug, Default)]
pub(crate) struct Patch {
    /// One for each commit. The files of one diff change at once, so two can swap their names.
    pub diffs: Vec<Vec<FilePatch>>,
    /// The lines that belong to no file, without their endings.
    pub remarks: Vec<Vec<u8>>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub(crate) enum FileAction {
    #[default]
    Change,
    /// As `Change`, of whichever exists: `diff -u` was given two names, such as `x.orig` and `x`.
    ChangeOr(Vec<u8>),
    Create,
    Delete,
    RenameFrom(Vec<u8>),
    CopyFrom(Vec<u8>),
}

/// What a patch does to one file. Paths are absolute.
#[derive(Debug, Default)]
pub(crate) struct FilePatch {
    pub path: Vec<u8>,
    pub action: FileAction,
    /// The file's type and mode in git's form, such as `0o100644`, where the patch gives them.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub hunks: Vec<Hunk>,
    /// Whether every line was made to end in CRLF, as Windows saves text. The CRs are dropped, and
    /// nothing tells which of them the file had.
    pub has_lost_endings: bool,
}

impl Patch {
    pub fn parse(file: &TextFile) -> Result<Self> {
        let mut parser = PatchParser { lines: split_lines(file.bytes()), taken: 0 };
        let patch = parser.patch().map_err(|fault| {
            BackhandError::invalid(fault).located(format!("{}, line {}", file.name(), parser.taken))
        })?;
        if patch.diffs.is_empty() {
            let cause = match file.bytes() {
                text if text.contains(&0x1b) => {
                    "; it has colour codes, which --no-color leaves out"
                }
                text if text.contains(&b'\r') && !text.contains(&b'\n') => "; its lines end in CR",
                _ => "",
            };
            let fault =
                format!("it holds no unified diff, as 'git diff' or 'diff -ruN' writes{cause}");
            return Err(BackhandError::invalid(fault).located(file.name()));
        }
        Ok(patch)
    }
}

struct PatchParser<'t> {
    lines: Vec<&'t [u8]>,
    /// How many lines have been read, and so the number of the latest.
    taken: usize,
}

impl<'t> PatchParser<'t> {
    /// The line `ahead` of the next one, without its ending.
    fn peek(&self, ahead: usize) -> Option<&'t [u8]> {
        self.lines.get(self.taken + ahead).map(|line| without_ending(line))
    }

    /// Takes the next line if it starts with `prefix`, and returns the rest of it.
    fn take(&mut self, prefix: &str) -> Option<&'t [u8]> {
        let rest = self.peek(0)?.strip_prefix(prefix.as_bytes())?;
        self.taken += 1;
        Some(rest)
    }

    fn is_at_names(&self) -> bool {
        let starts = |ahead, prefix| self.peek(ahead).is_some_and(|it| it.starts_with(prefix));
        starts(0, b"--- ") && starts(1, b"+++ ")
    }

    fn patch(&mut self) -> Result<Patch, String> {
        let mut patch = Patch::default();
        let mut touched = HashSet::new();
        while let Some(line) = self.peek(0) {
            if line.starts_with(b"diff --git ") || self.is_at_names() {
                let file = self.file()?;
                // Git writes a change of type as a deletion and a creation in one diff.
                let is_repeat = touched.contains(&file.path) && file.action != FileAction::Create;
                if is_repeat || touched.is_empty() {
                    touched.clear();
                    patch.diffs.push(Vec::new());
                }
                touched.insert(file.path.clone());
                if let Some(diff) = patch.diffs.last_mut() {
                    diff.push(file);
                }
                continue;
            }
            self.taken += 1;
            refuse_stray(line)?;
            if line.starts_with(b"From ") || line.starts_with(b"commit ") {
                touched.clear();
            }
            patch.remarks.push(line.to_vec());
        }
        Ok(patch)
    }

    fn file(&mut self) -> Result<FilePatch, String> {
        let has_lost_endings = self.lines[self.taken].ends_with(b"\r\n");
        let mut file = FilePatch { has_lost_endings, ..FilePatch::default() };
        let git_names = self.take("diff --git ");
        let first_header = self.taken;
        while git_names.is_some() && self.git_header(&mut file)? {}
        if !self.is_at_names() {
            if let Some(line) = self.peek(0) {
                refuse_stray(line).inspect_err(|_| self.taken += 1)?;
            }
            let lacks_hunks =
                self.lines[first_header..self.taken].iter().any(|it| announces_hunks(it));
            if lacks_hunks || file.action == FileAction::Change && file.old_mode == file.new_mode {
                return Err("the patch breaks off: no change follows this header".into());
            }
            if file.path.is_empty() {
                let name = git_names.and_then(repeated_name).ok_or("the file's name is unclear")?;
                file.path = path_in_header(&name)?;
            }
            return Ok(file);
        }

        let (old_name, old_time) = self.name_and_time("--- ")?;
        let (new_name, new_time) = self.name_and_time("+++ ")?;
        let [old, new] = [old_name, new_name]
            .map(|name| (name != NO_FILE).then(|| path_in_header(&name)).transpose());
        let (old, new) = (old?, new?);
        while let Some(ranges) = self.take("@@ ") {
            file.hunks.push(self.hunk(ranges, has_lost_endings)?);
        }
        let [first, ..] = &file.hunks[..] else {
            return Err("the patch breaks off: no hunk follows the file's names".into());
        };
        let is_all_new = file.hunks.len() == 1 && first.old.is_empty() && first.start == 0;
        let is_all_removed = matches!(&first.changes[..], [only] if only.added.is_empty())
            && first.context() == (false, false)
            && (file.hunks.len(), first.start) == (1, 0);
        if file.action == FileAction::Change {
            // `diff -N` dates a missing file to the start of 1970.
            file.action = match (&old, &new) {
                (None, _) => FileAction::Create,
                (_, None) => FileAction::Delete,
                _ if is_all_new && is_epoch(old_time) => FileAction::Create,
                _ if is_all_removed && is_epoch(new_time) => FileAction::Delete,
                (Some(old), Some(new)) if old != new => FileAction::ChangeOr(old.clone()),
                _ => FileAction::Change,
            };
        }
        if file.path.is_empty() {
            file.path = new.or(old).ok_or("both names are /dev/null")?;
        }
        Ok(file)
    }

    /// Takes one of the lines that follow `diff --git`, if the next is one.
    fn git_header(&mut self, file: &mut FilePatch) -> Result<bool, String> {
        let path = |text| path_in_image(&split_name(text).ok_or("a quoted name is malformed")?.0);
        if let Some(mode) = self.take("old mode ") {
            file.old_mode = Some(git_mode(mode)?);
        } else if let Some(mode) = self.take("new mode ") {
            file.new_mode = Some(git_mode(mode)?);
        } else if let Some(mode) = self.take("deleted file mode ") {
            file.old_mode = Some(git_mode(mode)?);
            file.action = FileAction::Delete;
        } else if let Some(mode) = self.take("new file mode ") {
            file.new_mode = Some(git_mode(mode)?);
            file.action = FileAction::Create;
        } else if let Some(name) = self.take("rename from ") {
            file.action = FileAction::RenameFrom(path(name)?);
        } else if let Some(name) = self.take("copy from ") {
            file.action = FileAction::CopyFrom(path(name)?);
        } else if let Some(name) = self.take("rename to ").or_else(|| self.take("copy to ")) {
            file.path = path(name)?;
        } else if let Some(index) = self.take("index ") {
            // It ends in the mode if that stays.
            if let Some(at) = memchr::memchr(b' ', index.trim_ascii_end()) {
                file.old_mode = Some(git_mode(&index[at..])?);
                file.new_mode = file.old_mode;
            }
        } else {
            return Ok(self.take("similarity ").or_else(|| self.take("dissimilarity ")).is_some());
        }
        Ok(true)
    }

    fn name_and_time(&mut self, prefix: &str) -> Result<(Vec<u8>, &'t [u8]), String> {
        self.take(prefix).and_then(split_name).ok_or_else(|| "a quoted name is malformed".into())
    }

    /// Reads the lines of a hunk whose header ends in `ranges`.
    fn hunk(&mut self, ranges: &[u8], drops_cr: bool) -> Result<Hunk, String> {
        let (start, mut old_left, mut new_left) =
            parse_ranges(ranges).ok_or("expected a hunk header such as '@@ -1,7 +1,8 @@'")?;
        let mut hunk = Hunk { line_number: self.taken, start, ..Hunk::default() };
        let miscounted = |hunk: &Hunk, more_or_fewer| {
            let header = hunk.line_number;
            format!("the hunk of line {header} has {more_or_fewer} lines than its header counts")
        };
        while old_left > 0 || new_left > 0 {
            let raw = self.lines.get(self.taken).ok_or_else(|| miscounted(&hunk, "fewer"))?;
            self.taken += 1;
            let line =
                if drops_cr { without_ending(raw) } else { raw.strip_suffix(b"\n").unwrap_or(raw) };
            // Editors strip the space from an empty line of context.
            let (mark, text) =
                if matches!(line, [] | b"\r") { (b' ', line) } else { (line[0], &line[1..]) };
            if !b" -+".contains(&mark) {
                return Err(miscounted(&hunk, "fewer"));
            }
            let too_many = || miscounted(&hunk, "more");
            old_left = old_left.checked_sub((mark != b'+').into()).ok_or_else(too_many)?;
            new_left = new_left.checked_sub((mark != b'-').into()).ok_or_else(too_many)?;
            let ending: &[u8] = if self.take("\\").is_some() { b"" } else { b"\n" };
            hunk.push(mark, [text, ending].concat());
        }
        // A line that was added by hand would be dropped in silence. `-- ` starts a mail's signature.
        if let Some(line @ [b' ' | b'-' | b'+', ..]) = self.peek(0)
            && !matches!(line.trim_ascii_end(), b"" | b"--")
            && !self.is_at_names()
        {
            self.taken += 1;
            return Err(miscounted(&hunk, "more"));
        }
        if drops_cr && hunk.changes.iter().any(|it| hunk.old[it.removed.clone()] == it.added) {
            return Err("the hunk changes only line endings, and saving the patch with CRLF has \
                        erased that: keep it as diff wrote it"
                .into());
        }
        Ok(hunk)
    }
}

/// Whether this is git's `index OLD..NEW` for content that changes, to something other than nothing.
fn announces_hunks(header: &[u8]) -> bool {
    // No file, and the empty one by SHA-1 and by SHA-256.
    let nothing: [&[u8]; 3] = [b"..0000", b"..e69d", b"..473a"];
    header.starts_with(b"index ") && !header.windows(6).any(|it| nothing.contains(&it))
}

/// Fails at a line outside any file's hunks that stands for a change which would be lost.
fn refuse_stray(line: &[u8]) -> Result<(), String> {
    let starts = |prefix: &str| line.starts_with(prefix.as_bytes());
    if starts("Binary files ") && line.ends_with(b" differ") || starts("GIT binary patch") {
        Err(format!("'{}': only text can be patched; use put for this file", escape(line)))
    } else if starts("diff --cc ") || starts("diff --combined ") {
        Err("this is the diff of a merge, which has no one old file".into())
    } else if starts("@@ -") {
        Err("this hunk belongs to no file: the one before may have lines that it does not count"
            .into())
    } else {
        Ok(())
    }
}

/// From `-12,7 +12,8 @@`: how many lines come before the hunk, and its old and new lengths.
fn parse_ranges(text: &[u8]) -> Option<(usize, usize, usize)> {
    let mut words = text.split(|byte| *byte == b' ').map(|word| str::from_utf8(word).ok());
    let mut range = |sign| -> Option<(usize, usize)> {
        let numbers = words.next()??.strip_prefix(sign)?;
        let (first, len) = numbers.split_once(',').unwrap_or((numbers, "1"));
        Some((first.parse().ok()?, len.parse().ok()?))
    };
    let (first, old_len) = range('-')?;
    let (_, new_len) = range('+')?;
    // Without lines of its own, a side names the line before the hunk.
    Some((if old_len == 0 { first } else { first.checked_sub(1)? }, old_len, new_len))
}

fn git_mode(text: &[u8]) -> Result<u32, String> {
    match u32::from_str_radix(String::from_utf8_lossy(text).trim(), 8) {
        Ok(mode @ (0o100_000..=0o107_777 | 0o120_000)) => Ok(mode),
        _ => Err(format!(
            "'{}' is not the mode of a file or a symbolic link",
            escape(text.trim_ascii())
        )),
    }
}

fn is_epoch(time: &[u8]) -> bool {
    jiff::Timestamp::strptime("%F %T%.f %z", time.trim_ascii())
        .is_ok_and(|it| it == jiff::Timestamp::UNIX_EPOCH)
}

fn path_in_header(name: &[u8]) -> Result<Vec<u8>, String> {
    path_in_image(without_first_directory(name).ok_or_else(|| {
        format!("'{}' has no first directory, such as a/, to drop as -p1 does", escape(name))
    })?)
}

fn path_in_image(name: &[u8]) -> Result<Vec<u8>, String> {
    if name::split_last(name).is_none()
        || name::components(name).any(|it| name::fault(it).is_some())
    {
        return Err(format!("'{}' cannot be the path of a file in the image", escape(name)));
    }
    Ok(name::absolute(name))
}
