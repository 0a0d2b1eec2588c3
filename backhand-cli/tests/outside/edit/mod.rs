mod containers;
mod corpus;
mod git;
mod rootless;
