use std::time::{Duration, Instant};

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub async fn timed(work: impl Future) -> Duration {
    let started = Instant::now();
    let _dropped_afterwards = work.await;
    started.elapsed()
}

pub fn heading(text: &str) {
    println!("\n{text}");
}

pub fn time(label: &str, time: Duration) {
    println!("  {label:<58}{:>10.2} ms", time.as_secs_f64() * 1000.0);
}

pub fn against_target(label: &str, value: f64, unit: &str, at_most: f64) {
    let verdict = if value <= at_most { "met" } else { "MISSED" };
    println!("  {label:<58}{value:>10.2} {unit:<3} target: at most {at_most}, {verdict}");
}
