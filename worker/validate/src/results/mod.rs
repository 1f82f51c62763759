//! Turns what a test command printed and wrote into results, test by test.

mod go;
mod libtest;
mod reports;
mod tap;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

pub use reports::parse_xml;
use tracegate_domain::{TestOutcome, TestResult};

pub const MAX_TESTS: usize = 500_000;
const MAX_NAME_BYTES: usize = 1000;
/// Of all names together. A long name of a suite is repeated in that of each of its tests.
const MAX_BYTES: usize = 256 << 20;

fn short(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

/// What a command prints. The report files that it writes are read in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Reports,
    Libtest,
    Go,
    Tap,
    Jvm,
    Any,
}

#[derive(Debug, Default)]
pub struct Results {
    pub tests: Vec<TestResult>,
    pub unloadable: BTreeSet<String>,
    /// Some results were too many or too large to keep.
    pub is_cut: bool,
    /// A test that was still running at the end.
    pub last_running: Option<String>,
    bytes: usize,
}

impl Results {
    pub fn add(&mut self, name: String, family: Option<String>, outcome: TestOutcome) {
        self.bytes += name.len();
        if self.tests.len() < MAX_TESTS && self.bytes < MAX_BYTES {
            self.tests.push(TestResult { family: family.unwrap_or_else(|| name.clone()), name, outcome });
        } else {
            self.is_cut = true;
        }
    }

    /// Takes out what differs from run to run, and numbers the names that repeat.
    fn settle(&mut self, folders: &[(String, &str)]) {
        let stable = |name: &str| {
            let name =
                folders.iter().fold(name.to_owned(), |name, (folder, word)| name.replace(folder, word));
            let name =
                regex!(r"(at 0x|0xc0|\$\$Lambda\S*0x|[\w;]@)[0-9a-f]{6,16}\b").replace_all(&name, "${1}…");
            short(&name).replace(char::is_control, " ")
        };
        let (mut taken, mut counts) = (HashSet::new(), HashMap::new());
        for test in &mut self.tests {
            test.family = stable(&test.family);
            let base = stable(&test.name);
            test.name = base.clone();
            let count = counts.entry(base.clone()).or_insert(1);
            while !taken.insert(test.name.clone()) {
                *count += 1;
                test.name = format!("{base} #{count}");
            }
        }
        self.tests.sort_by(|one, other| one.name.cmp(&other.name));
        self.last_running = self.last_running.as_deref().map(stable);
        self.unloadable = self.unloadable.iter().map(|name| stable(name)).collect();
    }
}

pub struct Reader {
    format: Format,
    results: Results,
    go: go::Events,
    libtest: libtest::Lines,
    tap: tap::Lines,
}

impl Reader {
    pub fn new(format: Format) -> Self {
        let (results, go, libtest, tap) = Default::default();
        Self { format, results, go, libtest, tap }
    }

    /// Takes a line of output, and gives what a person should see of it.
    pub fn line<'a>(&mut self, line: &'a str) -> Option<Cow<'a, str>> {
        let reads = |format| self.format == format || self.format == Format::Any;
        if reads(Format::Tap) {
            self.tap.line(line);
        }
        if reads(Format::Jvm) {
            reports::compiler_line(line, &mut self.results);
        }
        if reads(Format::Libtest) && !self.libtest.line(line, &mut self.results) {
            return None;
        }
        if reads(Format::Go) { self.go.line(line, &mut self.results) } else { Some(line.into()) }
    }

    /// Takes a file that the command wrote; None if it is too large.
    pub fn report(&mut self, bytes: Option<Vec<u8>>) {
        match bytes {
            Some(bytes) => reports::read(&String::from_utf8_lossy(&bytes), &mut self.results),
            None => self.results.is_cut = true,
        }
    }

    /// `folders` are the run's own paths, with what stands for each in a name.
    pub fn finish(mut self, folders: &[(String, &str)]) -> Results {
        self.go.finish(&mut self.results);
        self.libtest.finish(&mut self.results);
        // A runner that has a reporter of ours may print TAP as well. A command that we do not know may run several.
        if self.results.tests.is_empty() || self.format == Format::Any {
            self.tap.finish(&mut self.results);
        }
        self.results.settle(folders);
        self.results
    }
}
