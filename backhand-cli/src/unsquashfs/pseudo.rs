//! `-pseudo-file`.

use std::io::Write;

use backhand::build::PseudoFileOptions;
use backhand::select::PathSelection;
use backhand::{BackhandError, Destination, Image};

use super::options::Options;
use super::problems::Problems;
use crate::failure::Result;
use crate::output_file;
use crate::terminal::escaping::Escaping;

pub fn run(
    image: &Image<'_>,
    options: &Options,
    selection: &PathSelection,
    problems: &mut Problems<'_>,
    destination: Destination,
) -> Result<()> {
    output_file::spare_images(&destination, &options.image, &[b"/ D "])?;
    let is_terminal = output_file::is_terminal(&destination);
    let mut wanted = PseudoFileOptions::default();
    wanted.xattrs = options.xattrs.clone();
    wanted.mtime = options.all_time;
    wanted.parallelism = options.parallelism.clone();
    output_file::write(destination, |file| {
        let sink: Box<dyn Write> =
            if is_terminal { Box::new(Escaping(file)) } else { Box::new(file) };
        Ok(image.write_pseudo_file(sink, selection, &wanted, |error| match error.cause() {
            BackhandError::Unrepresentable(_) => problems.omission(error),
            _ => problems.damage(error),
        })?)
    })?;
    problems.report_unmatched(selection);
    Ok(())
}
