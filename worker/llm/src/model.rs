//! One run's use of one model: journal first, then budget, then the provider.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::{Mutex, Semaphore};
use tracegate_domain::{Cause, LightModel, ModelProfile, ModelSecrets, Preset, Prices, ToolMode, Usage};
use tracegate_net::Client;

use crate::budget::Meter;
use crate::journal::{Record, repeat_key, request_key};
use crate::observation::Observation;
use crate::part::fault_in;
use crate::provider::Provider;
use crate::wire::without_deployment;
use crate::{Journal, LlmError, Message, PaidReply, Part, Reply, Request, ToolSpec};

#[derive(Clone, Debug)]
pub struct ModelOptions {
    /// For the whole run, prompts and answers together.
    pub token_budget: Option<u64>,
    /// For one attempt. A call that uses it up is not repeated.
    pub timeout: Duration,
    /// Further attempts after a failure that may pass.
    pub retries: u32,
    /// Doubles with each retry, unless the provider says how long to wait.
    pub first_backoff: Duration,
    /// By default four, but one for Ollama: it answers one at a time, and waiting would use up the time-out.
    pub parallel_calls: Option<usize>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self {
            token_budget: None,
            timeout: Duration::from_secs(600),
            retries: 3,
            first_backoff: Duration::from_secs(1),
            parallel_calls: None,
        }
    }
}

/// Another model at the same endpoint.
pub fn sibling(profile: &ModelProfile, model: String, prices: Prices) -> ModelProfile {
    ModelProfile { base_url: without_deployment(profile), model, prices, light: None, ..profile.clone() }
}

/// Make one for each run. Its clones and its light model share budget, journal and the limit on parallel calls.
#[derive(Clone)]
pub struct Model {
    shared: Arc<Shared>,
    line: Arc<Line>,
    part: Option<Arc<Part>>,
}

struct Shared {
    light: Option<Arc<Line>>,
    journal: Option<Arc<dyn Journal>>,
    meter: Meter,
    parallel_calls: usize,
    slots: Semaphore,
    /// By request key.
    unusable_replies: Mutex<HashMap<String, u32>>,
}

/// The way to one model. A light one that fails does not stop the other.
struct Line {
    provider: Provider,
    /// The first error that made further calls pointless.
    ended: OnceLock<LlmError>,
}

impl Model {
    pub fn new(
        client: Client,
        profile: ModelProfile,
        secrets: ModelSecrets,
        journal: Option<Arc<dyn Journal>>,
        options: ModelOptions,
    ) -> Self {
        let usual = if profile.preset == Preset::Ollama { 1 } else { 4 };
        let parallel_calls = options.parallel_calls.unwrap_or(usual).clamp(1, Semaphore::MAX_PERMITS);
        let line = |profile| {
            let provider = Provider::new(client.clone(), profile, secrets.clone(), options.clone());
            Arc::new(Line { provider, ended: OnceLock::new() })
        };
        let light = profile.light.clone().map(|LightModel { model, context_window, prices }| {
            line(ModelProfile { context_window, ..sibling(&profile, model, prices) })
        });
        let shared = Shared {
            light,
            journal,
            meter: Meter::new(options.token_budget),
            parallel_calls,
            slots: Semaphore::new(parallel_calls),
            unusable_replies: Mutex::default(),
        };
        Self { shared: Arc::new(shared), line: line(profile), part: None }
    }

    /// For work that only outlines or sums up: the cheaper model if the profile names one, and else this one.
    pub fn light(&self) -> Self {
        Self { line: self.shared.light.as_ref().unwrap_or(&self.line).clone(), ..self.clone() }
    }

    /// For one of many pieces of work on one budget. No other part is given its replies, and its replays spend
    /// nothing of the budget.
    pub fn part(&self, name: impl ToString) -> (Self, Arc<Part>) {
        let part = Arc::new(Part::new(name.to_string()));
        (Self { part: Some(part.clone()), ..self.clone() }, part)
    }

    pub fn profile(&self) -> &ModelProfile {
        &self.line.provider.profile
    }

    /// The tokens that a request may hold: the window, less the answer's share.
    pub fn prompt_room(&self) -> usize {
        (self.profile().context_window - self.profile().max_output_tokens()) as usize
    }

    pub fn parallel_calls(&self) -> usize {
        self.shared.parallel_calls
    }

    /// All of this run on both models, replayed and unusable replies included.
    pub fn usage(&self) -> Usage {
        self.shared.meter.spent()
    }

    /// An unusable reply is an error.
    pub async fn chat(&self, request: &Request) -> Result<Reply, LlmError> {
        let Reply { turn, usage, replayed, duration } = self.call(request).await?;
        Ok(Reply { turn: turn?, usage, replayed, duration })
    }

