//! `-comp` and the `-X` options.

use backhand::FilesystemCompressor;
use backhand::compression::{CompressionOptions as Options, Compressor, Gzip, Lzo, Xz};
use backhand::text::parse_size;

use super::flags::{CODEC_FLAGS, CODECS, Id};
use crate::failure::{Failure, Result};
use crate::flags::Given;

pub fn by_name(name: &str) -> Result<Compressor, String> {
    let names = Compressor::ALL.map(Compressor::name);
    Ok(Compressor::ALL[position(&names, name)? as usize])
}

/// The compressor with its options, wherever they stood on the command line.
pub fn configure(
    compressor: Compressor,
    given: &[Given<Id>],
    block_size: u32,
) -> Result<FilesystemCompressor> {
    let mut options = Options::default_for(compressor);
    given.iter().try_for_each(|option| apply(&mut options, option, block_size))?;
    if let Options::Lzo(lzo) = &mut options
        && lzo.algorithm != Lzo::default().algorithm
        && !given.iter().any(|option| option.id == Id::Level)
    {
        lzo.compression_level = 0;
    }
    FilesystemCompressor::new(compressor, Some(options)).map_err(Failure::usage)
}

fn apply(options: &mut Options, given: &Given<Id>, block_size: u32) -> Result<()> {
    let compressor = options.compressor();
    let foreign = || given.refuse(format_args!("not an option of {compressor} (see -comp)"));
    match (options, given.id) {
        (Options::Gzip(gzip), Id::Level) => gzip.compression_level = given.number(1..=9)?,
        (Options::Gzip(gzip), Id::Window) => gzip.window_size = given.number(8..=15)?,
        (Options::Gzip(gzip), Id::Strategy) => {
            gzip.strategies |= given.parse(|list| mask(Gzip::STRATEGIES, list))?;
        }
        (Options::Lzo(lzo), Id::Level) => lzo.compression_level = given.number(1..=9)?,
        (Options::Lzo(lzo), Id::Algorithm) => {
            lzo.algorithm = given.parse(|name| position(Lzo::ALGORITHMS, name))?;
        }
        (Options::Lz4(lz4), Id::HighCompression) => lz4.high_compression = true,
        (Options::Zstd(zstd), Id::Level) => zstd.compression_level = given.number(-131_072..=22)?,
        (Options::Xz(xz), Id::Filters) => {
            xz.filters |= u32::from(given.parse(|list| mask(Xz::FILTERS, list))?);
        }
        (Options::Lzma(lzma) | Options::Xz(Xz { lzma, .. }), id) => match id {
            Id::Dictionary => {
                lzma.dictionary_size = Some(given.parse(|text| dictionary(text, block_size))?);
            }
            Id::Preset => lzma.preset = given.number(0..=9)?,
            Id::Extreme => lzma.extreme = true,
            Id::Lc => lzma.lc = given.number(0..=4)?,
            Id::Lp => lzma.lp = given.number(0..=4)?,
            Id::Pb => lzma.pb = given.number(0..=4)?,
            _ => return Err(foreign()),
        },
        _ => return Err(foreign()),
    }
    Ok(())
}

fn position(names: &[&str], name: &str) -> Result<u32, String> {
    let found = (0..).zip(names).find(|(_, known)| **known == name);
    found.map(|(at, _)| at).ok_or_else(|| format!("'{name}' is not one of {}", names.join(", ")))
}

fn mask(names: &[&str], list: &str) -> Result<u16, String> {
    list.split(',').try_fold(0, |mask, name| Ok(mask | 1 << position(names, name)?))
}

fn dictionary(text: &str, block_size: u32) -> Result<u32, String> {
    let size = match text.strip_suffix('%').map(str::parse::<f64>) {
        Some(Ok(percent)) => (f64::from(block_size) * percent / 100.0) as u64,
        Some(Err(_)) => return Err(format!("'{text}' is not a percentage")),
        None => parse_size(text).map_err(|error| error.to_string())?,
    };
    let fitting = u32::try_from(size).ok().filter(|&size| size <= block_size);
    fitting.ok_or_else(|| format!("'{text}' is more than the block size, {block_size}"))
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
