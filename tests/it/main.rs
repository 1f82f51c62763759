//! Tests of the whole product, through its binary.

#![allow(clippy::unwrap_used)]

mod accuracy;
mod browser;
mod cli;
mod conduct_shared;
mod layout;
mod story;
mod verify;
