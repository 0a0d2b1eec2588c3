//! Reports. They cross the border as the JSON that the commands print.

use backhand::inspect::{DiffOptions, VerifyOptions};
use pyo3::prelude::*;
use serde::Serialize;

use crate::errors::Result;
use crate::image::Image;
use crate::interrupt::interruptible;
use crate::source::{Opening, Source};

pub fn json(value: &(impl Serialize + ?Sized)) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}

#[pyfunction]
pub fn info(py: Python<'_>, image: &Image) -> PyResult<String> {
    image.interruptible(py, |image, _| json(&image.overview()?))
}

fn verify_options(targets: &[String], allow: &[String]) -> Result<VerifyOptions> {
    let add_target =
        |options: VerifyOptions, name: &String| name.parse().map(|it| options.target(it));
    let options = targets.iter().try_fold(VerifyOptions::new(), add_target)?;
    allow.iter().try_fold(options, |options, rule| options.allow(rule))
}

#[pyfunction]
pub fn verify_image(
    py: Python<'_>,
    image: &Image,
    targets: Vec<String>,
    allow: Vec<String>,
) -> PyResult<String> {
    image.interruptible(py, |image, _| json(&image.verify(&verify_options(&targets, &allow)?)?))
}

#[pyfunction]
pub fn verify_file(
    py: Python<'_>,
    source: Source,
    opening: Opening,
    targets: Vec<String>,
    allow: Vec<String>,
) -> PyResult<String> {
    interruptible(py, |cancellation| {
        let options = opening.options()?.cancellation(cancellation);
        json(&options.verify(source.open()?, &verify_options(&targets, &allow)?)?)
    })
}

/// The status, the old and the new path, what has changed, and the patch.
type Difference = (&'static str, [Option<Vec<u8>>; 2], Vec<&'static str>, Option<Vec<u8>>);

#[pyfunction]
pub fn diff(
    py: Python<'_>,
    old: &Image,
    new: &Image,
    ignore_times: bool,
    renames: bool,
    text: bool,
) -> PyResult<Vec<Difference>> {
    old.interruptible(py, |old, cancellation| {
        let options = DiffOptions::new().ignore_times(ignore_times).renames(renames).text(text);
        let mut differences = Vec::new();
        old.diff_each(&new.inner.with_cancellation(cancellation), &options, |found| {
            let sides = [&found.old, &found.new];
            let paths = sides.map(|side| side.as_ref().map(|it| it.entry.path_bytes().to_vec()));
            let changes = found.changes.iter().map(|it| it.name()).collect();
            differences.push((found.status().name(), paths, changes, found.patch));
            Ok(())
        })?;
        Ok(differences)
    })
}
