//! The words that every other crate shares: ids, states and their transitions, findings, permissions.
//!
//! Invariants:
//! - No file, network, clock or random source is touched. Callers hand in times and bytes.
//! - Failed, partial, skipped and stale are values of their own, never an empty success.

#[macro_use]
mod keyword;

mod advisory;
mod agent_prompt;
mod agent_session;
mod attribution;
mod change;
mod diff;
mod discussion;
mod egress;
mod evaluation;
mod evaluation_row;
mod finding;
mod fix;
mod forge;
mod gate;
mod ids;
mod inert;
mod ledger;
mod listing;
mod model;
mod model_secrets;
mod patterns;
mod policy;
mod proof;
mod publishing;
mod pull;
mod report;
mod resolution;
mod role;
mod run;
pub mod sarif;
mod sign_on;
mod time;
mod tool;
mod trace;
mod tracking;
mod usage;
mod validation;
mod verdict;

pub use advisory::{
    Advice, Advisory, Bearing, Claim, EvidenceItem, EvidenceState, ModelPart, Reason, Site, SourceKind,
};
pub use agent_prompt::agent_prompt;
pub use agent_session::{
    CallOutcome, Citation, Citations, ClaimOutcome, ClaimStatus, ConductTally, EventAddress, PolicyUsed,
    SessionEffort, SessionEvent, SessionEventKind, SessionEvidence, SessionFile, SessionGap, SessionIndex,
    SessionLane, SessionStatus, SessionSummary, StoredEvent,
};
pub use attribution::{AttributedLines, Attribution, LinkBasis, LinkedSession, UnrecordedChange};
pub use change::{ChangeKind, Content, Edit, FileChange, FileMode, FileVersion};
pub use diff::{DiffRow, Hunk, hunks, with_lines_in_view};
pub use discussion::{
    Discussion, DiscussionGap, DiscussionPart, IssueState, LineComment, LinkedIssue, Post, PullCommit,
    PullReview, ReviewStance,
};
pub use egress::{EgressPolicy, Endpoint, EndpointError};
pub use evaluation::{
    BenchModule, ContextGroup, EvaluationProgress, EvaluationSetup, EvaluationStatus, Provenance, Replay,
    Suite, Tested,
};
pub use evaluation_row::{
    BugLines, EvaluationRow, LabelledPull, Measure, MinedChange, RowCase, RowDetail, RowResult, RowSection,
};
pub use finding::{
    Answer, CheckKind, CheckOutcome, DismissedFinding, EarlierFinding, Evidence, Fate, Finding, FindingCheck,
    FindingOrigin, FindingSource, Fold, RejectedFinding, Rejection, Severity,
};
pub use fix::{
    AUTOMATIC_ATTEMPTS, Attempt, Confirmation, FixAction, FixEvent, FixMode, FixNode, FixPlan, FixStatus,
    MAX_ATTEMPTS, MAX_PATCH_BYTES,
};
pub use forge::{
    AppSecrets, CreatedApp, DeviceCode, DevicePoll, ForgeComment, ForgeKind, ForgeUser, UserGrant,
};
pub use gate::{
    Gate, GateClaim, GateEffect, GateFacts, GateFinding, GateOverride, GateReason, GateRecord, GateReview,
    GateRules, GateSession, GateStatus,
};
pub use ids::{
    AgentSessionId, BlobId, CommitSha, EvaluationId, FindingId, FixId, InvalidObjectId, JobId, MemoryId,
    PullId, QuestionId, RepoId, RunId, UserId,
};
pub use inert::{inert, inert_json};
pub use ledger::{Coverage, CoverageCounts, CoverageReason, LedgerEntry};
pub use listing::{BINARY_PROBE_BYTES, IndexProgress, ListedFile, NoText, is_binary};
pub use model::{Budget, LightModel, ModelProfile, Preset, ToolMode};
pub use model_secrets::{CustomHeaders, HeaderError, ModelSecrets};
pub use patterns::path_patterns;
pub use policy::{PolicyError, ReviewPolicy, SkipCause};
pub use proof::{
    Inspection, PatchedFile, Proof, ProofKind, SetupReport, Stage, StageRun, TestCounts, TestRole, TestRow,
};
pub use publishing::{
    Anchor, CHECK_PREFIX, COMMENT_MARKER, CheckResult, GateCheck, PublishFacts, PublishMode,
    PublishedFinding, PublishedReview, Publishing, Suggestion,
};
pub use pull::{Check, CheckState, PullRequest, PullState};
pub use report::{ChangedSymbol, Memo, Report, SymbolChange};
pub use resolution::{Opinion, ReReview, Resolution};
pub use role::Role;
pub use run::{Cause, CauseKind, RunStatus};
pub use sign_on::{Challenge, EVERYONE, Identity, SignOnRules, TokenScope, share_a_group};
pub use time::Timestamp;
pub use tool::{ToolInfo, ToolLimits, ToolPermission};
pub use trace::{Node, StepOutcome, TraceEvent};
pub use tracking::{
    Actor, Decision, DecisionKind, FindingState, MAX_QUESTION_CHARACTERS, MAX_REASON_CHARACTERS,
};
pub use usage::{Prices, Usage, grouped};
pub use validation::{
    CommandKind, CommandResult, Ending, Isolation, TestOutcome, TestResult, ValidationCommand, ValidationPlan,
};
pub use verdict::{Tally, Tone, Verdict, counted};
