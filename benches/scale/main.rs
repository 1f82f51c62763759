//! Times every page and every read of the API on a large installation, and on one of a hundredth of its size.
//! Run `tests/databases postgres -- cargo bench --bench scale`, or `mysql`.
//!
//! - `-- --quick` makes the large one a tenth of its size, to see that the benchmark itself works.
//! - `-- --all` lists every address, and not only the worst.
//! - `-- WORD` times only the addresses that hold the word.

#[path = "../common/arguments.rs"]
mod arguments;
#[path = "../common/figures.rs"]
mod figures;
mod seed;

use std::time::{Duration, Instant};

use arguments::{has_flag, is_benchmarking};
use figures::{against_target, heading, median, time, timed};
use reqwest::Method;
use seed::Installation;
use tracegate_testkit::service::{Person, first_of_each};
use tracegate_web::route_table;

const SMALL: usize = 10;
const REPEATS: usize = 15;
const TARGET: f64 = 2.0;
const WORST_SHOWN: usize = 10;
/// It checks the session, and reads nothing else.
const FLOOR: &str = "/api/v1/me";

/// What a route does not show without a query.
const VIEWS: &[&str] = &[
    "/?state=all",
    "/?state=merged&page=2",
    "/?repository=1&state=all",
    "/?review=complete",
    "/?review=incomplete",
    "/?review=in_progress",
    "/?review=not_reviewed",
    "/?severity=high",
    "/?severity=critical",
    "/?checks=failure",
    "/?checks=pending",
    "/?q=totals",
    "/?q=%23950",
    "/?q=nowhere",
    "/?q=nowhere&state=all",
    "/repos?q=shop",
    "/repos/1/runs/1?tab=diff",
    "/repos/1/runs/1?tab=files",
    "/repos/1/runs/1?tab=trace",
    "/repos/1/runs/1?tab=advisor",
    "/repos/1/runs/1?tab=map",
    "/repos/1/runs/1?tab=tour",
    "/repos/1/search?q=total",
    "/repos/1/runs/1/diff?path=cart.py",
    "/repos/1/symbol/main?path=cart.py&name=total",
    "/api/v1/pulls?state=all",
    "/api/v1/repositories/1/file?path=cart.py",
    "/api/v1/repositories/1/runs/1/diff?path=cart.py",
    "/api/v1/repositories/1/search?q=total",
    "/api/v1/repositories/1/symbol?path=cart.py&name=total",
];

struct Timing {
    what: String,
    small: Duration,
    large: Duration,
}

impl Timing {
    fn ratio(&self) -> f64 {
        self.large.div_duration_f64(self.small)
    }
}

/// `None` if it is not for this person. Requests alternate, so that a busy machine slows both alike.
async fn measure(people: [&Person; 2], address: &str) -> Option<[Duration; 2]> {
    let statuses = [people[0].get(address).await.status, people[1].get(address).await.status];
    assert!(statuses[0] == statuses[1] && statuses[0] < 500, "{address} answers {statuses:?}");
    if statuses[0] != 200 {
        return None;
    }
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..REPEATS {
        for (person, times) in people.iter().zip(&mut times) {
            times.push(timed(async { person.get(address).await.expect(200) }).await);
        }
    }
    Some(times.map(median))
}

fn rank_by_floor(timings: &[Timing], floor: Duration) {
    let mut slowest: Vec<_> = timings.iter().collect();
    slowest.sort_by_key(|timing| std::cmp::Reverse(timing.large));
    heading("The slowest on the large one in ms, and over the floor");
    time(&format!("the floor, {FLOOR}"), floor);
    time("the middle one", slowest[slowest.len() / 2].large);
    for Timing { what, large, .. } in slowest.into_iter().take(2 * WORST_SHOWN) {
        println!("  {:>8.2}{:>7.1}  {what}", large.as_secs_f64() * 1000.0, large.div_duration_f64(floor));
    }
}

#[tokio::main]
async fn main() {
    if !is_benchmarking() {
        return;
    }
    let (repositories, started) = (SMALL * if has_flag("--quick") { 10 } else { 100 }, Instant::now());
    let (small, large) = (Installation::of(SMALL).await, Installation::of(repositories).await);
    println!("On {:?}. Times are medians.", large.team.service.setup.database.kind());
    println!("Small: {}\nLarge: {}", small.size().await, large.size().await);
    time("filling both", started.elapsed());

    let routes = route_table().into_iter().filter(|route| route.method == Method::GET);
    let addresses =
        routes.map(|route| first_of_each(&route.path)).chain(VIEWS.iter().map(|it| (*it).to_owned()));
    let (mut timings, mut unread) = (Vec::new(), Vec::new());
    let words: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    for address in
        addresses.filter(|address| words.is_empty() || words.iter().any(|word| address.contains(word)))
    {
        let before = timings.len();
        let readers =
            [("admin", [&small.team.admin, &large.team.admin]), ("member", [&small.member, &large.member])];
        for (who, people) in readers {
            let times = measure(people, &address).await;
            timings.extend(times.map(|[small, large]| Timing {
                what: format!("{who:<7}{address}"),
                small,
                large,
            }));
        }
        if timings.len() == before {
            unread.push(address);
        }
    }

    timings.sort_by(|one, other| other.ratio().total_cmp(&one.ratio()));
    let misses = timings.iter().filter(|timing| timing.ratio() > TARGET).count();
    heading("Small and large in ms, and their ratio");
    for timing in timings.iter().take(if has_flag("--all") { usize::MAX } else { misses + WORST_SHOWN }) {
        let [small, large] = [timing.small, timing.large].map(|time| time.as_secs_f64() * 1000.0);
        println!("  {small:>8.2}{large:>9.2}{:>7.2}  {}", timing.ratio(), timing.what);
    }
    rank_by_floor(&timings, measure([&small.member, &large.member], FLOOR).await.expect("the floor")[1]);
    heading(&format!("Not timed, since they answer neither person with 200: {}", unread.join(" ")));
    against_target("the middle ratio", timings[timings.len() / 2].ratio(), "", TARGET);
    against_target(&format!("of {}, those over {TARGET}", timings.len()), misses as f64, "", 0.0);
}
