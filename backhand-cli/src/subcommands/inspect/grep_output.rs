//! What `backhand grep` prints, and the status that it comes to.

use std::fmt::Display;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use backhand::grep::{GrepEvent, GrepReport, MatchedLine, SearchedFile};
use backhand::text::escape;
use backhand::{BackhandError, DirEntry, Image};
use serde_json::{Map, Value};

use super::json;
use crate::input::image::input_name;
use crate::terminal::escaping::Escaping;
use crate::terminal::notice;
use crate::terminal::output::{self, RawStdout};

pub struct GrepStyle {
    pub report: GrepReport,
    pub is_json: bool,
    pub numbers_lines: bool,
    pub names_images: bool,
    pub omits_paths: bool,
}

pub struct GrepOutput<'a> {
    program: &'a str,
    style: GrepStyle,
    out: WatchedStdout,
    is_terminal: bool,
    array: json::Array,
    /// What names the current filesystem: before a path, in a message, and in JSON.
    prefix: Vec<u8>,
    subject: String,
    keys: Map<String, Value>,
    has_match: bool,
    has_fault: bool,
}

impl<'a> GrepOutput<'a> {
    pub fn new(program: &'a str, style: GrepStyle) -> Self {
        Self {
            program,
            style,
            out: WatchedStdout { buffer: output::stdout(), failure: None },
            is_terminal: io::stdout().is_terminal(),
            array: json::Array::default(),
            prefix: Vec::new(),
            subject: String::new(),
            keys: Map::new(),
            has_match: false,
            has_fault: false,
        }
    }

    /// Turns to a filesystem in the file at `path`.
    pub fn begin(&mut self, path: &Path, image: &Image<'_>, is_alone: bool) {
        let file = path.as_os_str().as_encoded_bytes();
        let selector = image.selector();
        self.prefix = match is_alone {
            false => [file, b":", selector.as_bytes(), b":"].concat(),
            true if self.style.names_images => [file, b":"].concat(),
            true => Vec::new(),
        };
        self.subject = input_name(path);
        if !is_alone {
            self.subject += &format!(":{selector}");
        }
        self.keys = Map::from_iter([("selector".into(), selector.into())]);
        insert_bytes(&mut self.keys, "image", file);
    }

    pub fn event(&mut self, event: GrepEvent<'_>) -> Result<(), BackhandError> {
        match event {
            GrepEvent::Line(line) if self.style.is_json => self.line_as_json(&line)?,
            GrepEvent::Line(line) => self.line(&line)?,
            GrepEvent::File(file) => self.file(&file)?,
            GrepEvent::Unreadable(error) => self.fault(error)?,
            _ => {}
        }
        Ok(if self.is_terminal { self.out.flush() } else { Ok(()) }?)
    }

    /// Says something about the current filesystem.
    pub fn remark(&mut self, message: impl Display) -> io::Result<()> {
        self.out.flush()?;
        notice(self.program, format_args!("{}: {message}", self.subject));
        Ok(())
    }

    /// Reports what kept a part of the current filesystem from being searched.
    pub fn fault(&mut self, error: BackhandError) -> Result<(), BackhandError> {
        Ok(self.complain(format!("{}: {error}", self.subject))?)
    }

