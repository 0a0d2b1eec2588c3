//! The flattened device tree that a FIT is: a header, a list of tokens, and the properties' names.

use std::ops::Range;

use crate::container::fields::{big_endian, damaged};
use crate::container::lookahead::Lookahead;
use crate::error::{BackhandError, Result};
use crate::source::Region;

pub(super) const NAME: &str = "FIT image";
pub(super) const MAGIC: &[u8] = &[0xd0, 0x0d, 0xfe, 0xed];
/// Tokens and values are padded to this, and each field has this length.
pub(super) const WORD: u64 = 4;

const HEADER_LEN: usize = 40;
pub(super) const TOTAL_SIZE: u64 = 4;
const STRUCTURE_OFFSET: u64 = 8;
pub(super) const STRINGS_OFFSET: u64 = 12;
pub(super) const RESERVATIONS_OFFSET: u64 = 16;
const VERSION: u64 = 20;
const STRINGS_SIZE: u64 = 32;
pub(super) const STRUCTURE_SIZE: u64 = 36;
/// The first version with the structure's size, and the only one that is written today.
const KNOWN_VERSION: u64 = 17;

const BEGIN_NODE: u64 = 1;
const END_NODE: u64 = 2;
const PROPERTY: u64 = 3;
const NOTHING: u64 = 4;
/// A property's token is followed by its value's length, and the offset of its name.
const PROPERTY_HEADER_LEN: u64 = 3 * WORD;
pub(super) const LENGTH_BEFORE_VALUE: u64 = 2 * WORD;

/// A tree that describes hardware is told from a FIT by having no `/images` this early.
const MAX_TOKENS_BEFORE_IMAGES: usize = 4096;
const MAX_TOKENS: usize = 1 << 16;
const MAX_STRINGS_LEN: u64 = 64 << 10;
const MAX_NAME_LEN: usize = 256;
const MAX_TEXT_LEN: u64 = 64 << 10;

pub(super) struct TreeHeader([u8; HEADER_LEN]);

impl TreeHeader {
    pub fn parse(head: &[u8]) -> Option<Self> {
        let header = Self(*head.first_chunk().filter(|it| it.starts_with(MAGIC))?);
        (header.field(VERSION) == KNOWN_VERSION).then_some(header)
    }

    pub fn read(layer: &Region<'_>) -> Result<Option<Self>> {
        Ok(layer.array::<HEADER_LEN>(0)?.and_then(|bytes| Self::parse(&bytes)))
    }

    pub fn field(&self, position: u64) -> u64 {
        big_endian(&self.0[position as usize..][..WORD as usize])
    }

    fn block(&self, offset: u64, size: u64) -> Range<u64> {
        self.field(offset)..self.field(offset) + self.field(size)
    }
}

#[derive(Default)]
pub(super) struct DeviceTreeNode {
    pub name: String,
    /// The offset of each property's name among the strings, and where its value lies.
    properties: Vec<(u64, Range<u64>)>,
    children: Vec<usize>,
}

pub(super) struct DeviceTree<'a> {
    pub region: Region<'a>,
    pub header: TreeHeader,
    /// The root first.
    nodes: Vec<DeviceTreeNode>,
    strings: Vec<u8>,
}

impl<'a> DeviceTree<'a> {
    /// `None` unless it has the node `/images`. If it is cut short, nothing more of it is read.
    pub fn read(region: &Region<'a>, header: TreeHeader) -> Result<Option<Self>> {
        let mut tree =
            Self { region: region.clone(), header, nodes: Vec::new(), strings: Vec::new() };
        let fault = tree.read_nodes()?;
        if tree.top_level("images").is_none() {
            return Ok(None);
        }
        if tree.len() > region.len() {
            return Ok(Some(tree));
        }
        if let Some(fault) = fault {
            return Err(fault);
        }
        let structure = tree.header.block(STRUCTURE_OFFSET, STRUCTURE_SIZE);
        let strings = tree.header.block(STRINGS_OFFSET, STRINGS_SIZE);
        if structure.end.max(strings.end) > tree.len() {
            return Err(damaged(NAME, "the structure or the strings reach beyond the total size"));
        }
        if structure.start < HEADER_LEN as u64 || overlap(&structure, &strings) {
            return Err(damaged(NAME, "the structure overlaps the header or the strings"));
        }
        tree.strings = region.slice(strings).slice(..MAX_STRINGS_LEN).to_vec()?;
        let mut properties = tree.nodes.iter().flat_map(|node| &node.properties);
        if let Some((offset, _)) = properties.find(|it| it.0 >= tree.strings.len() as u64) {
            return Err(damaged(NAME, format!("the name offset {offset} lies beyond the strings")));
        }
        Ok(Some(tree))
    }

