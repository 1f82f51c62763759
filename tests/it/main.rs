//! Tests of the whole product, through its binary.

mod browser;
mod cli;
mod layout;
mod story;
