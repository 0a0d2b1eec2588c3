//! `-sort`.

use std::collections::HashMap;

use backhand::text::escape;

use super::identity::{self, Identity};
use super::options::Options;
use super::words::{Words, unescape};
use crate::common::lines::TextFile;
use crate::common::numbers::parse_in_range;
use crate::failure::{Context, Result};

/// The priority of each host file that the sort files name. The last line about a file wins.
pub fn load(options: &Options) -> Result<HashMap<Identity, i16>> {
    let mut priorities = HashMap::new();
    for file in &options.sort_files {
        for line in TextFile::read(file)?.lines() {
            let (path, priority) = split(line.text).context(line.place())?;
            let unquoted = Words(path).word("").ok().filter(|_| path.starts_with(b"\""));
            let path = unquoted.unwrap_or_else(|| unescape(path));
            let subject = format!("{}: '{}'", line.place(), escape(&path));
            match identity::find(&path, &options.sources)[..] {
                [] => options.tolerate(format_args!("{subject} is in no source"))?,
                [identity] => drop(priorities.insert(identity, priority)),
                _ => {
                    return Err(format!("{subject} is in several sources: start it with ./").into());
                }
            }
        }
    }
    Ok(priorities)
}

fn split(line: &[u8]) -> Result<(&[u8], i16), String> {
    let line = line.trim_ascii_end();
    let space = line.iter().rposition(u8::is_ascii_whitespace);
    let (path, priority) = line.split_at(space.ok_or("write the line as PATH PRIORITY")?);
    let priority = parse_in_range(String::from_utf8_lossy(priority).trim(), i16::MIN..=i16::MAX)?;
    let path = path.trim_ascii_end();
    let escaped_space = usize::from(path.ends_with(b"\\") && !path.ends_with(b"\\\\"));
    Ok((&line[..path.len() + escaped_space], priority))
}