    /// Reports a failure after which the search goes on. If standard output has failed, it does not.
    pub fn complain(&mut self, message: impl Display) -> io::Result<()> {
        self.has_fault = true;
        self.out.flush()?;
        notice(self.program, message);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<ExitCode> {
        if self.style.is_json {
            self.array.close(&mut self.out)?;
            writeln!(self.out)?;
        }
        self.out.flush()?;
        Ok(ExitCode::from(if self.has_fault { 2 } else { u8::from(!self.has_match) }))
    }

    fn line(&mut self, line: &MatchedLine<'_>) -> Result<(), BackhandError> {
        let mut long = (line.len > line.text.len() as u64).then(|| line.reader()).transpose()?;
        self.label(line.entry)?;
        if self.style.numbers_lines {
            write!(self.out, "{}:", line.number)?;
        }
        let written = match &mut long {
            Some(reader) => self.long_text(reader),
            None => self.text(line.text),
        };
        self.out.write_all(b"\n")?;
        Ok(written?)
    }

    /// What stands before a line or a count.
    fn label(&mut self, entry: &DirEntry) -> io::Result<()> {
        if self.style.omits_paths {
            return Ok(());
        }
        self.path(entry)?;
        self.out.write_all(b":")
    }

    fn long_text(&mut self, reader: &mut impl BufRead) -> io::Result<()> {
        while let bytes @ [_, ..] = reader.fill_buf()? {
            let len = bytes.len();
            self.text(bytes)?;
            reader.consume(len);
        }
        Ok(())
    }

    fn line_as_json(&mut self, line: &MatchedLine<'_>) -> io::Result<()> {
        let mut record = self.record(line.entry);
        record.insert("line".into(), line.number.into());
        insert_bytes(&mut record, "text", line.text);
        if line.len > line.text.len() as u64 {
            record.insert("full_length".into(), line.len.into());
        }
        self.array.push(&mut self.out, &record)
    }

    fn file(&mut self, file: &SearchedFile<'_>) -> io::Result<()> {
        self.has_match |= file.is_match();
        let detail = match self.style.report {
            GrepReport::Counts => Some(("count", Value::from(file.count))),
            GrepReport::Files if file.is_match() => None,
            _ if file.has_binary_match => Some(("binary", Value::from(true))),
            _ => return Ok(()),
        };
        if self.style.is_json {
            let mut record = self.record(file.entry);
            record.extend(detail.map(|(key, value)| (key.into(), value)));
            return self.array.push(&mut self.out, &record);
        }
        if file.has_binary_match {
            self.out.flush()?;
            let path = escape(&[&self.prefix, file.entry.path_bytes()].concat());
            notice(self.program, format_args!("{path}: binary file matches"));
            return Ok(());
        }
        match detail {
            Some((_, count)) => self.label(file.entry).and_then(|()| writeln!(self.out, "{count}")),
            None => self.path(file.entry).and_then(|()| writeln!(self.out)),
        }
    }

    fn record(&self, entry: &DirEntry) -> Map<String, Value> {
        let mut record = self.keys.clone();
        insert_bytes(&mut record, "path", entry.path_bytes());
        record
    }

    fn path(&mut self, entry: &DirEntry) -> io::Result<()> {
        [&self.prefix, entry.path_bytes()].into_iter().try_for_each(|part| match self.is_terminal {
            true => self.out.write_all(escape(part).as_bytes()),
            false => self.out.write_all(part),
        })
    }

    fn text(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_terminal {
            Escaping(&mut self.out).write_all(bytes)
        } else {
            self.out.write_all(bytes)
        }
    }
}

/// Adds bytes as text and, where that is not exact, in hexadecimal too.
fn insert_bytes(record: &mut Map<String, Value>, key: &str, bytes: &[u8]) {
    record.insert(key.into(), String::from_utf8_lossy(bytes).into());
    if str::from_utf8(bytes).is_err() {
        record.insert(format!("{key}_hex"), hex::encode(bytes).into());
    }
}

/// Once a write has failed, so does every flush. That tells its errors from those of an image, which
/// come back from a search in the same way.
struct WatchedStdout {
    buffer: BufWriter<RawStdout>,
    failure: Option<String>,
}

impl Write for WatchedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.buffer.write_all(bytes).map(|()| bytes.len());
        written.inspect_err(|error| self.failure = Some(error.to_string()))
    }

    fn flush(&mut self) -> io::Result<()> {
        match &self.failure {
            Some(failure) => Err(io::Error::other(failure.clone())),
            None => self.buffer.flush(),
        }
    }
}
