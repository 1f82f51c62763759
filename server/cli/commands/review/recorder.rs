//! Takes a review's events to the progress display and the trace file.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracegate_domain::TraceEvent;
use tracegate_review::Recorder;

use super::progress::Progress;
use crate::failure::{self, UsageError};

pub struct LocalRecorder(Mutex<Outputs>);

struct Outputs {
    progress: Option<Progress>,
    /// The first error takes the file's place.
    trace: Option<io::Result<File>>,
}

impl LocalRecorder {
    pub fn open(trace: Option<&Path>, quiet: bool) -> Result<Self, UsageError> {
        let create = |path: &Path| {
            File::create(path).map_err(|error| {
                UsageError(format!("The trace cannot be written to {}: {error}.", path.display()))
            })
        };
        let trace = trace.map(create).transpose()?.map(Ok);
        Ok(Self(Mutex::new(Outputs { trace, progress: (!quiet).then(Progress::start) })))
    }

    pub fn say(&self, text: &str) {
        if let Some(progress) = &self.outputs().progress {
            progress.say(text);
        }
    }

    /// A trace that could not be written is reported, and does not cost the review that was paid for.
    pub fn finish(&self) {
        let mut outputs = self.outputs();
        outputs.progress = None;
        if let Some(Err(error)) = outputs.trace.take() {
            failure::print(&anyhow::Error::new(error).context("The trace file is incomplete"));
        }
    }

    fn outputs(&self) -> MutexGuard<'_, Outputs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recorder for LocalRecorder {
    fn record(&self, event: TraceEvent) {
        let mut outputs = self.outputs();
        if let Some(Ok(file)) = &mut outputs.trace
            && let Err(error) = write_line(file, &event)
        {
            outputs.trace = Some(Err(error));
        }
        if let Some(progress) = &mut outputs.progress {
            progress.show(event);
        }
    }
}

fn write_line(file: &mut File, event: &TraceEvent) -> io::Result<()> {
    file.write_all((serde_json::to_string(event)? + "\n").as_bytes())
}
