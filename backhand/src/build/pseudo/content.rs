//! The content of files that definitions create.

use std::io::{self, Read};
use std::process::{ExitStatus, Stdio};

use super::load::PlacedDefinition;
use crate::error::{BackhandError, Result};
use crate::host;
use crate::source::ReadAt;
use crate::text::Locate;

/// Runs a shell command, and lets `consume` read what it prints.
pub(super) fn with_output(
    command: &[u8],
    consume: impl FnOnce(&mut dyn Read) -> Result<()>,
) -> Result<ExitStatus> {
    let mut shell = host::process::shell(command);
    let child = shell.stdout(Stdio::piped()).spawn();
    let mut child = child.located(format_args!("cannot run {}", shell.get_program().display()))?;
    let consumed = child.stdout.take().map_or(Ok(()), |mut output| consume(&mut output));
    let status = child.wait()?;
    consumed.map(|()| status)
}

/// Lets `consume` read a range of the data that follows the definitions in their file.
pub(super) fn with_data(
    placed: &PlacedDefinition,
    offset: u64,
    len: u64,
    consume: impl FnOnce(&mut dyn Read) -> Result<()>,
) -> Result<()> {
    let data = placed.from.as_ref().and_then(|(file, _)| file.data.as_ref());
    let (input, start) = data
        .ok_or_else(|| BackhandError::invalid("R needs the data that 'unsquashfs -pf' writes"))?;
    let file = input.as_file();
    let available = file.size()?.saturating_sub(*start);
    if offset.checked_add(len).is_none_or(|end| end > available) {
        return Err(BackhandError::invalid(
            "the pseudo file is truncated: this file's data lies past its end",
        ));
    }
    consume(&mut ReadFrom { file, position: start + offset }.take(len))?;
    input.check()
}

/// Reads without moving the file's own position, since builds on several threads may share options.
struct ReadFrom<'f> {
    file: &'f dyn ReadAt,
    position: u64,
}

impl Read for ReadFrom<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.position).inspect(|len| self.position += *len as u64)
    }
}
