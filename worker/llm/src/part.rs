//! What one piece of work took of a model that many share.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tracegate_domain::Usage;

use crate::{LlmError, PaidReply, Unusable};

pub struct Part {
    name: String,
    account: Mutex<Account>,
}

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub usage: Usage,
    /// What its replayed calls took when they were made.
    pub replayed: Duration,
    /// The calls that failed through no choice of the model's. An empty answer or a refusal is its own.
    pub faults: Vec<LlmError>,
}

impl Part {
    pub(crate) fn new(name: String) -> Self {
        Self { name, account: Mutex::default() }
    }

    pub fn account(&self) -> Account {
        self.account.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn key(&self, request_key: &str) -> String {
        format!("{}-{request_key}", self.name)
    }

    pub(crate) fn note(&self, result: &Result<PaidReply, LlmError>) {
        let mut account = self.account.lock().unwrap_or_else(PoisonError::into_inner);
        let reply = match result {
            Ok(reply) => reply,
            Err(error) => return account.faults.push(error.clone()),
        };
        account.usage += reply.usage;
        account.replayed += if reply.replayed { reply.duration } else { Duration::ZERO };
        account.faults.extend(fault_in(reply));
    }
}

pub(crate) fn fault_in(reply: &PaidReply) -> Option<LlmError> {
    match &reply.turn {
        Ok(_) | Err(Unusable::Empty | Unusable::CutOff { .. } | Unusable::Refused { .. }) => None,
        Err(unusable) => Some(unusable.clone().into()),
    }
}
