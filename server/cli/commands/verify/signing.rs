//! Writes the attestation that --attest asks for.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tracegate_attest::{Conduct, PrivateKey, Statement};
use tracegate_conduct::policy::POLICY_FILE;
use tracegate_domain::CommitSha;
use tracegate_git::Repository;

use super::Arguments;
use super::inputs::{self, Transcript};
use crate::commands::attest::public_path;

pub struct Signer<'a> {
    arguments: &'a Arguments,
    file: &'a Path,
    key: PrivateKey,
    commit: Option<CommitSha>,
}

impl<'a> Signer<'a> {
    pub fn of(arguments: &'a Arguments) -> Result<Option<Self>> {
        let (Some(file), Some(path)) = (&arguments.attest, &arguments.key) else { return Ok(None) };
        let key = PrivateKey::from_pem(&inputs::read(path, "key")?)
            .with_context(|| format!("The key {} cannot be used", path.display()))?;
        Ok(Some(Self { arguments, file, key, commit: commit(arguments.commit.as_deref())? }))
    }

    pub fn write(&self, conduct: Conduct, transcript: &Transcript) -> Result<()> {
        let Arguments { key, policy, lineage_hooks, capture_manifest, .. } = self.arguments;
        let named = [key, policy, lineage_hooks, capture_manifest].into_iter().flatten().cloned();
        let implied = [transcript.path.clone(), POLICY_FILE.into()];
        let mut inputs = named.chain(implied).chain(key.as_deref().map(public_path));
        let (target, shown) = (self.file.canonicalize().ok(), self.file.display());
        ensure!(
            target.is_none() || inputs.all(|input| input.canonicalize().ok() != target),
            "The attestation would overwrite {shown}, which checking it needs. Give --attest another file."
        );
        let statement = Statement::new(self.commit, conduct, tracegate_store::now());
        fs::write(self.file, statement.sign(&self.key))
            .with_context(|| format!("The attestation {shown} cannot be written"))
    }
}

/// Outside a repository, and before its first commit, there is none unless one is asked for.
fn commit(revision: Option<&str>) -> Result<Option<CommitSha>> {
    match Repository::open(Path::new(".")).and_then(|here| here.resolve(revision.unwrap_or("HEAD"))) {
        Err(error) if revision.is_none() && error.names_nothing() => Ok(None),
        found => Ok(Some(found.context("The commit to attest cannot be found")?)),
    }
}
