//! Every query, the vault, the job queue and the event log, on SQLite, PostgreSQL and MySQL.
//!
//! Invariants:
//! - No other crate speaks SQL, and each query is written once for all three databases.
//! - What must be atomic is a method of [`Tx`], so it joins the caller's transaction.
//! - Rows are locked in one order: repository, team, user, pull request, run or question, fix, agent session, tool, job; several of a kind, by id.
//! - No secret is stored in the clear: it is sealed, or only its hash is kept.

#[macro_use]
mod sql;

mod admission;
mod agent_sessions;
mod api_tokens;
mod attempts;
mod audit;
mod backup;
mod blobs;
mod collect;
mod commands;
mod confirmations;
mod connect;
mod credentials;
mod deletion;
mod deliveries;
mod device_flows;
mod directory;
mod error;
mod evaluation_rows;
mod evaluations;
mod events;
mod fairness;
mod findings;
mod fixes;
mod forge_accounts;
mod gate_state;
mod gates;
mod github_apps;
mod idempotency;
mod identities;
mod inbox;
mod index_requests;
mod job;
mod journal;
mod layouts;
mod links;
mod listings;
mod local_reviews;
mod marks;
mod master_keys;
mod members;
mod memories;
mod migrate;
mod notice_hooks;
mod notices;
mod outcomes;
mod pages;
mod payer;
mod publications;
mod publish_facts;
mod pulls;
mod questions;
mod queue;
mod reported_checks;
mod reports;
mod repositories;
mod retention;
mod revival;
mod rotation;
mod runs;
mod schema;
mod sealed_texts;
mod sessions;
mod settings;
mod setup_checks;
mod signal;
mod snapshots;
mod spending;
mod spending_ahead;
mod sweep;
mod teams;
mod throttle;
mod token;
mod tools;
mod trigrams;
mod users;
mod vault;
mod workers;

use std::time::{SystemTime, UNIX_EPOCH};

use tracegate_domain::Timestamp;

pub use admission::{Admission, Sighting};
pub use agent_sessions::{AgentSession, SessionSettings, SessionUpload, VerifiedText};
pub use api_tokens::{ApiToken, NewApiToken};
pub use attempts::StoredPatch;
pub use audit::{AuditArea, AuditEntry, AuditFilter, By, Deed};
pub use backup::{Backup, BackupSummary, starts_as_backup};
pub use blobs::{BlobInfo, PackedText, facts_key, format_of};
pub use collect::{Collection, SNAPSHOT_LIFETIME};
pub use commands::{CommandOutcome, StoredCommand};
pub use confirmations::{ConfirmationError, ConfirmationOffer};
pub use connect::{Database, Store};
pub use credentials::{Credential, Slot};
pub use deliveries::{Delivery, DeliveryState, Hook, NewDelivery, Receipt};
pub use device_flows::DeviceFlow;
pub use directory::RepositoryName;
pub use error::{Error, Refusal, Result};
pub use evaluations::{Evaluation, EvaluationKey, EvaluationPlan, NewEvaluation};
pub use events::{Event, current_attempt};
pub use fairness::{Claimant, Concurrency, ProviderLimits};
pub use findings::{FindingEvent, HistoryEntry, TrackedFinding, dismissals};
pub use fixes::{Fix, FixLogEntry, NewFix};
pub use forge_accounts::ForgeAccount;
pub use gate_state::{Audience, GateState};
pub use gates::{GateRulesVersion, Linking};
pub use github_apps::{AppInstallation, GitHubApp, Installed};
pub use idempotency::KnownRequest;
pub use identities::KnownIdentity;
pub use inbox::{InboxFilter, InboxRow, ReviewFilter};
pub use index_requests::{IndexRequest, IndexState};
pub use job::{Job, Lane};
pub use journal::ReplyOwner;
pub use layouts::{Layout, Position, Positions};
pub use links::{Grants, Invitation, Link};
pub use marks::{Topic, Watch};
pub use master_keys::{MasterKey, MasterKeys};
pub use members::Member;
pub use memories::{MAX_ACCEPTED_MEMORIES, Memory, MemoryState};
pub use notice_hooks::NoticeHook;
pub use notices::{Notice, NoticeKind};
pub use outcomes::Outcomes;
pub use pages::Linked;
pub use payer::{Funding, Payer, Purse};
pub use publications::{Approval, Posted, PostedComment, Publication};
pub use pulls::Pull;
pub use questions::{Question, QuestionStatus};
pub use queue::{Claim, JobRow, JobState, Lease};
pub use reported_checks::ReportedCheck;
pub use repositories::{Hosted, NewRepository, Origin, PollCursor, Refs, Repository};
pub use retention::Retention;
pub use rotation::{KeyOffer, Resealing};
pub use runs::{Run, RunModel, RunRequest};
pub use sealed_texts::{TextId, TextReader, TextWriter};
pub use sessions::StoredSession;
pub use settings::Settings;
pub use setup_checks::SetupCheck;
pub use signal::{Signal, Subscription};
pub use snapshots::{IndexedCommit, OpenSnapshot, StoredSnapshot};
pub use spending::{Spender, Spending};
pub use spending_ahead::USUAL_PERIOD_DAYS;
pub use sql::{Db, Tx};
pub use teams::{Team, TeamMember, TeamRole};
pub use throttle::{WINDOW as PASSWORD_WINDOW, address_group};
pub use token::{digest, random_token};
pub use tools::ToolState;
pub use users::User;
pub use vault::Vault;
pub use workers::{LaneLoad, WORKER_HEARTBEAT, WorkerRow};

pub fn now() -> Timestamp {
    Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
