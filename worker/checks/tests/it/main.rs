mod callers;
mod support;
mod untested;
mod weakened;
