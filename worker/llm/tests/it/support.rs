use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tokio::sync::Mutex;
use tracegate_domain::{ModelProfile, ModelSecrets, Preset, Usage};
use tracegate_llm::{Journal, JournalError, Message, Model, ModelOptions, Request, ToolSpec};
use tracegate_net::{Client, Network};
use tracegate_testkit::provider::{Answer, ScriptedProvider};

/// A provider, and the settings from which to make models for it.
pub struct Setup {
    pub provider: ScriptedProvider,
    pub profile: ModelProfile,
    pub options: ModelOptions,
    pub key: Option<String>,
    /// One a line.
    pub headers: &'static str,
    pub journal: Arc<MemoryJournal>,
}

impl Setup {
    /// The answers come in turn, and the last one for ever.
    pub async fn answering<const N: usize>(answers: [Answer; N]) -> Self {
        let mut turns = 0..;
        let provider =
            ScriptedProvider::start(move |_| answers[turns.next().unwrap_or(N).min(N - 1)].clone()).await;
        Self {
            profile: ModelProfile::new(Preset::Custom, provider.base_url(), "small".to_owned()),
            options: ModelOptions { first_backoff: Duration::from_millis(1), ..ModelOptions::default() },
            key: None,
            headers: "",
            journal: Arc::default(),
            provider,
        }
    }

    pub fn of(mut self, preset: Preset) -> Self {
        self.profile = ModelProfile::new(preset, self.provider.origin(), self.profile.model);
        self
    }

    pub fn model(&self) -> Model {
        self.model_through(network().unrestricted().expect("a client"))
    }

    pub fn model_through(&self, client: Client) -> Model {
        let headers = self.headers.parse().expect("valid headers");
        let secrets = ModelSecrets { key: self.key.clone().map(Into::into), headers };
        Model::new(client, self.profile.clone(), secrets, Some(self.journal.clone()), self.options.clone())
    }

    pub fn request_count(&self) -> usize {
        self.provider.requests().len()
    }

    pub fn last_body(&self) -> serde_json::Value {
        self.provider.requests().pop().expect("a request").body
    }
}

pub fn network() -> &'static Network {
    static NETWORK: std::sync::LazyLock<Network> =
        std::sync::LazyLock::new(|| Network::new(None).expect("a network"));
    &NETWORK
}

#[derive(Default)]
pub struct MemoryJournal {
    pub replies: Mutex<BTreeMap<String, Vec<u8>>>,
    pub is_full: bool,
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn recall(&self, key: &str) -> Result<Option<Vec<u8>>, JournalError> {
        Ok(self.replies.lock().await.get(key).cloned())
    }

    async fn save(&self, key: &str, reply: &[u8], _: Usage) -> Result<(), JournalError> {
        if self.is_full {
            return Err(JournalError("the disk is full.".to_owned()));
        }
        self.replies.lock().await.insert(key.to_owned(), reply.to_vec());
        Ok(())
    }
}

pub fn ask(text: &str) -> Request {
    Request { messages: vec![Message::User(text.to_owned())], ..Request::default() }
}

pub fn ask_for_json() -> Request {
    let schema = json!({"type": "object", "properties": {"level": {"$ref": "#/$defs/Level"}}, "$defs": {"Level": {"enum": ["low"]}}});
    Request { answer_schema: Some(schema), ..ask("Answer in JSON.") }
}

pub fn ask_with_tools() -> Request {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    let tool = ToolSpec { name: "read_file".to_owned(), description: "Reads a file.".to_owned(), parameters };
    Request { tools: vec![tool], ..ask_for_json() }
}

/// Key-shaped text is put together at run time, so that no scanner finds it in the repository.
pub fn random(length: usize) -> String {
    "q7Zk2XvB9mTf4LwR8cJd5NhY3sGp6".chars().cycle().take(length).collect()
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
