mod add_replace;
mod copies;
mod operations;
mod recipe;
mod safety;
mod surprises;
mod unpack;
