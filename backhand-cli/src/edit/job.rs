//! What the editing commands share: opening the input, and writing the result.

use std::path::{Path, PathBuf};

use backhand::kind::Kind;
use backhand::text::{escape_path, parse_size, source_date_epoch};
use backhand::{BackhandError, Destination, Editor, Firmware, Image};
use clap::Args;

use super::firmware::FirmwareArgs;
use super::json_summary;
use super::summary::{Summary, SummaryArgs};
use crate::failure::{Context, Failure, Result};
use crate::input::image::{ImageArgs, LimitArgs};
use crate::output_file;
use crate::terminal::{notice, output};
use crate::values::Threads;

#[derive(Args)]
#[command(next_help_heading = "Reading the image")]
pub struct InputArgs {
    /// Use the filesystem at exactly this offset instead of searching
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    offset: Option<u64>,

    /// Use the filesystem in the partition, volume or member of this name
    #[arg(long, value_name = "NAME", conflicts_with = "offset")]
    select: Option<String>,

    /// Insist on the dialect of INPUT instead of detecting it
    #[arg(long, value_name = "KIND")]
    input_kind: Option<Kind>,

    #[command(flatten)]
    limits: LimitArgs,
}

impl InputArgs {
    pub fn open(&self, program: &str, path: &Path) -> Result<Image<'static>> {
        let kind = self.input_kind.clone();
        let limits = self.limits.clone();
        let args = ImageArgs {
            offset: self.offset,
            select: self.select.clone(),
            kind,
            limits,
            ..ImageArgs::default()
        };
        args.open_only(program, path, "--input-kind")
    }
}

#[derive(Args)]
#[command(next_help_heading = "Writing the result")]
pub struct WriteArgs {
    /// Convert to this dialect; le_v4_0 is the one that Linux mounts [default: that of the input]
    #[arg(long)]
    kind: Option<Kind>,

    /// Write the filesystem alone, without what surrounds it in a firmware file
    #[arg(long)]
    bare: bool,

    #[command(flatten)]
    firmware: FirmwareArgs,

    /// If the result is too large, compress harder, but no more of it than it takes
    #[arg(long)]
    fit: bool,

    /// Compress everything anew, as small as it gets with the image's compressor and block size
    #[arg(long)]
    smallest: bool,

    /// Leave out the compressor's options, except those of lz4, which Linux needs
    #[arg(long)]
    no_compression_options: bool,

    /// Do all the work and print the summary, but write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    #[command(flatten)]
    pub summary: SummaryArgs,

    /// List every change in the summary, not only the first 20
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,

    #[command(flatten)]
    threads: Threads,
}

/// Where an edit goes, with other writers kept out.
pub struct Output {
    pub destination: Destination,
    /// As it was typed.
    name: PathBuf,
    /// Whether it was the input too, until the edit before us replaced it.
    has_outdated_input: bool,
}

impl Output {
    /// Waits until no other edit is writing `path`, so that an input that is opened afterwards has all
    /// earlier changes in it.
    pub fn open(path: &Path, input: &Path) -> Result<Self> {
        let destination = output_file::open_binary(path)?;
        let was_input = output_file::is_input(&destination, input);
        let destination = destination.lock()?;
        if !was_input && output_file::is_outdated(&destination, input) {
            let fault = "another program has replaced it since the input was opened, and its change would be lost";
            return Err(fault).context(escape_path(path));
        }
        let has_outdated_input = was_input && !output_file::is_input(&destination, input);
        Ok(Self { destination, name: path.to_owned(), has_outdated_input })
    }

    /// The path by which `input` has the changes of the edits that were waited for.
    pub fn current<'p>(&'p self, input: &'p Path) -> &'p Path {
        if self.has_outdated_input { &self.name } else { input }
    }
}

impl WriteArgs {
    /// Opens the output, unless this is a dry run.
    pub fn open_output(&self, path: Option<&Path>, input: &Path) -> Result<Option<Output>> {
        let output =
            path.filter(|_| !self.dry_run).map(|path| Output::open(path, input)).transpose()?;
        self.summary.check_output().map(|()| output)
    }

    /// Opens the output and then the input, and [runs](Self::run) `change`.
    pub fn edit(
        &self,
        program: &str,
        (source, input): (&InputArgs, &Path),
        output: Option<&Path>,
        change: impl FnOnce(&mut Editor<'_>) -> Result<()>,
    ) -> Result<()> {
        let output = self.open_output(output, input)?;
        let image = source.open(program, output.as_ref().map_or(input, |it| it.current(input)))?;
        self.run(program, &image, output, change)
    }

    /// Lets `change` edit `image`, writes the result if there is an `output`, and sums up.
    pub fn run(
        &self,
        program: &str,
        image: &Image<'_>,
        output: Option<Output>,
        change: impl FnOnce(&mut Editor<'_>) -> Result<()>,
    ) -> Result<()> {
        let (destination, name) = output.map(|it| (it.destination, it.name)).unzip();
        let original = Firmware::new(image)?;
        let firmware = self.firmware.apply(if self.bare {
            Firmware::bare()
        } else {
            Firmware::new(image)?
        })?;
        let firmware = if self.fit { firmware.fit() } else { firmware };
        let explain = |error| self.explain(program, error);
        let mut editor = self.editor(image, destination.as_ref())?;
        change(&mut editor)?;
        editor.warnings().for_each(|warning| notice(program, format_args!("warning: {warning}")));

        let warnings = [editor.writer().caveats()?, firmware.warnings()?].concat();
        let sizes = match destination {
            None => firmware.dry_run(editor.writer_mut()).map_err(explain)?,
            Some(destination) => output_file::write(destination, |file| {
                firmware.write_to_file(editor.writer_mut(), file).map_err(explain)
            })?,
        };
        let warnings = [warnings, firmware.notes()].concat();
        warnings.iter().for_each(|warning| notice(program, format_args!("warning: {warning}")));

        let summary = Summary { image, original: &original, written: &firmware, sizes };
        if self.summary.json {
            json_summary::print(&summary, Some(&editor), &warnings, name.as_deref())?;
        } else if !self.summary.quiet {
            output::print_aside(summary.of_edit(&editor, self.verbose, name.as_deref()));
        }
        // Freeing a million entries one by one would only delay the exit.
        std::mem::forget(editor);
        Ok(())
    }

    fn explain(&self, program: &str, error: BackhandError) -> Failure {
        if let BackhandError::TooLarge { remedies, .. } = &error {
            let first = match self.fit {
                true => "it does not fit even at its smallest",
                false => "--fit tries to make room by compressing harder",
            };
            notice(program, first);
            remedies.iter().for_each(|remedy| notice(program, remedy));
        }
        self.firmware.explain(error, "; --bare writes it alone, to another file")
    }

    fn editor<'a>(&self, image: &Image<'a>, output: Option<&Destination>) -> Result<Editor<'a>> {
        let mut editor = Editor::new(image)?;
        source_date_epoch()?.inspect(|time| editor.set_latest_time(*time));
        let writer = editor.writer_mut();
        writer.set_parallelism(self.threads.parallelism());
        writer.set_smallest(self.smallest);
        writer.set_emit_compression_options(!self.no_compression_options);
        self.kind.iter().for_each(|kind| writer.set_kind(kind.clone()));
        output.inspect(|destination| writer.set_spool_directory(destination.scratch_directory()));
        Ok(editor)
    }
}
