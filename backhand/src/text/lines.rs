//! The lines of a file in an image, whose bytes must all be kept.

/// The lines of `content`, each with its ending. Only the last can lack one.
pub(crate) fn split_lines(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `line` without its LF or CRLF.
pub(crate) fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}
