//! The options for the file around the filesystem.

use backhand::text::{parse_in_range, parse_size};
use backhand::{BackhandError, Firmware};
use clap::Args;

use crate::failure::{Failure, Result};

#[derive(Args)]
pub struct FirmwareArgs {
    /// Refuse to write a file longer than this, as in 4M or 0x3c0000
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,

    /// The space that the filesystem has from its start, where a raw dump does not tell
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    room: Option<u64>,

    /// Keep this much of the room free for the overlay
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    reserve: Option<u64>,

    /// Refuse, instead of warning, if a signature, a checksum or an unknown layer would not hold
    #[arg(long)]
    strict: bool,

    /// Pad the filesystem to a multiple of this many KiB, or with 0 not at all [default: as it was]
    #[arg(long, value_name = "KIB", value_parser = |text: &str| parse_in_range(text, 0..=1_u32 << 20))]
    pad_len: Option<u32>,
}

impl FirmwareArgs {
    /// Fails at once if no filesystem could be written into `firmware`.
    pub fn apply<'a>(&self, firmware: Firmware<'a>) -> Result<Firmware<'a>> {
        let firmware = self.max_size.into_iter().fold(firmware, Firmware::max_size);
        let firmware =
            self.pad_len.map(|kib| kib << 10).into_iter().fold(firmware, Firmware::pad_to);
        let firmware = self.room.into_iter().fold(firmware, Firmware::with_room);
        let firmware = self.reserve.into_iter().fold(firmware, Firmware::reserve);
        let firmware = if self.strict { firmware.strict() } else { firmware };
        match firmware.check() {
            Err(error @ (BackhandError::Corrupt { .. } | BackhandError::Unsupported(_)))
                if !error.to_string().contains("--bare") =>
            {
                Err(format!("{error}; {BARE_ADVICE}").into())
            }
            checked => Ok(checked.map(|()| firmware)?),
        }
    }

    /// Adds to an error of writing the option that it has to do with, or else `advice` if the
    /// filesystem does not fit.
    pub fn explain(&self, error: BackhandError, advice: &str) -> Failure {
        match error {
            BackhandError::TooLarge { what: "file", .. } => format!("{error} (--max-size)").into(),
            BackhandError::TooLarge { .. } if self.reserve.is_some() => {
                format!("{error}, after --reserve").into()
            }
            BackhandError::TooLarge { .. } => format!("{error}{advice}").into(),
            _ => error.into(),
        }
    }
}

const BARE_ADVICE: &str = "'backhand edit --bare' writes the filesystem alone";
