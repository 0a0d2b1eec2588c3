//! Compares two stacks of layers, from the outside in.

use super::difference::{LayerDifference, differences};
use super::parts::{FilledLayer, PartReader};
use crate::container::decoding::DecodedStore;
use crate::container::layer_part::{LayerPart, LayerPartKind, PartContent};
use crate::container::overlay::{MARKER, MARKER_LEN};
use crate::container::padding::ERASED;
use crate::container::room::MeasuredSlot;
use crate::container::{FilesystemSigns, Stack};
use crate::error::Result;
use crate::limits::Budget;
use crate::source::Region;

/// Stands for the layer of what lies in none.
const FILE: &str = "file";

/// What is left of one stack on the way in.
struct StackCursor<'s, 'a> {
    slots: &'s [MeasuredSlot<'a>],
    filesystem_len: u64,
}

impl<'s, 'a> StackCursor<'s, 'a> {
    fn new(stack: &'s Stack<'a>) -> Self {
        Self { slots: stack.slots(), filesystem_len: stack.filesystem_len() }
    }

    /// `None` once only the filesystem is left.
    fn layer(&self) -> Option<FilledLayer<'s, 'a>> {
        let [slot, inner, ..] = self.slots else { return None };
        Some(FilledLayer { open: slot.layer.as_ref()?, inner, filesystem_len: self.filesystem_len })
    }

    fn has(&self, id: &str) -> bool {
        self.slots.iter().filter_map(|it| it.layer.as_ref()).any(|it| it.entered.layer.id == id)
    }

    fn take(&mut self) -> Option<&'s MeasuredSlot<'a>> {
        self.slots.split_off_first()
    }
}

fn id_of(layer: &FilledLayer<'_, '_>) -> &'static str {
    layer.open.entered.layer.id
}

/// Members may decode to as much as `budget` allows.
pub(crate) fn compare_stacks<'a>(
    old: &Stack<'a>,
    new: &Stack<'a>,
    signs: &FilesystemSigns,
    budget: Budget,
) -> Result<Vec<LayerDifference>> {
    let reader = PartReader { store: DecodedStore::new(budget), signs };
    let marker = |stack: &Stack<'_>| {
        Vec::from_iter(
            stack.overlay_marker().map(|_| LayerPart::field("overlay_marker", "present")),
        )
    };
    let mut found = differences(FILE, &marker(old), &marker(new))?;
    let mut old = StackCursor::new(old);
    let mut new = StackCursor::new(new);
    let mut within = FILE;
    loop {
        match (old.layer(), new.layer()) {
            (None, None) => {
                found.extend(compare_slots(within, old.take(), new.take())?);
                return Ok(found);
            }
            (Some(was), Some(is)) if id_of(&was) == id_of(&is) => {
                found.extend(compare_slots(within, old.take(), new.take())?);
                found.extend(compare_layers(&reader, &was, &is)?);
                within = id_of(&is);
            }
            (Some(was), is) if is.is_none() || !new.has(id_of(&was)) => {
                found.extend(compare_slots(within, old.take(), None)?);
                // A signature cannot outlive a change of what it signs.
                let rest = new.slots.first().map(|it| it.region.clone()).unwrap_or_default();
                if !was.open.entered.layer.is_signature || was.inner.region.has_same_bytes(&rest)? {
                    found.extend(differences(id_of(&was), &whole(&reader, &was)?, &[])?);
                }
            }
            (_, is) => {
                found.extend(compare_slots(within, None, new.take())?);
                if let Some(is) = is {
                    found.extend(differences(id_of(&is), &[], &whole(&reader, &is)?)?);
                    within = id_of(&is);
                }
            }
        }
    }
}

/// The parts of a layer that the other file lacks.
fn whole<'a>(reader: &PartReader<'_>, layer: &FilledLayer<'_, 'a>) -> Result<Vec<LayerPart<'a>>> {
    let described = &layer.open.entered.layer;
    let itself =
        LayerPart { kind: LayerPartKind::Layer, ..LayerPart::field(described.id, described.name) };
    Ok([itself].into_iter().chain(reader.parts(layer.open)?).collect())
}

