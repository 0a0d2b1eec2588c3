//! What the editing commands share: opening the input, and writing the result.

use std::io::{self, IsTerminal, Seek};
use std::path::Path;

use backhand::kind::Kind;
use backhand::{BackhandError, Editor, Firmware, FirmwareSizes, Image};
use clap::Args;

use super::summary::Summary;
use crate::common::image::{ImageArgs, LimitArgs};
use crate::common::interrupt;
use crate::common::numbers::{parse_in_range, parse_size};
use crate::common::threads::Threads;
use crate::common::time::source_date_epoch;
use crate::common::{Context, Failure, Result, notice, output};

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
        let (kind, limits) = (self.input_kind.clone(), self.limits.clone());
        ImageArgs { offset: self.offset, kind, limits }.open_only(program, path, "--input-kind")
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

impl WriteArgs {
    /// Lets `change` edit `image`, writes the result unless this is a dry run, and sums up.
    pub fn run(
        &self,
        program: &str,
        image: &Image<'_>,
        output: Option<&Path>,
        change: impl FnOnce(&mut Editor<'_>) -> Result<()>,
    ) -> Result<()> {
        let output = output.filter(|_| !self.dry_run);
        let is_piped =
            output.is_some_and(|it| it == Path::new("-") || it == Path::new("/dev/stdout"));
        if is_piped && io::stdout().is_terminal() {
            return Err(Failure::usage(
                "standard output is a terminal: redirect it, or name a file",
            ));
        }
        let original = Firmware::new(image)?;
        let mut editor = self.editor(image, output)?;
        change(&mut editor)?;
        editor.warnings().for_each(|warning| notice(program, format_args!("warning: {warning}")));

        let firmware = if self.bare { Firmware::bare() } else { Firmware::new(image)? };
        let firmware = self.max_size.into_iter().fold(firmware, Firmware::max_size);
        let firmware =
            self.pad_len.map(|kib| kib << 10).into_iter().fold(firmware, Firmware::pad_to);
        let checksums = firmware.checksums()?;
        let sizes = match output {
            None => firmware.dry_run(editor.writer_mut()).map_err(explain)?,
            Some(_) if is_piped => write_to_stdout(&firmware, &mut editor)?,
            Some(path) => interrupt::write_file(path, |file| {
                firmware.write_to_file(editor.writer_mut(), file).map_err(explain)
            })?,
        };
        for checksum in checksums.iter().filter(|checksum| !checksum.is_valid()) {
            let name = checksum.name();
            notice(
                program,
                format_args!("warning: the input's {name} is wrong: it may be damaged"),
            );
        }
        if let missing @ 1.. = firmware.missing_bytes() {
            let fault = format!("the input is {missing} bytes shorter than its header says");
            notice(program, format_args!("warning: {fault}"));
        }
        firmware.caveat().inspect(|caveat| notice(program, format_args!("warning: {caveat}")));

        let summary =
            Summary { image, original: &original, written: &firmware, editor: &editor, sizes };
        let text = summary.text(self.verbose, output);
        match (self.quiet, is_piped) {
            (true, _) => {}
            (false, true) => _ = io::Write::write_all(&mut io::stderr(), text.as_bytes()),
            (false, false) => output::print_aside(text),
        }
        Ok(())
    }

    fn editor<'a>(&self, image: &Image<'a>, output: Option<&Path>) -> Result<Editor<'a>> {
        let mut editor = Editor::new(image)?;
        source_date_epoch()?.inspect(|time| editor.set_latest_time(*time));
        let writer = editor.writer_mut();
        writer.set_parallelism(self.threads.parallelism());
        writer.set_emit_compression_options(!self.no_compression_options);
        self.kind.iter().for_each(|kind| writer.set_kind(kind.clone()));
        // The system's temporary directory may be memory.
        let directory = output.and_then(Path::parent).filter(|it| it.is_dir() && *it != "/dev");
        directory.inspect(|directory| writer.set_spool_directory(directory));
        Ok(editor)
    }
}

fn write_to_stdout(firmware: &Firmware<'_>, editor: &mut Editor<'_>) -> Result<FirmwareSizes> {
    let mut copy = tempfile::tempfile().context(std::env::temp_dir().display())?;
    let sizes = firmware.write(editor.writer_mut(), &mut copy).map_err(explain)?;
    copy.rewind()?;
    io::copy(&mut copy, &mut output::RawStdout)?;
    Ok(sizes)
}

fn explain(error: BackhandError) -> Failure {
    match error {
        BackhandError::TooLarge { what: "file", .. } => format!("{error} (--max-size)").into(),
        BackhandError::TooLarge { .. } => format!("{error}; --bare writes it alone").into(),
        _ => error.into(),
    }
}
