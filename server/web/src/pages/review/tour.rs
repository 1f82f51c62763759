//! The Tour tab: the changed files in an order that reads well, each with what to know before reading it.

use askama::Template;
use serde::Deserialize;
use tracegate_maps::{FileRole, Tour, TourStep};
use tracegate_store::Run;

use super::Viewing;
use crate::changes::Indexed;
use crate::error::Result;
use crate::view::diff::{DiffLink, anchor};
use crate::view::{Linked, counted, grouped, words};

const STEPS_PER_PAGE: usize = 25;
/// Of a step's symbols and of what to read first. The rest are a click away.
const SHOWN: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    /// The tour opens at the page that holds this changed file.
    path: String,
}

#[derive(Template)]
#[template(path = "review/tour.html")]
struct TourPage {
    run: Run,
    steps: Vec<TourStep>,
    total: usize,
    /// The last file of the page before, and the first of the page after.
    previous: Option<String>,
    next: Option<String>,
    notes: Vec<String>,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let (Parameters { path }, shown) = (page.place.parameters()?, run.clone());
    let tour = move |change: &Indexed| {
        let (set, change) = (&change.set, change.view());
        let tour = Tour::of(&change);
        let (files, linked) = (tour.files(), set.position(&path));
        let first =
            files.iter().position(|file| Some(*file) == linked).map_or(0, |at| at - at % STEPS_PER_PAGE);
        let path_at = |at: Option<usize>| Some(set.files[*files.get(at?)?].path().to_owned());
        TourPage {
            run: shown,
            steps: files.iter().skip(first).take(STEPS_PER_PAGE).map(|file| tour.step(*file)).collect(),
            total: files.len(),
            previous: path_at(first.checked_sub(1)),
            next: path_at(Some(first + STEPS_PER_PAGE)),
            notes: change.notes(),
        }
    };
    Ok(Indexed::load(&page.app, run).await?.study(tour).await?.render()?)
}

impl TourPage {
    fn step_url(&self, path: &str) -> String {
        let is_here = self.steps.iter().any(|step| step.file.path == path);
        format!("{}#{}", if is_here { String::new() } else { self.run.tab_url("tour", path) }, anchor(path))
    }

    fn reading_url(&self, path: &str) -> String {
        format!("{}&order=tour#{}", self.run.diff_url(path), anchor(path))
    }
}
