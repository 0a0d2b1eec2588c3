//! Verifies every filesystem in a file, such as a flash dump.

use super::options::VerifyOptions;
use super::report::{Finding, VerifyReport};
use super::rules::{DAMAGE, UNSUPPORTED};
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
    /// Its position in the file.
    pub offset: u64,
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
        Some(Self { offset, opens: false, report })
    }
}

impl OpenOptions {
    /// [Verifies](Image::verify) every filesystem in `source`, or only that at the
    /// [offset](Self::offset) if one is set. One that is too damaged to open is a finding too.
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
        // The filesystems share their container, which is checked with the first.
        let without_container = options.clone().container(false);
        let verify = |image: Image<'_>, is_first: bool| -> Result<FilesystemVerdict> {
            let report = image.verify(if is_first { options } else { &without_container })?;
            Ok(FilesystemVerdict { offset: image.offset(), opens: true, report })
        };
        let mut filesystems = Vec::new();
        if self.offset.is_none() {
            let mut scan = self.scan(&source);
            for image in scan.by_ref() {
                filesystems.push(verify(image?, filesystems.is_empty())?);
            }
            for (offset, error) in scan.damaged() {
                filesystems.extend(FilesystemVerdict::unopened(*offset, error));
            }
            filesystems.sort_by_key(|filesystem| filesystem.offset);
        }
        // After a search that found nothing, opening gives the best explanation.
        if filesystems.is_empty() {
            filesystems.push(match self.open_source(&source) {
                Ok(image) => verify(image, true)?,
                Err(error) => {
                    FilesystemVerdict::unopened(self.offset.unwrap_or(0), &error).ok_or(error)?
                }
            });
        }
        Ok(FileVerdict { filesystems })
    }
}
