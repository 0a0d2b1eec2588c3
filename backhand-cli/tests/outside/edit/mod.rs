mod containers;
mod corpus;
mod git;
mod oci_layers;
mod rootless;
