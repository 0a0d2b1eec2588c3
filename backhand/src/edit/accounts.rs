//! The image's own `/etc/passwd` and `/etc/group`, read once for all the lines of a script.

use std::collections::HashMap;

use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::text::{parse_id, split_lines, without_ending};
use crate::tree::NodeId;

#[derive(Default)]
pub(super) struct AccountFiles(HashMap<NodeId, AccountFile>);

struct AccountFile {
    /// The first line for each name.
    lines: HashMap<Vec<u8>, Vec<u8>>,
    /// How many changes the journal had when `lines` were last known to be current.
    checked_at: usize,
}

impl AccountFiles {
    /// The number in `field` of the line for `name`.
    pub fn id(&mut self, draft: &Draft<'_>, file: &str, name: &str, field: usize) -> Result<u32> {
        let accounts = self.current(draft, file).map_err(|error| {
            error.for_entry(file.as_bytes()).located(format_args!("cannot look up '{name}'"))
        })?;
        let line = accounts.lines.get(name.as_bytes()).ok_or_else(|| {
            BackhandError::invalid(format!("the image's {file} has no '{name}': give a number"))
        })?;
        parse_id(&String::from_utf8_lossy(fields(line).nth(field).unwrap_or_default()))
            .map_err(|error| error.located(format_args!("'{name}' in the image's {file}")))
    }

    fn current(&mut self, draft: &Draft<'_>, file: &str) -> Result<&AccountFile> {
        let tree = &draft.tree;
        let node = tree.find(file.as_bytes(), true)?;
        let lines = match self.0.remove(&node) {
            Some(known) if !tree.has_changed_since(node, known.checked_at) => known.lines,
            _ => by_name(&draft.read_file(node, &mut draft.reading_budget())?),
        };
        let checked_at = tree.journal.changes.len();
        Ok(self.0.entry(node).or_insert(AccountFile { lines, checked_at }))
    }
}

fn by_name(content: &[u8]) -> HashMap<Vec<u8>, Vec<u8>> {
    let lines = split_lines(content).into_iter().rev().map(without_ending);
    lines.map(|line| (fields(line).next().unwrap_or_default().to_vec(), line.to_vec())).collect()
}

fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| *byte == b':')
}
