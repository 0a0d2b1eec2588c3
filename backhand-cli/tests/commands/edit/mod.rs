mod add_replace;
mod operations;
mod recipe;
mod safety;
mod unpack;
