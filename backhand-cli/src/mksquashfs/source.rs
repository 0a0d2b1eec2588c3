//! What a command line takes its entries from.

use std::io::{self, IsTerminal, Read};

use backhand::InputFile;
use backhand::build::BuildSource;

use super::options::{Input, Options};
use crate::failure::{Context, Failure, Result};
use crate::host;

const STDIN: &str = "standard input";

pub fn open(options: &Options) -> Result<BuildSource<'static>> {
    Ok(match options.input {
        Input::Sources => BuildSource::paths(&options.sources),
        Input::Unstripped => BuildSource::whole_paths(&options.sources),
        Input::List(terminator) => BuildSource::list(STDIN, io::stdin(), terminator),
        Input::Tar => BuildSource::tar(STDIN, WatchedStdin::open().context(STDIN)?),
        Input::Nothing if options.build.pseudo.defines_root() => BuildSource::nothing(),
        Input::Nothing => {
            let advice = "the source is -: give -tar, -cpiostyle, or a pseudo definition of /";
            return Err(Failure::usage(advice));
        }
    })
}

/// Standard input, which must not change while it is read if it is a file.
struct WatchedStdin(InputFile);

impl WatchedStdin {
    fn open() -> Result<Self> {
        if io::stdin().is_terminal() {
            return Err("it is a terminal: pipe a tar archive in".into());
        }
        Ok(Self(InputFile::new(host::stdin_as_file()?)?))
    }
}

impl Read for WatchedStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.as_file().read(buffer)?;
        self.0.check()?;
        Ok(len)
    }
}
