//! A [`Usage`] as an SVG picture.

use std::io::{BufWriter, Write};

use super::squarify::{Rect, squarify};
use super::tree::{Usage, UsageEntry};
use crate::error::Result;
use crate::escape::escape;
use crate::inspect::size::Size;

const WIDTH: f64 = 1200.0;
const HEIGHT: f64 = 760.0;
const MARGIN: f64 = 8.0;
const HEADING_HEIGHT: f64 = 36.0;
const LINE_HEIGHT: f64 = 15.0;
/// The width of a character in the 11-pixel monospaced font.
const CHAR_WIDTH: f64 = 6.7;
const FRAME: f64 = 2.0;
/// Entries with fewer square pixels share one tile, which bounds the size of the picture.
const SMALLEST_AREA: f64 = 60.0;

/// For each entry of the root, the colour of its directories and of its files.
const PALETTE: [Colours; 8] = [
    ("#2f6399", "#b4d0ec"),
    ("#b25a12", "#f8cfa5"),
    ("#357a3c", "#bce0b8"),
    ("#74509e", "#d6c4ea"),
    ("#a83c44", "#f2bcbe"),
    ("#1d7878", "#aee0dc"),
    ("#856c0c", "#eee0a0"),
    ("#9c4680", "#efc2e0"),
];
const GREY: Colours = ("#5c6470", "#d8dce2");

type Colours = (&'static str, &'static str);

enum TileSubject<'u> {
    Entry(UsageEntry<'u>),
    /// Bytes that belong to no one entry: a label, and a longer one for the tooltip.
    Other(String, String),
}

struct Tile<'u> {
    subject: TileSubject<'u>,
    stored: u64,
    rect: Rect,
    depth: usize,
    colours: Colours,
}

impl Usage {
    /// Draws a squarified treemap of the stored bytes as SVG, with a label on each tile that has
    /// room and a tooltip on all. Directories at `max_depth` are drawn as one tile.
    ///
    /// # Errors
    ///
    /// If `sink` fails.
    pub fn write_treemap(&self, sink: impl Write, title: &str, max_depth: usize) -> Result<()> {
        let out = &mut BufWriter::new(sink);
        let root = self.root();
        let total = self.total();
        let size = Size(root.size());
        let stored = Size(root.stored());
        let summary = format!("{} in all; {size} of files take {stored}", Size(total));
        let room = WIDTH * 0.75 - CHAR_WIDTH * (summary.len() + 8) as f64;
        let title = fitted(&escape(title.as_bytes()), room).unwrap_or_default();
        let heading = xml(&format!("{title}: {summary}"));
        writeln!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}" role="img" aria-label="{heading}" font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="11" fill="#1c2128">
<style>text{{pointer-events:none}}g>rect{{stroke:#fff;stroke-width:.7}}g>rect:hover{{filter:brightness(1.12)}}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text x="{MARGIN}" y="24" font-size="15" font-weight="bold">{heading}</text>"##
        )?;
        let width = WIDTH - 2.0 * MARGIN;
        let height = HEIGHT - HEADING_HEIGHT - MARGIN;
        let canvas = Rect { x: MARGIN, y: HEADING_HEIGHT, width, height };
        let mut pending = self.top_tiles(canvas, max_depth);
        pending.reverse();
        while let Some(tile) = pending.pop() {
            let inside = tile.inside().filter(|_| tile.depth < max_depth);
            tile.draw(out, inside.map(|(_, rect)| rect), total)?;
            if let Some((directory, rect)) = inside {
                let parts = parts_of(directory, rect.area() / tile.stored as f64);
                pending.extend(lay_out(parts, rect, tile.depth + 1, |_| tile.colours).rev());
            }
        }
        writeln!(out, "</svg>")?;
        Ok(out.flush()?)
    }

    fn top_tiles(&self, canvas: Rect, max_depth: usize) -> Vec<Tile<'_>> {
        let root = self.root();
        let mut parts = match max_depth {
            0 => vec![(TileSubject::Entry(root), root.stored())],
            _ => parts_of(root, canvas.area() / root.stored().max(1) as f64),
        };
        // A selection is shown by itself, or the rest would dwarf it.
        if self.unselected() == 0 {
            let other = |label: &str, tip: &str| TileSubject::Other(label.into(), tip.into());
            parts.push((other("metadata", "inodes, directories and tables"), self.metadata()));
            parts.push((other("unused", "data that no file uses"), self.unused()));
        }
        parts.sort_by_key(|(_, stored)| std::cmp::Reverse(*stored));
        let mut palette = PALETTE.into_iter().cycle();
        let colours = |subject: &TileSubject<'_>| match subject {
            TileSubject::Entry(_) => palette.next().unwrap_or(GREY),
            TileSubject::Other(..) => GREY,
        };
        lay_out(parts, canvas, 1, colours).collect()
    }
}