    /// Sending a request again after an unusable reply asks the model again; a resumed run replays both.
    pub async fn call(&self, request: &Request) -> Result<PaidReply, LlmError> {
        let request = request.masked();
        let request_key = request_key(&self.line.provider.endpoint, self.profile(), &request);
        let request_key = self.part.as_ref().map(|part| part.key(&request_key)).unwrap_or(request_key);
        let mut repeats = self.shared.unusable_replies.lock().await.get(&request_key).copied().unwrap_or(0);
        let mut result = self.replay_or_call(&request, &repeat_key(&request_key, repeats)).await;
        // A part is run again to get past its faults, so those are not replayed.
        while self.part.is_some()
            && result.as_ref().is_ok_and(|reply| reply.replayed && fault_in(reply).is_some())
        {
            repeats += 1;
            result = self.replay_or_call(&request, &repeat_key(&request_key, repeats)).await;
        }
        match &result {
            Ok(Reply { turn: Err(_), .. }) => {
                self.shared.unusable_replies.lock().await.insert(request_key, repeats + 1);
            }
            Err(error) if error.ends_run() => {
                self.line.ended.get_or_init(|| error.clone());
            }
            _ => {}
        }
        self.part.iter().for_each(|part| part.note(&result));
        result
    }

    async fn replay_or_call(&self, request: &Request, key: &str) -> Result<PaidReply, LlmError> {
        let (Shared { journal, meter, slots, .. }, Line { provider, ended }) = (&*self.shared, &*self.line);
        if let Some(journal) = journal
            && let Some(record) = Record::recall(journal.as_ref(), key).await?
        {
            if self.part.is_none() {
                meter.spend(record.usage);
            }
            return Ok(record.into_reply(true));
        }

        let (tokens, window) = (request.estimated_tokens(), self.profile().context_window);
        if tokens > window as usize {
            return Err(LlmError::TooLong { tokens, window });
        }
        let _slot = slots.acquire().await;
        let reservation = meter.reserve(tokens as u64 + u64::from(self.profile().max_output_tokens())).await;
        if let Some(error) = ended.get() {
            return Err(error.clone());
        }
        let _reservation = reservation?;

        let (started, observation) = (Instant::now(), Observation::start(self.profile()));
        let completion = match observation.span.around(provider.complete(request)).await {
            Ok(completion) => completion,
            Err(error) => {
                observation.end(started.elapsed(), Some(&error));
                // Noted while the slot is held, so that the next call in line does not go out.
                if error.ends_run() {
                    ended.get_or_init(|| error.clone());
                }
                return Err(error);
            }
        };
        let (outcome, usage) = completion.judge(request, self.profile());
        let record = Record { outcome, usage, duration: started.elapsed() };
        observation.paid(usage);
        observation.end(record.duration, record.outcome.as_ref().err().cloned().map(LlmError::from).as_ref());
        meter.spend(usage);
        if let Some(journal) = journal {
            record.save(journal.as_ref(), key).await?;
        }
        Ok(record.into_reply(false))
    }

    /// Tests address, key, model and tool mode with one tiny call for each model, and says how it went.
    pub async fn probe(&self) -> Result<String, Cause> {
        let passed = self.probe_tools().await.map_err(|error| error.cause())?;
        let Some(LightModel { model: name, .. }) = &self.profile().light else { return Ok(passed) };
        let messages = vec![Message::User("Say OK.".to_owned())];
        match self.light().chat(&Request { messages, ..Request::default() }).await {
            Ok(_) => Ok(format!("{passed} The light model, {name}, answered too.")),
            Err(error) => Err(Cause::new(
                error.cause().kind,
                format!("{passed} The light model, {name}, failed. {error}"),
            )),
        }
    }

    async fn probe_tools(&self) -> Result<String, LlmError> {
        let tool = ToolSpec {
            name: "ping".to_owned(),
            description: "Confirms that tools work.".to_owned(),
            parameters: json!({"type": "object", "properties": {}}),
        };
        let messages = vec![Message::User("Call the tool `ping` now.".to_owned())];
        let reply = self.chat(&Request { messages, tools: vec![tool], answer_schema: None }).await?;
        let tools = match (reply.turn.tool_calls.is_empty(), self.profile().tool_mode) {
            (false, _) => " and called a tool.",
            (true, ToolMode::Native) => ", but did not call the tool that it was asked to. Try JSON mode.",
            (true, ToolMode::Json) => {
                ", but did not call the tool that it was asked to. It may review without exploring the code."
            }
        };
        Ok(format!("{} answered in {:.1} seconds{tools}", self.profile().model, reply.duration.as_secs_f64()))
    }
}
