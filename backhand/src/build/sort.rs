//! Sort files, which give files of the host a priority.

use std::collections::HashMap;

use super::host_id::HostId;
use super::source_lookup::SourceLookup;
use super::warnings::Warnings;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::text::words::{Quoting, Words, unescape};
use crate::text::{Locate, TextFile, parse_in_range};

/// The priority of each host file that the sort files name. The last line about a file wins.
pub(super) fn load(
    files: &[TextFile],
    sources: &SourceLookup<'_>,
    warnings: &mut Warnings<'_>,
) -> Result<HashMap<HostId, i16>> {
    let mut priorities = HashMap::new();
    for file in files {
        for line in file.lines() {
            let (path, priority) = split(line.text).located(line.place())?;
            let unquoted =
                Words::new(path, Quoting::PSEUDO).word("").ok().filter(|_| path.starts_with(b"\""));
            let path = unquoted.unwrap_or_else(|| unescape(path));
            let subject = format!("{}: '{}'", line.place(), escape(&path));
            match sources.find(&path)[..] {
                [] => warnings.tolerate(format_args!("{subject} is in no source"))?,
                [identity] => drop(priorities.insert(identity, priority)),
                _ => {
                    return Err(BackhandError::invalid(format!(
                        "{subject} is in several sources: start it with ./"
                    )));
                }
            }
        }
    }
    Ok(priorities)
}

/// The priority is the last word, so a path may have spaces in it without quoting.
fn split(line: &[u8]) -> Result<(&[u8], i16)> {
    let line = line.trim_ascii_end();
    let space = line.iter().rposition(u8::is_ascii_whitespace);
    let (path, priority) = line
        .split_at(space.ok_or_else(|| BackhandError::invalid("write the line as PATH PRIORITY"))?);
    let priority = parse_in_range(String::from_utf8_lossy(priority).trim(), i16::MIN..=i16::MAX)?;
    let path = path.trim_ascii_end();
    // Trimming has taken a final space that a backslash protects.
    let escaped_space = usize::from(path.ends_with(b"\\") && !path.ends_with(b"\\\\"));
    Ok((&line[..path.len() + escaped_space], priority))
}
