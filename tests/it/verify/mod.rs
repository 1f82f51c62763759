//! Conduct, through the binary and the GitHub Action.

mod action;
mod inputs;
mod mandates;
mod opinion;
mod output;
mod support;