fn compare_layers<'a>(
    reader: &PartReader<'_>,
    old: &FilledLayer<'_, 'a>,
    new: &FilledLayer<'_, 'a>,
) -> Result<Vec<LayerDifference>> {
    if old.open.bytes.has_same_bytes(&new.open.bytes)? {
        return Ok(Vec::new());
    }
    let id = id_of(new);
    let layer = &new.open.entered.layer;
    let has_same_payload = old.inner.region.has_same_bytes(&new.inner.region)?;
    let mut found = match layer.is_signature && !has_same_payload {
        true => Vec::new(),
        false => differences(id, &reader.parts(old.open)?, &reader.parts(new.open)?)?,
    };
    // Rebuilding is not always undone by rebuilding back, so either file may be the edit of the other.
    for model in [new, old] {
        if !found.is_empty()
            && !has_same_payload
            && layer.part_lister.is_none()
            && let Some(was) = reader.rebuilt(old, model)?
            && let Some(is) = reader.rebuilt(new, model)?
        {
            let left = differences(id, &reader.parts(&was)?, &reader.parts(&is)?)?;
            if left.len() <= found.len() {
                found = left;
            }
        }
    }
    // The parts leave checksums out, and an edit mends those that were wrong.
    let was_wrong = wrong_checksums(old)?;
    let mut wrong = wrong_checksums(new)?;
    wrong.retain(|name| !was_wrong.contains(name));
    let states = |state| Vec::from_iter(wrong.iter().map(|name| LayerPart::field(name, state)));
    found.extend(differences(id, &states("right"), &states("wrong"))?);
    Ok(found)
}

fn wrong_checksums(layer: &FilledLayer<'_, '_>) -> Result<Vec<String>> {
    let checksums = layer.open.entered.wrapper.checksums(&layer.open.bytes)?;
    Ok(checksums.iter().filter(|it| !it.is_valid()).map(ToString::to_string).collect())
}

/// Compares the bytes around the content of two slots, which are payloads of the layer `within`.
fn compare_slots(
    within: &'static str,
    old: Option<&MeasuredSlot<'_>>,
    new: Option<&MeasuredSlot<'_>>,
) -> Result<Vec<LayerDifference>> {
    // Where the padding ends in the page of what follows, the two cannot be told apart.
    let after_len = |slot: Option<&MeasuredSlot<'_>>| slot.map(|it| it.surroundings.after().len());
    let trims = after_len(old) != after_len(new);
    let mut old = old.map_or(Ok(Vec::new()), |slot| loose_parts(slot, trims))?;
    let new = new.map_or(Ok(Vec::new()), |slot| loose_parts(slot, trims))?;
    // The names only describe.
    for part in &mut old {
        if let Some(other) = new.iter().find(|it| it.kind == part.kind) {
            part.name.clone_from(&other.name);
        }
    }
    differences(within, &old, &new)
}

fn loose_parts<'a>(slot: &MeasuredSlot<'a>, trims: bool) -> Result<Vec<LayerPart<'a>>> {
    let around = &slot.surroundings;
    let content = slot.layer.as_ref().map_or("filesystem", |it| it.entered.layer.name);
    let first = if around.has_kernel { "kernel" } else { "bytes" };
    let after = if trims { without_padding(around.after())? } else { around.after().clone() };
    let parts = [
        LayerPart::bytes(
            LayerPartKind::Before,
            format!("{first} before the {content}"),
            around.before().clone(),
        ),
        LayerPart::bytes(LayerPartKind::After, format!("bytes behind the {content}"), after),
    ];
    let is_empty =
        |part: &LayerPart<'_>| matches!(&part.content, PartContent::Bytes(it) if it.is_empty());
    Ok(parts.into_iter().filter(|part| !is_empty(part)).collect())
}

/// `bytes` less the zeros, erased flash and overlay marker that they begin with.
fn without_padding<'a>(bytes: &Region<'a>) -> Result<Region<'a>> {
    let mut start = bytes.run_end(ERASED, bytes.run_end(0, 0)?)?;
    if bytes.array(start)? == Some(MARKER) {
        start += MARKER_LEN;
    }
    Ok(bytes.slice(bytes.run_end(0, bytes.run_end(ERASED, start)?)?..))
}
