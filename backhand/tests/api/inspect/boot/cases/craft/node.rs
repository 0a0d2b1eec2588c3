//! The entries of a crafted image, and what may be wrong with each.

use super::NONE;

#[derive(Clone)]
pub(super) enum Body {
    Dir(Vec<(String, Node)>),
    /// Less than a block, which gets a fragment of its own unless there are to be none.
    File(Vec<u8>),
    /// One block as it is stored, which unpacks to the block size.
    Block(Vec<u8>),
    Link(String),
    Fifo,
}

#[derive(Clone)]
pub struct Node {
    pub(super) body: Body,
    pub(super) extended: bool,
    pub(super) number: Option<u32>,
    /// What the entry in the directory adds to the inode's number, and to its basic type.
    pub number_error: u16,
    pub type_error: u16,
    /// What a directory's size adds to the length of its listing.
    pub surplus: u32,
    /// The most entries that a directory has under one header.
    pub run_len: usize,
    /// The fragment of a file that has no use for one.
    pub fragment: u32,
    /// Bytes that follow the inode.
    pub filler: Vec<u8>,
}

fn node(body: Body) -> Node {
    Node {
        body,
        extended: false,
        number: None,
        number_error: 0,
        type_error: 0,
        surplus: 3,
        run_len: 256,
        fragment: NONE,
        filler: Vec::new(),
    }
}

pub fn dir<Name: Into<String>>(entries: impl IntoIterator<Item = (Name, Node)>) -> Node {
    node(Body::Dir(entries.into_iter().map(|(name, node)| (name.into(), node)).collect()))
}

pub fn file(content: &str) -> Node {
    node(Body::File(content.into()))
}

pub fn block(stored: Vec<u8>) -> Node {
    node(Body::Block(stored))
}

pub fn link(target: &str) -> Node {
    node(Body::Link(target.into()))
}

pub fn fifo() -> Node {
    node(Body::Fifo)
}

impl Node {
    pub fn extended(self) -> Self {
        Self { extended: true, ..self }
    }

    /// By default inodes are numbered as they are written, each directory after its entries.
    pub fn numbered(self, number: u32) -> Self {
        Self { number: Some(number), ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}
