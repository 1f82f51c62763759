//! Tokens and cost: one's own, a repository's, and everyone's.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use jiff::ToSpan;
use jiff::civil::Date;
use tracegate_store::{Spender, now};

use super::Page;
use super::chrome::Chrome;
use crate::App;
use crate::actions::usage::{self, Period, UsageReport, day_of};
use crate::auth::{Access, Admin, Maintainer};
use crate::routes::Routes;
use crate::view::grouped;

pub fn routes(routes: Routes) -> Routes {
    routes.get("/usage", own).get("/repos/{repo}/usage", of_repository).get("/admin/usage", of_everyone)
}

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage<'a> {
    chrome: Chrome,
    title: &'a str,
    spender: Spender,
    /// The period as it was typed, if it was refused.
    report: Result<UsageReport, Period>,
}

impl UsagePage<'_> {
    fn period(&self) -> (&str, &str) {
        match &self.report {
            Ok(report) => (&report.from, &report.to),
            Err(typed) => {
                (typed.from.as_deref().unwrap_or_default(), typed.to.as_deref().unwrap_or_default())
            }
        }
    }

    /// Each with its label, its query, and whether it is shown.
    fn usual_periods(&self) -> [(&'static str, String, bool); 5] {
        let today = day_of(now());
        let before = |day: Date, days: i32| day.saturating_sub(days.days());
        let last_month = before(today.first_of_month(), 1);
        let periods = [
            ("Today", today, today),
            ("7 days", before(today, 6), today),
            ("30 days", before(today, 29), today),
            ("This month", today.first_of_month(), today),
            ("Last month", last_month.first_of_month(), last_month),
        ];
        periods.map(|(label, from, to)| {
            (label, format!("?from={from}&to={to}"), self.period() == (&from.to_string(), &to.to_string()))
        })
    }
}

async fn show(app: &App, chrome: Chrome, title: &str, spender: Spender, period: Period) -> Page {
    let (chrome, report) = match usage::report(app, &chrome.user, spender, &period).await {
        Ok(report) => (chrome, Ok(report)),
        Err(error) if error.status == StatusCode::UNPROCESSABLE_ENTITY => {
            (chrome.failing(error), Err(period))
        }
        Err(error) => return Err(error),
    };
    respond!(UsagePage { chrome, title, spender, report })
}

async fn own(State(app): State<App>, chrome: Chrome, Query(period): Query<Period>) -> Page {
    let spender = Spender::User(chrome.user.id);
    show(&app, chrome, "Your usage", spender, period).await
}

async fn of_repository(
    State(app): State<App>,
    chrome: Chrome,
    access: Access<Maintainer>,
    Query(period): Query<Period>,
) -> Page {
    let title = format!("Usage of {}", access.repository.name);
    show(&app, chrome, &title, Spender::Repository(access.repository.id), period).await
}

async fn of_everyone(State(app): State<App>, _: Admin, chrome: Chrome, Query(period): Query<Period>) -> Page {
    show(&app, chrome, "Everyone's usage", Spender::Everyone, period).await
}
