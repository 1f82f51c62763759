//! Conduct, through the binary and the GitHub Action.

mod action;
mod attest;
mod inputs;
mod mandates;
mod opinion;
mod output;
pub mod support;
