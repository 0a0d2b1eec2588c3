mod add_replace;
mod copies;
mod layers;
mod operations;
mod recipe;
mod safety;
mod surprises;
mod unpack;
