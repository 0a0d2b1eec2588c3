mod containers;
mod corpus;
mod rootless;
