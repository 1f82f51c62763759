//! Counts what a run has spent, and holds back the most that each call in flight may add.

use tokio::sync::watch;
use tracegate_domain::Usage;

use crate::LlmError;

pub(crate) struct Meter {
    budget: Option<u64>,
    account: watch::Sender<Account>,
}

#[derive(Default)]
struct Account {
    spent: Usage,
    reserved: u64,
}

/// Given back when dropped, so also when its call is cancelled.
pub(crate) struct Reservation<'a> {
    meter: &'a Meter,
    tokens: u64,
}

impl Meter {
    pub fn new(budget: Option<u64>) -> Self {
        Self { budget, account: watch::Sender::default() }
    }

    pub fn spent(&self) -> Usage {
        self.account.borrow().spent
    }

    pub fn spend(&self, usage: Usage) {
        self.account.send_modify(|account| account.spent += usage);
    }

    /// Waits while only other reservations stand in the way, since calls mostly take less than they reserve.
    pub async fn reserve(&self, needed: u64) -> Result<Reservation<'_>, LlmError> {
        let budget = self.budget.unwrap_or(u64::MAX);
        let mut changes = self.account.subscribe();
        loop {
            let mut spent = 0;
            let granted = self.account.send_if_modified(|account| {
                spent = account.spent.tokens();
                let fits = spent + account.reserved + needed <= budget;
                account.reserved += if fits { needed } else { 0 };
                fits
            });
            if granted {
                return Ok(Reservation { meter: self, tokens: needed });
            }
            if spent + needed > budget || changes.changed().await.is_err() {
                return Err(LlmError::Budget { budget, spent, needed });
            }
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.meter.account.send_modify(|account| account.reserved -= self.tokens);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_call_waits_for_reservations_and_is_refused_only_for_what_is_spent() {
        let meter = Meter::new(Some(100));
        let first = meter.reserve(60).await.unwrap();
        let mut second = Box::pin(meter.reserve(60));
        assert!((&mut second).now_or_never().is_none());

        meter.spend(Usage { input_tokens: 40, ..Usage::default() });
        drop(first);
        drop(second.await.unwrap());
        assert_eq!(
            meter.reserve(61).await.err(),
            Some(LlmError::Budget { budget: 100, spent: 40, needed: 61 })
        );
    }
}
