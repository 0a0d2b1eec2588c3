//! What the editing commands share: opening the input, and writing the result.

use std::path::{Path, PathBuf};

use backhand::kind::Kind;
use backhand::text::{escape_path, parse_in_range, parse_size, source_date_epoch};
use backhand::{BackhandError, Destination, Editor, Firmware, Image};
use clap::Args;

use super::summary::Summary;
use crate::failure::{Context, Failure, Result};
use crate::input::image::{ImageArgs, LimitArgs};
use crate::output_file;
use crate::terminal::{notice, output};
use crate::values::Threads;

#[derive(Args)]
#[command(next_help_heading = "Reading the image")]
pub struct InputArgs {
    /// Use the filesystem at exactly this offset; needed if the file has several
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    offset: Option<u64>,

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
        let args = ImageArgs { offset: self.offset, kind, limits, salvage: false };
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

    /// Refuse to write a file longer than this, as in 4M or 0x3c0000
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,

    /// Pad the filesystem to a multiple of this many KiB, or with 0 not at all [default: as it was]
    #[arg(long, value_name = "KIB", value_parser = |text: &str| parse_in_range(text, 0..=1_u32 << 20))]
    pad_len: Option<u32>,

    /// Leave out the compressor's options, except those of lz4, which Linux needs
    #[arg(long)]
    no_compression_options: bool,

    /// Do all the work and print the summary, but write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    /// Print no summary
    #[arg(short, long)]
    quiet: bool,

    /// List every change in the summary, not only the first 20
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,

    #[command(flatten)]
    threads: Threads,
}

/// Where an edit goes, with other writers kept out.
pub struct Output {
    destination: Destination,
    /// As it was typed.
    name: PathBuf,
    /// Whether it was the input too, until the edit before us replaced it.
    has_outdated_input: bool,
}

impl WriteArgs {
    /// Opens the output, unless this is a dry run. It waits until no other edit is writing that, so an
    /// input that is opened afterwards has all earlier changes in it.
    pub fn open_output(&self, path: Option<&Path>, input: &Path) -> Result<Option<Output>> {
        let Some(path) = path.filter(|_| !self.dry_run) else { return Ok(None) };
        let destination = output_file::open_binary(path)?;
        let was_input = output_file::is_input(&destination, input);
        let destination = destination.lock()?;
        if !was_input && output_file::is_outdated(&destination, input) {
            let fault = "another program has replaced it since the input was opened, and its change would be lost";
            return Err(fault).context(escape_path(path));
        }
        let has_outdated_input = was_input && !output_file::is_input(&destination, input);
        Ok(Some(Output { destination, name: path.to_owned(), has_outdated_input }))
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
        let renewed = output.as_ref().filter(|it| it.has_outdated_input);
        let image = source.open(program, renewed.map_or(input, |it| &it.name))?;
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
        let mut editor = self.editor(image, destination.as_ref())?;
        change(&mut editor)?;
        editor.warnings().for_each(|warning| notice(program, format_args!("warning: {warning}")));

        let firmware = if self.bare { Firmware::bare() } else { Firmware::new(image)? };
        let firmware = self.max_size.into_iter().fold(firmware, Firmware::max_size);
        let firmware =
            self.pad_len.map(|kib| kib << 10).into_iter().fold(firmware, Firmware::pad_to);
        let warnings = [editor.writer().caveats()?, firmware.warnings()?].concat();
        let sizes = match destination {
            None => firmware.dry_run(editor.writer_mut()).map_err(explain)?,
            Some(destination) => output_file::write(destination, |file| {
                firmware.write_to_file(editor.writer_mut(), file).map_err(explain)
            })?,
        };
        warnings
            .iter()
            .chain(&firmware.notes())
            .for_each(|warning| notice(program, format_args!("warning: {warning}")));

        let summary =
            Summary { image, original: &original, written: &firmware, editor: &editor, sizes };
        if !self.quiet {
            output::print_aside(summary.text(self.verbose, name.as_deref()));
        }
        Ok(())
    }

    fn editor<'a>(&self, image: &Image<'a>, output: Option<&Destination>) -> Result<Editor<'a>> {
        let mut editor = Editor::new(image)?;
        source_date_epoch()?.inspect(|time| editor.set_latest_time(*time));
        let writer = editor.writer_mut();
        writer.set_parallelism(self.threads.parallelism());
        writer.set_emit_compression_options(!self.no_compression_options);
        self.kind.iter().for_each(|kind| writer.set_kind(kind.clone()));
        output.inspect(|destination| writer.set_spool_directory(destination.scratch_directory()));
        Ok(editor)
    }
}

fn explain(error: BackhandError) -> Failure {
    match error {
        BackhandError::TooLarge { what: "file", .. } => format!("{error} (--max-size)").into(),
        BackhandError::TooLarge { .. } => {
            format!("{error}; --bare writes it alone, to another file").into()
        }
        _ => error.into(),
    }
}
