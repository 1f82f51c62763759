pub fn has_flag(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}

/// `cargo test --all-targets` starts a benchmark too, without the flag.
pub fn is_benchmarking() -> bool {
    has_flag("--bench")
}

/// Every part runs, unless some are named after `--`.
#[allow(dead_code, reason = "not every benchmark has parts")]
pub fn wanted<const N: usize>(parts: [&str; N]) -> [bool; N] {
    let named = parts.map(has_flag);
    if named.contains(&true) { named } else { [true; N] }
}