/// The entries of a directory. Those that would be too small to see are merged into one part.
fn parts_of(directory: UsageEntry<'_>, area_per_byte: f64) -> Vec<(TileSubject<'_>, u64)> {
    let mut children = directory.children(|child| child.stored() > 0);
    let visible =
        children.partition_point(|it| it.stored() as f64 * area_per_byte >= SMALLEST_AREA);
    let small = if visible + 1 < children.len() { children.split_off(visible) } else { Vec::new() };
    let label = format!("{} more", small.len());
    let tip = format!("{} small entries of {}", small.len(), escape(&directory.path_bytes()));
    let rest = (TileSubject::Other(label, tip), small.iter().map(UsageEntry::stored).sum());
    children
        .into_iter()
        .map(|child| (TileSubject::Entry(child), child.stored()))
        .chain([rest])
        .collect()
}

fn lay_out<'u>(
    mut parts: Vec<(TileSubject<'u>, u64)>,
    within: Rect,
    depth: usize,
    mut colours: impl FnMut(&TileSubject<'u>) -> Colours,
) -> impl DoubleEndedIterator<Item = Tile<'u>> {
    parts.retain(|(_, stored)| *stored > 0);
    let weights: Vec<u64> = parts.iter().map(|(_, stored)| *stored).collect();
    parts.into_iter().zip(squarify(&weights, within)).map(move |((subject, stored), rect)| Tile {
        colours: colours(&subject),
        subject,
        stored,
        rect,
        depth,
    })
}

impl<'u> Tile<'u> {
    /// For a directory with room for its content, where that goes.
    fn inside(&self) -> Option<(UsageEntry<'u>, Rect)> {
        let TileSubject::Entry(entry) = self.subject else { return None };
        let Rect { x, y, width, height } = self.rect;
        let top = LINE_HEIGHT + 1.0;
        let width = width - 2.0 * FRAME;
        let height = height - top - FRAME;
        let rect = Rect { x: x + FRAME, y: y + top, width, height };
        (entry.is_dir() && width >= 30.0 && height >= LINE_HEIGHT).then_some((entry, rect))
    }

    fn draw(&self, out: &mut impl Write, inside: Option<Rect>, total: u64) -> Result<()> {
        let stored = Size(self.stored);
        let share = 100.0 * self.stored as f64 / total as f64;
        let cost = format!("{stored} stored, {share:.1}% of the image");
        let (label, tip) = match &self.subject {
            TileSubject::Entry(entry) => {
                let path = escape(&entry.path_bytes());
                let size = Size(entry.size());
                let slash = if entry.is_dir() { "/" } else { "" };
                (escape(entry.name_bytes()) + slash, format!("{path}\n{cost}\n{size} plain"))
            }
            TileSubject::Other(label, tip) => (label.clone(), format!("{tip}\n{cost}")),
        };
        let Rect { x, y, width, height } = self.rect;
        let fill = if inside.is_some() { self.colours.0 } else { self.colours.1 };
        write!(
            out,
            r#"<g><title>{}</title><rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"/>"#,
            xml(&tip)
        )?;
        let whole = |text: String| fitted(&text, width).filter(|it| *it == text);
        let lines = match inside {
            Some(_) => {
                let heading = whole(format!("{label} {stored}")).or(fitted(&label, width));
                [(heading, r##" fill="#fff" font-weight="bold""##), (None, "")]
            }
            None => [(fitted(&label, width), ""), (whole(stored.to_string()), r#" opacity=".7""#)],
        };
        let rows = lines.into_iter().take((height / LINE_HEIGHT) as usize);
        for (row, (text, style)) in rows.map_while(|(text, style)| Some((text?, style))).enumerate()
        {
            let x = x + 4.0;
            let y = y + 12.0 + 13.0 * row as f64;
            write!(out, r#"<text x="{x:.1}" y="{y:.1}"{style}>{}</text>"#, xml(&text))?;
        }
        Ok(writeln!(out, "</g>")?)
    }
}

/// The text, shortened to `width` pixels; `None` if too little of it would be left.
fn fitted(text: &str, width: f64) -> Option<String> {
    let columns = ((width - 6.0) / CHAR_WIDTH) as usize;
    // Characters from U+1100 on, such as CJK, may be twice as wide.
    let span = |character: char| if character < '\u{1100}' { 1 } else { 2 };
    if text.chars().map(span).sum::<usize>() <= columns {
        return Some(text.into());
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += span(*character);
        used < columns
    });
    (columns >= 4).then(|| kept.chain(['…']).collect())
}

/// Escapes text that has no control character but line ends.
fn xml(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\n', "&#10;")];
    // XML forbids these two outright.
    let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    escapes.into_iter().fold(text, |text, (from, to)| text.replace(from, to))
}
