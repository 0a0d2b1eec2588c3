//! Files and directories of the host as nodes of a tree.

mod importer;
mod scan;

pub(crate) use importer::HostImporter;
