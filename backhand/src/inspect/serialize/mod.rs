//! `Serialize` for the types whose serialized form is not simply their fields. Each converts to a
//! record that derives it.

mod bytes;
mod edits;
mod entries;
mod layers;
mod reports;
