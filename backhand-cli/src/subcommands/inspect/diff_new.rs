//! Opening NEW for `backhand diff`: an image or a directory.

use std::path::Path;

use backhand::kind::Kind;
use backhand::select::GlobScope;
use backhand::text::{escape_path, parse_size, source_date_epoch};
use backhand::{DirectoryImage, DirectoryOptions, DirectoryOrigin, Image};
use clap::{Args, ValueEnum};

use crate::failure::{Failure, Result};
use crate::input::image::ImageArgs;
use crate::terminal::notice;
use crate::values::Threads;

#[derive(Args)]
pub struct NewArgs {
    /// The offset in NEW, where it is not that of --offset
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    new_offset: Option<u64>,

    /// The name in NEW, where it is not that of --select
    #[arg(long, value_name = "NAME", conflicts_with = "new_offset")]
    new_select: Option<String>,

    /// The dialect of NEW, where it is not that of --kind
    #[arg(long, value_name = "KIND")]
    new_kind: Option<Kind>,

    /// Who extracted the directory NEW [default: a user, if one other than root owns all of it]
    #[arg(long, value_name = "WHO")]
    extracted_by: Option<ExtractedBy>,

    /// Overlook any chmod in the directory NEW, as after it has passed through git
    #[arg(long)]
    ignore_modes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExtractedBy {
    /// Compare it exactly
    Root,
    /// Owners, set-id bits, devices and privileged xattrs count as unchanged
    User,
}

pub struct NewSide {
    pub image: Image<'static>,
    /// The image whose layers are NEW's. An extracted tree has none.
    pub firmware: Option<Image<'static>>,
}

pub fn is_directory(path: &Path) -> bool {
    path != Path::new("-") && path.is_dir()
}

impl NewArgs {
    /// `of_old` holds for NEW too, where no option says otherwise.
    pub fn open_image(&self, program: &str, path: &Path, of_old: &ImageArgs) -> Result<NewSide> {
        if self.extracted_by.is_some() || self.ignore_modes {
            return Err(Failure::usage(
                "--extracted-by and --ignore-modes need a directory as NEW",
            ));
        }
        let selected = of_old.select.clone().filter(|_| self.new_offset.is_none());
        let input = ImageArgs {
            offset: self.new_offset.or(of_old.offset.filter(|_| self.new_select.is_none())),
            select: self.new_select.clone().or(selected),
            kind: self.new_kind.clone().or(of_old.kind.clone()),
            ..of_old.clone()
        };
        let image = input.open_only(program, path, "--new-kind")?;
        Ok(NewSide { firmware: Some(image.clone()), image })
    }

    pub fn read_directory(
        &self,
        program: &str,
        path: &Path,
        old: &Image<'_>,
        scope: GlobScope,
        threads: &Threads,
    ) -> Result<NewSide> {
        if self.new_offset.is_some() || self.new_select.is_some() || self.new_kind.is_some() {
            let fault = "--new-offset, --new-select and --new-kind need an image as NEW";
            return Err(Failure::usage(fault));
        }
        let options = DirectoryOptions::new().scope(scope).ignore_modes(self.ignore_modes);
        let options = source_date_epoch()?.into_iter().fold(options, DirectoryOptions::latest_time);
        let options = match self.extracted_by {
            Some(ExtractedBy::Root) => options.origin(DirectoryOrigin::Root),
            Some(ExtractedBy::User) => options.origin(DirectoryOrigin::User),
            None => options,
        };
        let read = DirectoryImage::read(path, old, &options.parallelism(threads.parallelism()))?;
        for warning in &read.warnings {
            notice(program, format_args!("{}: {warning}", escape_path(path)));
        }
        Ok(NewSide { image: read.image, firmware: read.original })
    }
}
