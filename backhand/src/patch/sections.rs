//! The sections of a text file, as its indentation, blank lines and `[headers]` show them.

/// A blank line has none.
fn indentation(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace())
}

fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| line.trim_ascii_start().starts_with(start.as_bytes()))
}

/// How badly a cut before the line at `position` suits the sections. Between two of them it is 0.
pub(super) fn cost_of_cut(lines: &[&[u8]], position: usize) -> usize {
    let Some(line) = lines.get(position) else { return 0 };
    let Some(depth) = indentation(line) else { return usize::from(u16::MAX) };
    let follows_gap = lines[..position].last().is_none_or(|it| indentation(it).is_none());
    let closes = starts_with_any(line, &["}", "]", ")", "</"]);
    4 * depth + 2 * usize::from(closes) + usize::from(!follows_gap && !line.starts_with(b"["))
}

/// The position of the line that opens the section in which `line` would stand after `lines`.
pub(super) fn header_of(line: &[u8], lines: &[&[u8]]) -> Option<usize> {
    let depth = indentation(line).filter(|_| !line.starts_with(b"["))?;
    lines.iter().rposition(|above| {
        let is_shallower = indentation(above).is_some_and(|it| it < depth);
        above.starts_with(b"[") || is_shallower && !starts_with_any(above, &["#", ";", "//"])
    })
}
