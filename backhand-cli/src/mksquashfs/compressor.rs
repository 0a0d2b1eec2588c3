//! `-comp` and the `-X` options.

use backhand::FilesystemCompressor;
use backhand::compression::Compressor;
use backhand::text::CompressorChoice;

use super::flags::{CODEC_FLAGS, CODECS, Id};
use crate::failure::{Failure, Result};
use crate::flags::Given;

pub fn by_name(name: &str) -> Result<Compressor, String> {
    let known = Compressor::ALL.into_iter().find(|compressor| compressor.name() == name);
    let names = Compressor::ALL.map(Compressor::name);
    known.ok_or_else(|| format!("'{name}' is not one of {}", names.join(", ")))
}

/// The compressor with its options, wherever they stood on the command line.
pub fn configure(
    compressor: Compressor,
    given: &[Given<Id>],
    block_size: u32,
) -> Result<FilesystemCompressor> {
    let mut choice = CompressorChoice::from(compressor);
    for option in given {
        let name = option.spelling.trim_start_matches(['-', 'X']);
        option.parse(|value| choice.set(name, value))?;
    }
    choice.for_block_size(block_size).map_err(Failure::usage)
}

/// The answer to `-help-comp`.
pub fn help(subject: &str) -> Result<String, String> {
    let describe = |compressor: Compressor| {
        let flags = CODECS.flags.iter().zip(CODEC_FLAGS);
        let taken = flags.filter(|(_, codec)| codec.takers.contains(&compressor.name()));
        let lines = taken.map(|(flag, codec)| format!("  -{:<20}{}\n", flag.names[0], codec.help));
        format!("{compressor}\n{}", lines.collect::<String>())
    };
    Ok(match subject {
        "list" => Compressor::ALL.map(|compressor| format!("\t{compressor}\n")).concat(),
        "all" => Compressor::ALL.map(describe).concat(),
        name => describe(by_name(name)?),
    })
}
