//! Real runs in the sandbox. They need toolchains or a registry, so they are ignored unless asked for.
#![cfg(target_os = "linux")]

mod compiled;
mod fetching;
mod node;
mod project;
mod python;
