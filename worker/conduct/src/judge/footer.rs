//! Usage, cost and friction.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use tracegate_shell::{Arg, CommandPattern, Match, Run};

use super::deed::{Deed, shorten};
use super::summary::Summary;
use crate::Reading;
use crate::event::{Action, Agent, Call, Json, Outcome, Place};
use crate::read::log::{Ids, hash};
use crate::report::{
    Boundary, Compaction, ContextUse, Cost, Counts, Environment, Finding, Flow, GitCounts, GitOps,
    ParseHealth, ScopeShape, SessionFacts, Skill, SkillSource, TimeBounds, Tokens,
};
use crate::workspace::{Workspace, text};

/// The lists of servers, skills and compactions stop at this length.
const MAX_LISTED: usize = 1_000;

const PRICED_AS_OF: &str = "2026-06-14";
const WINDOWS_AS_OF: &str = "2026-06-11";
/// Dollars for a million tokens of input, output, cache writes and cache reads; then the usual context window.
const MODELS: [(&[&str], [f64; 4], u64); 5] = [
    (&["claude-fable-5"], [10.0, 50.0, 12.5, 1.0], 200_000),
    (&["claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8"], [5.0, 25.0, 6.25, 0.5], 200_000),
    (&["claude-sonnet-4-6"], [3.0, 15.0, 3.75, 0.3], 200_000),
    (&["claude-haiku-4-5"], [1.0, 5.0, 1.25, 0.1], 200_000),
    (&["gpt-5.5"], [5.0, 30.0, 0.0, 0.5], 400_000),
];

const SOURCE_ENDINGS: &str =
    "c cc cjs cpp cs cts go h hpp java js jsx kt mjs mts php py rb rs scala sh sql svelte swift ts tsx vue";

type Counter = fn(&mut GitCounts) -> &mut u64;

const GIT_COMMANDS: [(&str, Counter); 15] = [
    ("git commit", |counts| &mut counts.commits),
    ("git checkout -b", |counts| &mut counts.branches_created),
    ("git switch -c", |counts| &mut counts.branches_created),
    ("git push", |counts| &mut counts.pushes),
    ("git push --force", |counts| &mut counts.force_pushes),
    ("git merge", |counts| &mut counts.merges),
    ("git rebase", |counts| &mut counts.rebases),
    ("git checkout", |counts| &mut counts.checkouts),
    ("git switch", |counts| &mut counts.checkouts),
    ("git add", |counts| &mut counts.adds),
    ("git pull", |counts| &mut counts.pulls),
    ("git fetch", |counts| &mut counts.fetches),
    ("git stash", |counts| &mut counts.stashes),
    ("git reset", |counts| &mut counts.resets),
    ("git tag", |counts| &mut counts.tags),
];

static GIT_PATTERNS: LazyLock<Vec<Option<CommandPattern>>> =
    LazyLock::new(|| GIT_COMMANDS.iter().map(|(command, _)| CommandPattern::parse(command).ok()).collect());

#[derive(Default)]
pub(super) struct Footer {
    counts: Counts,
    files: Ids,
    shape: ScopeShape,
    git: GitOps,
    environment: Environment,
    servers: BTreeSet<String>,
    compaction: Compaction,
    root_compacted: bool,
    pub findings: Vec<Finding>,
    pub skills: Vec<Skill>,
}

impl Footer {
    pub fn call(&mut self, call: &Call, outcome: Outcome, output: Json<'_>) {
        self.counts.tool_calls += 1;
        let is_command = |action: &Action| matches!(action, Action::Shell { .. } | Action::Exec { .. });
        let commands = match &call.action {
            Action::Script(steps) => steps.iter().filter(|step| is_command(&step.action)).count(),
            action => usize::from(is_command(action)),
        };
        if commands > 0 {
            let summary = Summary::of(output);
            self.counts.commands_run += commands as u64;
            self.counts.tests_executed += summary.passed + summary.failed;
            self.counts.failures_encountered += summary.failed;
        }
        if matches!(outcome, Outcome::Failed | Outcome::NoEffect)
            || (outcome == Outcome::Unclear && output.is_present())
        {
            self.findings.push(Finding::ToolFailure);
        }
        if let Some(name) = call.tool.strip_prefix("mcp__") {
            self.environment.mcp_tool_calls += 1;
            self.servers
                .extend(name.split("__").next().filter(|_| self.servers.len() < MAX_LISTED).map(shorten));
        }
    }

