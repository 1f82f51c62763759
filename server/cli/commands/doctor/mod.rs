//! Checks the set-up, one line a check, and changes nothing.

mod machine;
mod service;
mod sign_on;
mod telemetry;

use std::process::ExitCode;

use anyhow::Result;
use tracegate_domain::counted;

use crate::settings::{Flags, Settings};
use crate::terminal::{self, DIM, GREEN, RED, YELLOW, inert, paint};
use crate::{failure, runtime};

/// What a check found, as sentences that end in the remedy. A check that fails returns an error.
enum Health {
    Ok(String),
    Warning(String),
    NotChecked(String),
}

#[derive(Default)]
struct Checklist {
    failed: usize,
    warnings: usize,
    not_checked: usize,
}

impl Checklist {
    fn add(&mut self, name: &str, found: Result<Health>) -> Result<()> {
        let (style, word, text, count) = match found {
            Ok(Health::Ok(text)) => (GREEN, "ok", text, None),
            Ok(Health::Warning(text)) => (YELLOW, "warning", text, Some(&mut self.warnings)),
            Ok(Health::NotChecked(text)) => (DIM, "not checked", text, Some(&mut self.not_checked)),
            Err(error) => (RED, "failed", failure::describe(&error), Some(&mut self.failed)),
        };
        count.into_iter().for_each(|count| *count += 1);
        terminal::print(format!("{}  {name:<14}  {}", paint(style, format!("{word:<11}")), inert(&text)))
    }

    /// Runs `check` on what it needs, or says that `need` is not met.
    async fn add_given<T>(
        &mut self,
        name: &str,
        need: Result<&T, &str>,
        check: impl AsyncFnOnce(&T) -> Result<Health>,
    ) -> Result<()> {
        match need {
            Ok(given) => self.add(name, check(given).await),
            Err(lack) => self.add(name, Ok(Health::NotChecked(lack.to_owned()))),
        }
    }
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let mut list = Checklist::default();
    match Settings::load(flags) {
        Ok(settings) => runtime::block_on(&settings, examine(&mut list, &settings))?,
        Err(error) => {
            list.add("settings", Err(error.into()))?;
            list.add("all the rest", Ok(Health::NotChecked("Mend the settings first.".to_owned())))?;
        }
    }
    let Checklist { failed, warnings, not_checked } = list;
    terminal::note(format!("{failed} failed, {}, {not_checked} not checked.", counted(warnings, "warning")));
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(list: &mut Checklist, settings: &Settings) -> Result<()> {
    list.add("settings", machine::settings(settings))?;
    list.add("data directory", machine::data_dir(settings))?;
    list.add("key file", machine::key_file(settings))?;

    let mut store = None;
    list.add("database", service::database(settings, &mut store).await)?;
    let store = store.as_ref().ok_or("There is no database to look at.");
    let mut current = store.and(Err("The schema is not this version's."));
    let schema = async |opened: &_| service::schema(opened).await.inspect(|_| current = store);
    list.add_given("schema", store, schema).await?;
    list.add_given("master key", current, async |store| service::master_key(settings, store).await).await?;

    list.add("network", machine::network(settings))?;
    list.add("sandbox", machine::sandbox(settings))?;
    list.add("public URL", machine::public_url(settings))?;
    list.add("sign-on", sign_on::provider(settings).await)?;
    list.add_given("administrators", current, service::administrators).await?;
    list.add("telemetry", telemetry::receivers(settings).await)?;
    list.add_given("workers", current, service::workers).await?;
    list.add_given("jobs", current, service::jobs).await?;
    list.add_given("waiting runs", current, service::waiting_runs).await?;
    list.add_given("repositories", current, service::repositories).await?;
    list.add("model", machine::model(settings).await)
}
