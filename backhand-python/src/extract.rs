//! Extracting to a directory of the host.

use std::path::PathBuf;

use backhand::select::{PathPattern, PathSelection, PatternSyntax, SelectOptions};
use backhand::{Extractor, ImagePath, OnError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::image::Image;

/// The arguments of `Extracted` in `_reports.py`.
#[derive(IntoPyObject)]
pub struct Extracted {
    entries: u64,
    bytes: u64,
    problems: Vec<String>,
    owners_not_restored: u64,
    set_id_bits_dropped: u64,
}

#[pyfunction]
pub fn extract(
    py: Python<'_>,
    image: &Image,
    destination: PathBuf,
    members: Option<Vec<PyBackedBytes>>,
    overwrite: bool,
    xattrs: bool,
    keep_going: bool,
) -> PyResult<Extracted> {
    image.interruptible(py, |image, _| {
        let mut options = SelectOptions::default();
        options.syntax = PatternSyntax::Literal;
        for member in members.iter().flatten() {
            // A member is where it is stored, whatever links the given path went through.
            let found = image.walk_from(ImagePath::new(member)).next().transpose()?;
            options.includes.extend(found.map(|it| PathPattern::new(it.path_bytes())));
        }
        // No includes would mean everything.
        options.max_depth = members.is_some_and(|it| it.is_empty()).then_some(0);
        let selection = PathSelection::new(image, &options)?;
        let report = Extractor::new(image)
            .filter(|entry| selection.takes(entry))
            .overwrite(overwrite)
            .xattrs(xattrs)
            .on_error(if keep_going { OnError::Continue } else { OnError::Stop })
            // The survey refuses what passes a limit before anything is written.
            .on_survey(|_| ())
            .extract(destination)?;
        Ok(Extracted {
            entries: report.created.entries(),
            bytes: report.created.bytes,
            problems: report.problems.iter().map(|it| it.error.to_string()).collect(),
            owners_not_restored: report.owners_not_restored,
            set_id_bits_dropped: report.set_id_bits_dropped,
        })
    })
}