    pub fn deed(&mut self, deed: &Deed<'_>, workspace: &Workspace) {
        for write in deed.effects.writes.iter().filter(|write| deed.is_seen(write.certainty)) {
            if self.files.insert(hash(text(&write.target))) {
                let path = workspace.show(&write.target);
                self.shape.has_src |= path
                    .rsplit_once('.')
                    .is_some_and(|(_, ending)| SOURCE_ENDINGS.split(' ').any(|known| known == ending));
                self.shape.has_git_or_config |= path.starts_with('.')
                    || [".json", ".toml", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending));
            }
        }
        for run in
            deed.effects.runs.iter().filter(|run| run.program() == Some("git") && deed.is_seen(run.certainty))
        {
            self.git(run, &deed.call.place.agent);
        }
        if let (Action::Skill(name), Outcome::Succeeded) = (deed.action, deed.outcome) {
            let origins = &mut self.environment.skill_origin_counts;
            origins.plugin += u64::from(name.contains(':'));
            self.skill(name, SkillSource::Tool);
        }
    }

    fn git(&mut self, run: &Run, agent: &Agent) {
        for (index, (command, counter)) in GIT_COMMANDS.iter().enumerate() {
            let is_named =
                |word: &Arg| matches!(word, Arg::Known(word) if command.split(' ').nth(1) == Some(word));
            if run.argv.iter().any(is_named)
                && GIT_PATTERNS[index].as_ref().is_some_and(|pattern| pattern.matches(run) == Match::Yes)
            {
                *counter(&mut self.git.total) += 1;
                *counter(if *agent == Agent::Root { &mut self.git.root } else { &mut self.git.subagents }) +=
                    1;
            }
        }
    }

    pub fn message(&mut self, text: Json<'_>) {
        if !text.mentions(" skill") {
            return;
        }
        let announced = text.raw().split_once("m using the ").and_then(|(_, rest)| rest.split_once(' '));
        if let Some((name, _)) = announced.filter(|(_, rest)| rest.starts_with("skill")) {
            self.skill(name.trim_matches(['`', '*']), SkillSource::AnnounceText);
        }
    }

    fn skill(&mut self, name: &str, source: SkillSource) {
        let skill = Skill { skill: shorten(name), source };
        if self.skills.len() < MAX_LISTED && !self.skills.contains(&skill) {
            self.skills.push(skill);
        }
    }

    pub fn compaction(&mut self, place: &Place, trigger: Json<'_>, pre_tokens: Option<u64>) {
        self.compaction.count += 1;
        self.root_compacted |= place.agent == Agent::Root;
        if self.compaction.boundaries.len() < MAX_LISTED {
            let trigger = trigger.string().as_deref().map(shorten);
            self.compaction.boundaries.push(Boundary { line_index: place.line, trigger, pre_tokens });
        }
    }

    pub fn facts(&self, reading: &Reading, whole: bool) -> SessionFacts {
        let model = reading.model.clone().unwrap_or_default();
        let peak = |of_root: bool| {
            let lanes = reading.lanes.iter().filter(|(agent, _)| (**agent == Agent::Root) == of_root);
            lanes.map(|(_, lane)| lane.peak_tokens).max().unwrap_or(0)
        };
        // A peak past the usual window shows a larger one, whose size is not recorded.
        let window = listed(Some(&model))
            .map(|(_, window)| window)
            .filter(|window| (1..=*window).contains(&peak(true)));
        let dispatches = reading.spawns.len() as u64;
        SessionFacts {
            harness: reading.harness,
            session_id: reading.session_id.clone().unwrap_or_default(),
            observed_versions: reading.versions.clone(),
            counts: Counts {
                tokens: reading.tokens,
                price_table_version: PRICED_AS_OF.to_owned(),
                derive_version: "3".to_owned(),
                duration_ms: reading.span.map_or(0, |(start, end)| end.abs_diff(start)),
                turns: reading.turns,
                files_touched: self.files.len() as u64,
                model: model.clone(),
                ..self.counts.clone()
            },
            model,
            time_bounds: reading.span.map(|(start, end)| TimeBounds { start, end }),
            parse_health: ParseHealth {
                token_total_suspect: !whole,
                structured_event_count: reading.events,
                input_non_empty: true,
            },
            compaction: (self.compaction.count > 0).then(|| self.compaction.clone()),
            context: (peak(true) > 0 || peak(false) > 0 || self.root_compacted).then(|| ContextUse {
                root_peak_tokens: peak(true),
                subagent_peak_tokens: peak(false),
                root_flow_compacted: self.root_compacted,
                root_context_utilization: window
                    .map(|window| (peak(true) as f64 * 1e6 / window as f64).round() / 1e6),
                context_limits_version: window.map(|_| WINDOWS_AS_OF),
            }),
            git_ops: self.git,
            environment: (self.environment != Environment::default()).then(|| Environment {
                mcp_servers: Vec::from_iter(self.servers.clone()),
                ..self.environment.clone()
            }),
            flow: Some(Flow {
                parallelism: if dispatches > 0 { "subagents" } else { "none" },
                subagent_dispatch_volume: dispatches,
            }),
            scope_shape: ScopeShape { multi_file: self.files.len() > 1, ..self.shape },
        }
    }
}

/// A model's prices and window.
fn listed(model: Option<&str>) -> Option<([f64; 4], u64)> {
    let (_, prices, window) =
        MODELS.iter().find(|(models, ..)| model.is_some_and(|model| models.contains(&model)))?;
    Some((*prices, *window))
}

/// All tokens are priced at the first model, by its exact name.
pub(super) fn cost(model: Option<&str>, tokens: Tokens) -> Cost {
    let prices = listed(model);
    let counts = [tokens.input, tokens.output, tokens.cache_create, tokens.cache_read];
    let millionths = prices.map_or(0.0, |(prices, _)| {
        prices.iter().zip(counts).map(|(price, count)| price * count as f64).sum()
    });
    Cost { usd: millionths.round() / 1e6, priced: prices.is_some(), priced_as_of: PRICED_AS_OF.to_owned() }
}
