//! Holds attested verdicts against the files that they are said to follow from.

use std::collections::BTreeSet;

use serde::Serialize;
use strum::Display;
use tracegate_conduct::policy::Policy;
use tracegate_conduct::{Error, Folder, Session};

use crate::{Conduct, FileDigest, Hashing, Rules};

/// The files that the person who checks has.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    /// A folder, and the transcript's name in it.
    pub transcript: Option<(&'a dyn Folder, &'a str)>,
    pub rules: Option<(&'a Policy, &'a Rules)>,
    pub lineage_hooks: Option<&'a [u8]>,
    pub capture_manifest: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Part {
    Transcript,
    Policy,
    Mandate,
    LineageHooks,
    CaptureManifest,
    Verdicts,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "status", content = "differences")]
pub enum Finding {
    Same,
    /// How, in sentences.
    Differs(Vec<String>),
    NotChecked,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub part: Part,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Finding {
    pub(crate) fn of(differences: impl IntoIterator<Item = String>) -> Self {
        let differences = Vec::from_iter(differences);
        if differences.is_empty() { Self::Same } else { Self::Differs(differences) }
    }
}

impl Conduct {
    /// Each input that was attested or is given, and last the verdicts. Those are recomputed only if every input
    /// is the same. Files are known by their content, so a copy may have another name.
    pub fn compare(&self, given: &Given<'_>) -> Result<Vec<Comparison>, Error> {
        let mut parts = vec![self.compare_rules(given.rules.map(|(_, rules)| rules))];
        parts.extend(optional(Part::LineageHooks, self.lineage_hooks.as_ref(), given.lineage_hooks));
        parts.extend(optional(Part::CaptureManifest, self.capture_manifest.as_ref(), given.capture_manifest));
        let usable = given.rules.filter(|_| parts.iter().all(|part| part.finding == Finding::Same));

        let (transcript, verdicts) = match given.transcript {
            None => (Finding::NotChecked, Finding::NotChecked),
            Some((folder, transcript)) => {
                let (lineage_hooks, capture_manifest) = (given.lineage_hooks, given.capture_manifest);
                let role = self.role.as_deref();
                self.compare_session(
                    &Session { folder, transcript, role, lineage_hooks, capture_manifest },
                    usable,
                )?
            }
        };
        parts.insert(0, Comparison { part: Part::Transcript, finding: transcript });
        parts.push(Comparison { part: Part::Verdicts, finding: verdicts });
        Ok(parts)
    }

    fn compare_rules(&self, given: Option<&Rules>) -> Comparison {
        let part = if matches!(self.rules, Rules::Policy(_)) { Part::Policy } else { Part::Mandate };
        let finding = match (&self.rules, given) {
            (_, None) => Finding::NotChecked,
            (Rules::Policy(attested), Some(Rules::Policy(found))) => Finding::of(change(attested, found)),
            (Rules::Mandate(attested), Some(Rules::Mandate(found))) => Finding::of(changes(attested, found)),
            _ => Finding::of([format!("The attested rules are a {part}.")]),
        };
        Comparison { part, finding }
    }

    /// What is found of the transcript, and of the verdicts.
    fn compare_session(
        &self,
        session: &Session<'_>,
        rules: Option<(&Policy, &Rules)>,
    ) -> Result<(Finding, Finding), Error> {
        let folder = Hashing::new(session.folder);
        let root = folder.digest(session.transcript).map_err(Error::Unreadable)?;
        // Another file need not be a transcript at all, so it is not read as one.
        if let Some(change) = change(&self.transcript, &root) {
            return Ok((Finding::of([change]), Finding::NotChecked));
        }
        let Some((policy, rules)) = rules else {
            let reading = tracegate_conduct::read(&folder, session.transcript, &mut |_| {})?;
            let (root, delegates) = folder.session(&reading.files).map_err(Error::Unreadable)?;
            return Ok((self.compare_files(&root, &delegates), Finding::NotChecked));
        };
        let (_, found) = Self::judge(session, policy, rules)?;
        Ok(match self.compare_files(&found.transcript, &found.delegates) {
            Finding::Same => (Finding::Same, self.compare_verdicts(&found)),
            differs => (differs, Finding::NotChecked),
        })
    }

    fn compare_files(&self, root: &FileDigest, delegates: &[FileDigest]) -> Finding {
        Finding::of(change(&self.transcript, root).into_iter().chain(changes(&self.delegates, delegates)))
    }

    fn compare_verdicts(&self, found: &Self) -> Finding {
        let pairs = self.verdicts.iter().zip(&found.verdicts).filter(|(attested, found)| attested != found);
        let claims = pairs.map(|(attested, found)| {
            let id = &attested.claim_id;
            if attested.status == found.status {
                format!("The reason or the evidence for {id} differs.")
            } else {
                format!("{id} is attested as {}, but is {}.", attested.status, found.status)
            }
        });
        let others = [
            (self.verdicts.len() != found.verdicts.len()).then(|| {
                format!("{} claims are attested, of {}.", self.verdicts.len(), found.verdicts.len())
            }),
            (self.outcome != found.outcome)
                .then(|| format!("The outcome is attested as {}, but is {}.", self.outcome, found.outcome)),
            (self.statements != found.statements)
                .then(|| "What the agent said of its work is judged otherwise.".to_owned()),
        ];
        Finding::of(claims.chain(others.into_iter().flatten()))
    }
}

fn optional(part: Part, attested: Option<&FileDigest>, given: Option<&[u8]>) -> Option<Comparison> {
    let finding = match (attested, given) {
        (None, None) => return None,
        (Some(_), None) => Finding::NotChecked,
        (None, Some(_)) => Finding::of(["The verdicts were made without such a file.".to_owned()]),
        (Some(attested), Some(bytes)) => {
            Finding::of(change(attested, &FileDigest::of(&attested.name, bytes)))
        }
    };
    Some(Comparison { part, finding })
}

fn change(attested: &FileDigest, found: &FileDigest) -> Option<String> {
    let (name, size) = (&found.name, attested.bytes);
    (attested.sha256 != found.sha256).then(|| match found.bytes {
        same if same == size => format!("{name} has the attested size, but other content."),
        other => format!("{name} has {other} bytes, and the attested file had {size}."),
    })
}

pub(crate) fn changes(attested: &[FileDigest], found: &[FileDigest]) -> Vec<String> {
    fn only_in<'a>(files: &'a [FileDigest], others: &[FileDigest]) -> BTreeSet<&'a str> {
        let hashes: BTreeSet<_> = others.iter().map(|file| &file.sha256).collect();
        files.iter().filter(|file| !hashes.contains(&file.sha256)).map(|file| file.name.as_str()).collect()
    }
    let (lost, new) = (only_in(attested, found), only_in(found, attested));
    let describe = |name: &&str| match (lost.contains(name), new.contains(name)) {
        (true, true) => format!("{name} has other content."),
        (true, false) => format!("{name} is missing."),
        _ => format!("{name} is not attested."),
    };
    lost.union(&new).map(describe).collect()
}
