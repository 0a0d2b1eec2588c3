//! Verifies every filesystem in a file, such as a flash dump.

use std::collections::HashSet;

use super::options::VerifyOptions;
use super::report::{Finding, VerifyReport};
use super::rules::{CHECKSUM, DAMAGE, UNSUPPORTED};
use crate::error::{BackhandError, Result};
use crate::image::{Image, OpenOptions};
use crate::source::ReadAt;

/// The result of [`OpenOptions::verify`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileVerdict {
    /// At least one, in the order of their offsets.
    pub filesystems: Vec<FilesystemVerdict>,
}

impl FileVerdict {
    /// Whether every filesystem passes.
    pub fn is_ok(&self) -> bool {
        self.filesystems.iter().all(|filesystem| filesystem.report.is_ok())
    }
}

/// One filesystem of a [`FileVerdict`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FilesystemVerdict {
    /// Its [position](Image::offset) in the file.
    pub offset: u64,
    /// Its [selector](Image::selector), if it opens and [has a name](Image::has_name).
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub selector: Option<String>,
    /// Whether it could be opened. If not, the report's one finding says why.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub opens: bool,
    /// What was found.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub report: VerifyReport,
}

impl FilesystemVerdict {
    /// `None` if the error is about the request or the host, and says nothing of the filesystem.
    fn unopened(offset: u64, error: &BackhandError) -> Option<Self> {
        let rule = match error.cause() {
            BackhandError::Corrupt { .. } => DAMAGE,
            BackhandError::Unsupported(_) => UNSUPPORTED,
            _ => return None,
        };
        let mut finding = Finding::new(rule, None, error.to_string());
        finding.damage = error.damage();
        let report = VerifyReport { findings: vec![finding], ..VerifyReport::default() };
        Some(Self { offset, selector: None, opens: false, report })
    }
}

impl OpenOptions {
    /// [Verifies](Image::verify) every filesystem in `source`, or only that at the
    /// [offset](Self::offset) or of the [name](Self::select) that is set. One that is too damaged to open is a finding too.
    ///
    /// # Errors
    ///
    /// If `source` holds no filesystem, and as [`Image::verify`].
    ///
    /// # Examples
    ///
    /// ```
    /// use backhand::{Damage, OpenOptions, inspect::VerifyOptions};
    ///
    /// let whole = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs"));
    /// let dump = [whole, &whole[..200]].concat();
    /// let verdict = OpenOptions::new().verify(&dump[..], &VerifyOptions::new())?;
    /// assert!(verdict.filesystems[0].report.is_ok());
    /// assert_eq!(verdict.filesystems[1].report.findings[0].damage(), Some(Damage::Truncated));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn verify(&self, source: impl ReadAt, options: &VerifyOptions) -> Result<FileVerdict> {
        // Filesystems share their outer layers, whose faults are reported with the first.
        let mut reported = HashSet::new();
        let mut verify = |image: Image<'_>| -> Result<FilesystemVerdict> {
            let mut report = image.verify(options)?;
            report.findings.retain(|it| {
                it.rule() != CHECKSUM.name || reported.insert(it.message().to_owned())
            });
            let selector = image.has_name().then(|| image.selector());
            Ok(FilesystemVerdict { offset: image.offset(), selector, opens: true, report })
        };
        let mut filesystems = Vec::new();
        if self.offset.is_none() && self.selected.is_none() {
            let mut scan = self.scan(&source);
            for image in scan.by_ref() {
                filesystems.push(verify(image?)?);
            }
            for (offset, error) in scan.damaged() {
                filesystems.extend(FilesystemVerdict::unopened(*offset, error));
            }
            filesystems.sort_by_key(|filesystem| filesystem.offset);
        }
        // After a search that found nothing, opening gives the best explanation.
        if filesystems.is_empty() {
            filesystems.push(match self.open_source(&source) {
                Ok(image) => verify(image)?,
                Err(error) => {
                    FilesystemVerdict::unopened(self.offset.unwrap_or(0), &error).ok_or(error)?
                }
            });
        }
        Ok(FileVerdict { filesystems })
    }
}
