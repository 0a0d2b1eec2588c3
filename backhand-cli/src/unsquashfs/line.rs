//! The lines of a listing. Scripts parse them, so they are those of squashfs-tools to the byte.

use std::collections::HashMap;
use std::io::IsTerminal;

use backhand::text::escape;
use backhand::{FileType, Metadata};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::options::Options;
use crate::host;

/// The width that user, group and size take up together.
const OWNER_AND_SIZE_WIDTH: usize = 25;
const DEVICE_WIDTH: usize = 7;
/// From version 3 on, a directory's size counts 3 bytes that are not stored.
const EMPTY_DIRECTORY_SIZE: u64 = 3;

pub fn time_zone(options: &Options) -> TimeZone {
    if options.style.utc {
        return TimeZone::UTC;
    }
    // For a zone such as `CET-1CEST`, which has no rule, the C library takes that of the US.
    let with_rule = || TimeZone::posix(&(std::env::var("TZ").ok()? + ",M3.2.0,M11.1.0")).ok();
    TimeZone::try_system().ok().or_else(with_rule).unwrap_or(TimeZone::UTC)
}

pub fn civil_time(zone: &TimeZone, seconds: u32) -> DateTime {
    zone.to_datetime(Timestamp::from_second(seconds.into()).unwrap_or_default())
}

/// Formats lines by hand, since `format!` would take most of a listing's time.
pub struct Lister<'a> {
    options: &'a Options,
    zone: TimeZone,
    is_terminal: bool,
    users: Names,
    groups: Names,
    /// The time that was formatted last and its text, since neighbours mostly share one.
    time: (Option<u32>, Vec<u8>),
    line: Vec<u8>,
}

impl<'a> Lister<'a> {
    pub fn new(options: &'a Options) -> Self {
        let names = |look_up: fn(u32) -> Option<String>| Names {
            look_up: if options.style.numeric { |_| None } else { look_up },
            known: HashMap::new(),
            latest: (None, String::new()),
        };
        Self {
            options,
            zone: if options.style.long { time_zone(options) } else { TimeZone::UTC },
            is_terminal: std::io::stdout().is_terminal(),
            users: names(host::user_name),
            groups: names(host::group_name),
            time: (None, Vec::new()),
            line: Vec::new(),
        }
    }

    /// The entry's line with its ending, or nothing if the style leaves it out.
    pub fn line(&mut self, path: &[u8], metadata: &Metadata) -> &[u8] {
        let style = &self.options.style;
        self.line.clear();
        if style.concise && metadata.is_dir() && metadata.len() > EMPTY_DIRECTORY_SIZE {
            return &self.line;
        }
        if style.long {
            self.push_attributes(metadata);
        }
        self.push_name(self.options.destination.as_os_str().as_encoded_bytes());
        if path != b"/" {
            self.push_name(path);
        }
        if let Some(target) = metadata.link_target_bytes().filter(|_| style.long) {
            self.line.extend(b" -> ");
            self.push_name(target);
        }
        self.line.push(b'\n');
        &self.line
    }

    fn push_name(&mut self, name: &[u8]) {
        if self.is_terminal {
            self.line.extend(escape(name).as_bytes());
        } else {
            self.line.extend_from_slice(name);
        }
    }

    fn push_attributes(&mut self, metadata: &Metadata) {
        let header = metadata.header();
        let line = &mut self.line;
        let user = self.users.of(header.uid);
        let group = self.groups.of(header.gid);
        line.extend(mode_text(metadata.file_type(), header.permissions));
        for part in [" ", user, "/", group, " "] {
            line.extend_from_slice(part.as_bytes());
        }
        let width = OWNER_AND_SIZE_WIDTH.saturating_sub(user.len() + group.len());
        if let Some(device) = metadata.device().map(u32::from) {
            // The stored number is split after 8 bits even where the minor number has more.
            line.resize(line.len() + width.saturating_sub(DEVICE_WIDTH).max(1), b' ');
            push_number(line, (device >> 8).into(), 3, b' ');
            line.push(b',');
            push_number(line, (device & 0xff).into(), 3, b' ');
        } else {
            push_number(line, metadata.len(), width, b' ');
        }

        let (seconds, (latest, text)) =
            (self.options.all_time.unwrap_or(header.mtime), &mut self.time);
        if latest.replace(seconds) != Some(seconds) {
            let time = civil_time(&self.zone, seconds);
            text.clear();
            text.push(b' ');
            push_number(text, time.year() as u64, 4, b'0');
            let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
            let separators: &[u8] = if self.options.style.seconds { b"-- ::" } else { b"-- :" };
            for (&separator, field) in separators.iter().zip(fields) {
                text.push(separator);
                push_number(text, field as u64, 2, b'0');
            }
            text.push(b' ');
        }
        line.extend_from_slice(text);
    }
}

/// The names of users or of groups, each looked up once.
struct Names {
    look_up: fn(u32) -> Option<String>,
    known: HashMap<u32, String>,
    latest: (Option<u32>, String),
}

impl Names {
    fn of(&mut self, id: u32) -> &str {
        if self.latest.0.replace(id) != Some(id) {
            let look_up = || (self.look_up)(id).unwrap_or_else(|| id.to_string());
            self.latest.1.clone_from(self.known.entry(id).or_insert_with(look_up));
        }
        &self.latest.1
    }
}

fn mode_text(file_type: FileType, permissions: u16) -> [u8; 10] {
    let mut text = *b"?rwxrwxrwx";
    text[0] = match file_type {
        FileType::Dir => b'd',
        FileType::File => b'-',
        FileType::Symlink => b'l',
        FileType::BlockDevice => b'b',
        FileType::CharDevice => b'c',
        FileType::Fifo => b'p',
        FileType::Socket => b's',
    };
    for (place, letter) in text[1..].iter_mut().enumerate() {
        if permissions & 0o400 >> place == 0 {
            *letter = b'-';
        }
    }
    for (bit, place, letter) in [(0o4000, 3, b's'), (0o2000, 6, b's'), (0o1000, 9, b't')] {
        if permissions & bit != 0 {
            text[place] = if text[place] == b'x' { letter } else { letter.to_ascii_uppercase() };
        }
    }
    text
}

fn push_number(line: &mut Vec<u8>, number: u64, width: usize, fill: u8) {
    let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
    line.resize(line.len() + digits.max(width), fill);
    let mut rest = number;
    for place in line.iter_mut().rev().take(digits) {
        *place = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
}