    /// Reads as far as it can, and returns what stopped it before the root's end.
    fn read_nodes(&mut self) -> Result<Option<BackhandError>> {
        let structure = self.header.block(STRUCTURE_OFFSET, STRUCTURE_SIZE);
        let region = self.region.slice(..structure.end);
        let mut lookahead = Lookahead::default();
        let mut open: Vec<usize> = Vec::new();
        let mut position = structure.start;
        for count in 0..MAX_TOKENS {
            if count == MAX_TOKENS_BEFORE_IMAGES && self.top_level("images").is_none() {
                break;
            }
            if position + WORD > region.len() {
                return Ok(Some(damaged(NAME, "a node or a property passes the structure's size")));
            }
            let bytes = lookahead.at(&region, position)?;
            let word = |index: usize| bytes.as_chunks::<4>().0.get(index).map(|it| big_endian(it));
            let name = &bytes[WORD as usize..bytes.len().min(MAX_NAME_LEN)];
            match (word(0), open.last().copied()) {
                (Some(BEGIN_NODE), parent) => {
                    let len = memchr::memchr(0, name).unwrap_or(name.len());
                    let index = self.nodes.len();
                    parent.into_iter().for_each(|it| self.nodes[it].children.push(index));
                    open.push(index);
                    let name = String::from_utf8_lossy(&name[..len]).into_owned();
                    self.nodes.push(DeviceTreeNode { name, ..DeviceTreeNode::default() });
                    position += WORD + (len as u64 + 1).next_multiple_of(WORD);
                }
                (Some(END_NODE), Some(0)) => return Ok(None),
                (Some(END_NODE), Some(_)) => {
                    open.pop();
                    position += WORD;
                }
                (Some(PROPERTY), Some(node)) => {
                    let start = position + PROPERTY_HEADER_LEN;
                    let len = word(1).unwrap_or(0);
                    self.nodes[node].properties.push((word(2).unwrap_or(0), start..start + len));
                    position = start + len.next_multiple_of(WORD);
                }
                (Some(NOTHING), _) => position += WORD,
                _ => return Ok(Some(damaged(NAME, format!("the token at {position} is unknown")))),
            }
        }
        let sentence = format!("the {NAME} passes the limit of {MAX_TOKENS} nodes and properties");
        Ok(Some(BackhandError::Unsupported(sentence)))
    }

    pub fn len(&self) -> u64 {
        self.header.field(TOTAL_SIZE)
    }

    pub fn top_level(&self, name: &str) -> Option<&DeviceTreeNode> {
        self.children(self.nodes.first()?, name).find(|node| node.name == name)
    }

    /// The children whose names begin with `prefix`, as in `hash-1` and `hash@2`.
    pub fn children(
        &self,
        node: &DeviceTreeNode,
        prefix: &str,
    ) -> impl Iterator<Item = &DeviceTreeNode> {
        let children = node.children.iter().map(|index| &self.nodes[*index]);
        children.filter(move |child| child.name.starts_with(prefix))
    }

    /// Where the value of a property lies.
    pub fn value(&self, node: &DeviceTreeNode, name: &str) -> Option<Range<u64>> {
        let has_name = |offset: u64| {
            let rest = self.strings.get(offset as usize..)?.strip_prefix(name.as_bytes())?;
            Some(rest.starts_with(&[0]))
        };
        node.properties.iter().find(|it| has_name(it.0) == Some(true)).map(|it| it.1.clone())
    }

    /// The first string in a property; empty if there is none.
    pub fn text(&self, node: &DeviceTreeNode, name: &str) -> Result<String> {
        let value = self.region.slice(self.value(node, name).unwrap_or_default());
        let bytes = value.slice(..MAX_NAME_LEN as u64).to_vec()?;
        Ok(String::from_utf8_lossy(bytes.split(|it| *it == 0).next().unwrap_or(&[])).into_owned())
    }

    /// The bytes of a property that is a list of strings, unless it is missing or too long to read.
    pub fn list(&self, node: &DeviceTreeNode, name: &str) -> Result<Option<Vec<u8>>> {
        let value = self.value(node, name).filter(|it| it.end - it.start <= MAX_TEXT_LEN);
        Ok(value.map(|it| self.region.slice(it).to_vec()).transpose()?)
    }
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}
