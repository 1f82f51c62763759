//! A command's output, a line at a time: to the reader of results, to the observer, and into a bounded record.

use secrecy::{ExposeSecret, SecretString};
use tracegate_sandbox::{Stream, Watcher};

use super::Observer;
use crate::results::Reader;

const MAX_LINE_BYTES: usize = 1 << 20;
const START_BYTES: usize = 16 << 10;
const END_BYTES: usize = 48 << 10;

pub struct Log<'a> {
    observer: &'a mut dyn Observer,
    reader: &'a mut Reader,
    secrets: &'a [SecretString],
    pending: Vec<u8>,
    kept: String,
    left_out: usize,
}

impl<'a> Log<'a> {
    pub fn new(observer: &'a mut dyn Observer, reader: &'a mut Reader, secrets: &'a [SecretString]) -> Self {
        Self { observer, reader, secrets, pending: Vec::new(), kept: String::new(), left_out: 0 }
    }

    /// The start and the end of what was shown.
    pub fn finish(mut self) -> String {
        if !self.pending.is_empty() {
            self.output(Stream::Stdout, b"\n");
        }
        self.shorten();
        if self.left_out > 0 {
            let note = format!("\n[{} bytes are left out]\n", self.left_out);
            self.kept.insert_str(self.kept.floor_char_boundary(START_BYTES), &note);
        }
        self.kept
    }

    fn shorten(&mut self) {
        if self.kept.len() > START_BYTES + END_BYTES {
            let start = self.kept.floor_char_boundary(START_BYTES);
            self.left_out += self
                .kept
                .drain(start..self.kept.ceil_char_boundary(self.kept.len() - END_BYTES))
                .as_str()
                .len();
        }
    }
}

impl Watcher for Log<'_> {
    fn output(&mut self, _: Stream, bytes: &[u8]) {
        let mut shown = String::new();
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = MAX_LINE_BYTES - self.pending.len();
            self.pending.extend(&part[..part.len().min(room)]);
            if part.ends_with(b"\n") {
                let line = anstream::adapter::strip_str(&String::from_utf8_lossy(&self.pending)).to_string();
                self.pending.clear();
                if let Some(line) = self.reader.line(line.trim_end_matches(['\r', '\n'])) {
                    shown.extend([&line, "\n"]);
                }
            }
        }
        if !shown.is_empty() {
            let shown =
                self.secrets.iter().fold(shown, |text, secret| text.replace(secret.expose_secret(), "****"));
            self.observer.output(&shown);
            self.kept += &shown;
            if self.kept.len() > 4 * END_BYTES {
                self.shorten();
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled()
    }
}

#[cfg(test)]
mod tests {
    use tracegate_domain::{CommandResult, ValidationCommand};

    use super::*;
    use crate::results::Format;

    impl Observer for String {
        fn started(&mut self, _: &ValidationCommand) {}
        fn output(&mut self, text: &str) {
            *self += text;
        }
        fn ended(&mut self, _: &CommandResult) {}
        fn is_cancelled(&self) -> bool {
            false
        }
    }

    #[test]
    fn a_secret_is_masked_across_chunks_and_the_record_keeps_both_ends() {
        let (mut seen, mut reader, secrets) =
            (String::new(), Reader::new(Format::Reports), ["canary".into()]);
        let mut log = Log::new(&mut seen, &mut reader, &secrets);
        for chunk in ["\x1b[1mthe can", "ary\x1b[0m\r\n", &"é…\n".repeat(60_000), "the end"] {
            log.output(Stream::Stdout, chunk.as_bytes());
        }
        let kept = log.finish();
        assert!(
            seen.starts_with("the ****\n") && kept.starts_with("the ****\n") && kept.ends_with("the end\n")
        );
        assert!(kept.len() < START_BYTES + END_BYTES + 40 && kept.contains("bytes are left out"));
    }
}
