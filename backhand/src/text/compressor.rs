//! A compressor and its options, by the names that `mksquashfs` gives them.

use std::fmt;
use std::str::FromStr;

use super::numbers::{parse_in_range, parse_size};
use crate::compression::{CompressionOptions, Compressor, FilesystemCompressor, Gzip, Lzo, Xz};
use crate::error::{BackhandError, Result};
use crate::model::MAX_BLOCK_SIZE;

/// A compressor, and the options that are not to have their defaults.
///
/// As text it is the compressor's name, then a colon and options with commas between them. They are
/// those of `mksquashfs` without the `-X`, and `level` is short for `compression-level`.
///
/// ```
/// use backhand::compression::{CompressionOptions, Zstd};
/// use backhand::text::CompressorChoice;
///
/// let choice: CompressorChoice = "zstd:level=19".parse()?;
/// let level = CompressionOptions::Zstd(Zstd { compression_level: 19 });
/// assert_eq!(choice.for_block_size(128 << 10)?.options(), level);
/// assert!("xz:bcj=arm,armthumb,dict-size=50%".parse::<CompressorChoice>().is_ok());
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompressorChoice {
    compressor: Compressor,
    /// Names and values. They stay text, since a share of the block has no size yet.
    options: Vec<(String, String)>,
}

impl From<Compressor> for CompressorChoice {
    fn from(compressor: Compressor) -> Self {
        Self { compressor, options: Vec::new() }
    }
}

impl CompressorChoice {
    /// Sets one option. The `value` of one that takes none is empty, and lists add up.
    ///
    /// # Errors
    ///
    /// If the compressor has no such option, or the value is none of its.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        apply(&mut CompressionOptions::default_for(self.compressor), name, value, MAX_BLOCK_SIZE)?;
        self.options.push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    /// The compressor, if no option is set.
    #[cfg(feature = "tools")]
    pub(crate) fn without_options(&self) -> Option<Compressor> {
        self.options.is_empty().then_some(self.compressor)
    }

    /// The compressor with its options, for blocks of `block_size` bytes.
    ///
    /// # Errors
    ///
    /// If the options contradict each other, or the dictionary is larger than a block.
    pub fn for_block_size(&self, block_size: u32) -> Result<FilesystemCompressor> {
        let mut options = CompressionOptions::default_for(self.compressor);
        for (name, value) in &self.options {
            apply(&mut options, name, value, block_size)?;
        }
        // Only the default algorithm has levels, so the default level goes with it.
        if let CompressionOptions::Lzo(lzo) = &mut options
            && lzo.algorithm != Lzo::default().algorithm
            && !self.options.iter().any(|(name, _)| name.ends_with("level"))
        {
            lzo.compression_level = 0;
        }
        FilesystemCompressor::new(self.compressor, Some(options))
    }
}

impl FromStr for CompressorChoice {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains(" -X") {
            return Err(BackhandError::invalid(
                "write the options as in zstd:level=19 or xz:bcj=arm",
            ));
        }
        let mut parts = text.split([':', ',']);
        let mut choice = Self::from(parts.next().unwrap_or_default().parse::<Compressor>()?);
        for part in parts {
            let (name, value) = part.split_once('=').unwrap_or_else(|| match part {
                // The commas of a list are also those between options.
                _ if Xz::FILTERS.contains(&part) => ("bcj", part),
                _ if Gzip::STRATEGIES.contains(&part) => ("strategy", part),
                _ if part.parse::<i32>().is_ok() => ("level", part),
                _ => (part, ""),
            });
            choice.set(name, value).map_err(|error| error.located(name))?;
        }
        choice.for_block_size(MAX_BLOCK_SIZE)?;
        Ok(choice)
    }
}

impl fmt::Display for CompressorChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.compressor.name())?;
        for (index, (name, value)) in self.options.iter().enumerate() {
            let separator = if index == 0 { ':' } else { ',' };
            write!(f, "{separator}{name}{}{value}", if value.is_empty() { "" } else { "=" })?;
        }
        Ok(())
    }
}

fn apply(options: &mut CompressionOptions, name: &str, value: &str, block_size: u32) -> Result<()> {
    use CompressionOptions as Options;
    let compressor = options.compressor();
    let foreign = || {
        let names = match compressor {
            Compressor::Gzip => "compression-level, window-size, strategy",
            Compressor::Lzo => "compression-level, algorithm",
            Compressor::Lz4 => "hc, without a value",
            Compressor::Zstd => "compression-level",
            Compressor::Lzma => "dict-size, preset, extreme, lc, lp, pb",
            Compressor::Xz => "bcj, dict-size, preset, extreme, lc, lp, pb",
        };
        BackhandError::invalid(format!("not an option of {compressor}, which takes {names}"))
    };
    match (options, name.strip_prefix("compression-").filter(|it| *it == "level").unwrap_or(name)) {
        (Options::Gzip(gzip), "level") => gzip.compression_level = parse_in_range(value, 1..=9)?,
        (Options::Gzip(gzip), "window-size") => gzip.window_size = parse_in_range(value, 8..=15)?,
        (Options::Gzip(gzip), "strategy") => gzip.strategies |= mask(Gzip::STRATEGIES, value)?,
        (Options::Lzo(lzo), "level") => lzo.compression_level = parse_in_range(value, 1..=9)?,
        (Options::Lzo(lzo), "algorithm") => lzo.algorithm = position(Lzo::ALGORITHMS, value)?,
        (Options::Lz4(lz4), "hc") if value.is_empty() => lz4.high_compression = true,
        (Options::Zstd(zstd), "level") => {
            zstd.compression_level = parse_in_range(value, -131_072..=22)?;
        }
        (Options::Xz(xz), "bcj") => xz.filters |= u32::from(mask(Xz::FILTERS, value)?),
        (Options::Lzma(lzma) | Options::Xz(Xz { lzma, .. }), name) => match name {
            "dict-size" => lzma.dictionary_size = Some(dictionary(value, block_size)?),
            "preset" => lzma.preset = parse_in_range(value, 0..=9)?,
            "e" | "extreme" if value.is_empty() => lzma.extreme = true,
            "lc" => lzma.lc = parse_in_range(value, 0..=4)?,
            "lp" => lzma.lp = parse_in_range(value, 0..=4)?,
            "pb" => lzma.pb = parse_in_range(value, 0..=4)?,
            _ => return Err(foreign()),
        },
        _ => return Err(foreign()),
    }
    Ok(())
}

fn position(names: &[&str], name: &str) -> Result<u32> {
    let found = (0..).zip(names).find(|(_, known)| **known == name);
    found.map(|(at, _)| at).ok_or_else(|| {
        BackhandError::invalid(format!("'{name}' is not one of {}", names.join(", ")))
    })
}

fn mask(names: &[&str], list: &str) -> Result<u16> {
    list.split(',').try_fold(0, |mask, name| Ok(mask | 1 << position(names, name)?))
}

fn dictionary(text: &str, block_size: u32) -> Result<u32> {
    let size = match text.strip_suffix('%').map(str::parse::<f64>) {
        Some(Ok(percent)) => (f64::from(block_size) * percent / 100.0) as u64,
        Some(Err(_)) => {
            return Err(BackhandError::invalid(format!("'{text}' is not a percentage")));
        }
        None => parse_size(text)?,
    };
    u32::try_from(size).ok().filter(|&size| size <= block_size).ok_or_else(|| {
        BackhandError::invalid(format!(
            "the dictionary size '{text}' is more than the block size, {block_size}"
        ))
    })
}
