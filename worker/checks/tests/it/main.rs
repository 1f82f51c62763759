mod callers;
mod reach;
mod silenced;
mod support;
mod untested;
mod weakened;
