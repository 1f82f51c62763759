//! Prints the effects of the command lines on standard input, which are separated by NUL bytes, and then the time
//! that one takes to analyse. The arguments are trusted commands.
#![allow(clippy::disallowed_methods)]

use std::hint::black_box;
use std::time::{Duration, Instant};

use tracegate_shell::{CommandPattern, Context, analyze};

const ROUNDS: usize = 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trusted =
        std::env::args().skip(1).map(|text| CommandPattern::parse(&text)).collect::<Result<Vec<_>, _>>()?;
    let place = Some("/project");
    let context = Context {
        directory: place,
        root: place,
        home: Some("/home/user"),
        trusted: &trusted,
        ..Context::default()
    };
    let input = std::io::read_to_string(std::io::stdin())?;
    let commands: Vec<&str> = input.split_terminator('\0').collect();
    for command in &commands {
        let effects = analyze(command, &context);
        println!("{command:?}");
        effects.reads.iter().for_each(|read| println!("  reads {:?} {:?}", read.target, read.certainty));
        effects.writes.iter().for_each(|write| println!("  writes {:?} {:?}", write.target, write.certainty));
        effects
            .contacts
            .iter()
            .for_each(|contact| println!("  contacts {:?} {:?}", contact.host, contact.certainty));
        effects
            .gaps
            .iter()
            .for_each(|gap| println!("  gap: {} {} {:?}", gap.program, gap.reason.describe(), gap.channels));
    }
    let round = |_| {
        let start = Instant::now();
        commands.iter().for_each(|command| drop(black_box(analyze(command, &context))));
        start.elapsed()
    };
    let best = (0..ROUNDS).map(round).min().unwrap_or(Duration::ZERO);
    eprintln!("{} commands, {:.2?} each", commands.len(), best.div_f64(commands.len().max(1) as f64));
    Ok(())
}
