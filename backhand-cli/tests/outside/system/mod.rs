//! The commands in the systems around them.

mod confined;
mod destinations;
mod interposed;
mod neighbours;
mod signals;
