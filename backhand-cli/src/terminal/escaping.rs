//! Text from an image on its way to a terminal.

use std::io;

use backhand::text::escape;

/// Passes on lines with [`escape`] applied, but for their tabs.
pub struct Escaping<W>(pub W);

impl<W: io::Write> io::Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = |line: &[u8]| {
            line.split(|byte| *byte == b'\t').map(escape).collect::<Vec<_>>().join("\t")
        };
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').map(line).collect();
        self.0.write_all(lines.join("\n").as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
