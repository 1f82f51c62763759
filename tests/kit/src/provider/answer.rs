use std::sync::Mutex;
use std::time::Duration;

use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::anthropic::{self, Cache};
use super::request::{ProviderRequest, count_tokens};

#[derive(Clone, Debug)]
pub struct Answer {
    body: Body,
    headers: Vec<(String, String)>,
    usage: Option<Value>,
    delay: Duration,
    hold: Option<Hold>,
}

#[derive(Clone, Debug)]
enum Body {
    Completion { message: Value, finish_reason: String },
    Error { status: u16, message: String },
    Raw { status: u16, text: String },
}

/// Keeps answers back until the test releases it. After that it holds none.
#[derive(Clone, Debug, Default)]
pub struct Hold(watch::Sender<bool>);

impl Hold {
    pub fn release(&self) {
        self.0.send_replace(true);
    }
}

impl Answer {
    pub fn text(text: impl Into<String>) -> Self {
        Self::message(json!({"role": "assistant", "content": text.into()}), "stop")
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    pub fn empty() -> Self {
        Self::text("")
    }

    /// Ends at the length limit.
    pub fn cut_off(text: &str) -> Self {
        Self::message(json!({"role": "assistant", "content": text}), "length")
    }

    pub fn tool_call(name: &str, arguments: Value) -> Self {
        Self::tool_calls([(name, arguments)])
    }

    pub fn tool_calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let calls = calls.into_iter().enumerate().map(|(position, (name, arguments))| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"id": format!("call_{position}"), "type": "function", "function": function})
        });
        let calls: Value = calls.collect();
        Self::message(json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
    }

    /// A completion with exactly this message.
    pub fn message(message: Value, finish_reason: &str) -> Self {
        Self::new(Body::Completion { message, finish_reason: finish_reason.to_owned() })
    }

    /// An error in the form of the API that was called.
    pub fn error(status: u16, message: &str) -> Self {
        Self::new(Body::Error { status, message: message.to_owned() })
    }

    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::new(Body::Raw { status, text: body.to_string() })
    }

    /// Status 200 with exactly this body.
    pub fn raw(body: impl ToString) -> Self {
        Self::status(200, body)
    }

    fn new(body: Body) -> Self {
        Self { body, headers: Vec::new(), usage: None, delay: Duration::ZERO, hold: None }
    }

    pub fn after_thinking(mut self, thought: &str) -> Self {
        if let Body::Completion { message, .. } = &mut self.body {
            message["reasoning_content"] = thought.into();
        }
        self
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// In place of a realistic count. A prompt count far below the real one reads as a prompt that was cut.
    pub fn with_usage(self, prompt_tokens: u64, completion_tokens: u64) -> Self {
        self.with_raw_usage(usage(prompt_tokens, completion_tokens))
    }

    pub fn with_raw_usage(self, usage: Value) -> Self {
        Self { usage: Some(usage), ..self }
    }

    pub fn delayed(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn held(self, hold: &Hold) -> Self {
        Self { hold: Some(hold.clone()), ..self }
    }

    pub(super) async fn respond(self, request: &ProviderRequest, cache: &Mutex<Cache>) -> Response {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        if let Some(Hold(released)) = &self.hold {
            released.subscribe().wait_for(|released| *released).await.expect("the sender is held here");
        }
        let (status, text) = match self.body {
            Body::Raw { status, text } => (status, text),
            Body::Error { status, message } if request.is_for_anthropic() => {
                (status, anthropic::error(status, &message).to_string())
            }
            Body::Error { status, message } => {
                let error = json!({"message": message, "type": "api_error", "param": null, "code": null});
                (status, json!({"error": error}).to_string())
            }
            Body::Completion { message, finish_reason } if request.is_for_anthropic() => {
                let mut cache = cache.lock().expect("no holder panicked");
                (
                    200,
                    anthropic::message(&request.body, &message, &finish_reason, self.usage, &mut cache)
                        .to_string(),
                )
            }
            Body::Completion { message, finish_reason } => {
                let counted = || usage(request.prompt_tokens(), count_tokens(&message.to_string()));
                let completion = json!({
                    "id": "chatcmpl-scripted",
                    "object": "chat.completion",
                    "model": request.body["model"],
                    "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
                    "usage": self.usage.unwrap_or_else(counted),
                });
                (200, completion.to_string())
            }
        };
        let mut response = Response::builder().status(status).header("content-type", "application/json");
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(text.into()).expect("a valid status and valid headers")
    }
}

fn usage(prompt: u64, completion: u64) -> Value {
    json!({"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion})
}
