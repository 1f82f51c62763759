use std::collections::BTreeMap;

use git2::{AutotagOption, FetchOptions, Oid, Reference};
use tracegate_domain::CommitSha;

use crate::remote::Advertisement;
use crate::{GitError, Remote, Repository};

impl Repository {
    /// Makes the mirror's `refs` equal the remote's, under the same names.
    ///
    /// Each is a full name, which the remote must have, or a glob with one `*`, which is also pruned.
    pub fn fetch(&self, remote: &Remote, refs: &[String]) -> Result<(), GitError> {
        self.fetch_refs(remote, refs.to_vec(), false).map(drop)
    }

    /// Also fetches the remote's default branch, and returns its commit, if the remote names one.
    pub fn fetch_with_default(
        &self,
        remote: &Remote,
        refs: &[String],
    ) -> Result<Option<CommitSha>, GitError> {
        self.fetch_refs(remote, refs.to_vec(), true)?.map(|name| self.resolve(&name)).transpose()
    }

    /// Returns the full name of the remote's default branch.
    fn fetch_refs(
        &self,
        remote: &Remote,
        mut refs: Vec<String>,
        with_default: bool,
    ) -> Result<Option<String>, GitError> {
        let mirror = self.as_mirror().ok_or_else(|| GitError::MirrorUnwritable {
            path: self.location().into(),
            source: std::io::Error::other("it is not a mirror"),
        })?;
        let is_valid =
            |name: &str| name.starts_with("refs/") && Reference::is_valid_name(&name.replacen('*', "x", 1));
        if let Some(invalid) = refs.iter().find(|name| name.contains('\0') || !is_valid(name)) {
            return Err(GitError::InvalidRef(invalid.clone()));
        }
        // Handles from before a rebuild would keep its discarded packs in use.
        self.idle().clear();
        let (_lock, handle) = mirror.lock()?;
        mirror.merge_small_packs(&handle)?;

        let advertised = remote.connect(Some(&handle), |connection, advertised| {
            refs.extend(advertised.head.clone().filter(|name| with_default && !is_selected(&refs, name)));
            if let Some(missing) =
                refs.iter().find(|name| !name.contains('*') && !advertised.refs.contains_key(*name))
            {
                return Err(GitError::MissingRef(missing.clone()));
            }
            if advertised.refs.keys().any(|name| is_selected(&refs, name)) {
                let specs: Vec<_> = refs.iter().map(|name| format!("+{name}:{name}")).collect();
                let mut options = FetchOptions::new();
                options.download_tags(AutotagOption::None);
                connection.download(&specs, Some(&mut options)).map_err(GitError::Fetch)?;
            }
            Ok(advertised)
        })?;
        update_refs(&handle, &refs, &advertised).map_err(GitError::Fetch)?;
        Ok(advertised.head)
    }
}

pub(crate) fn is_selected(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((prefix, suffix)) => name.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix)),
        None => pattern == name,
    })
}

fn update_refs(
    handle: &git2::Repository,
    patterns: &[String],
    advertised: &Advertisement,
) -> Result<(), git2::Error> {
    let selected = advertised.refs.iter().filter(|(name, _)| is_selected(patterns, name));
    let mut outdated: BTreeMap<&str, Oid> = selected.map(|(name, id)| (name.as_str(), *id)).collect();
    // Deleting comes first: a branch `fix` cannot exist beside a branch `fix/typo`.
    let is_below =
        |name: &str, folder: &str| name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
    for mut reference in handle.references()?.collect::<Result<Vec<_>, _>>()? {
        let name = reference.name()?;
        if let Some(&id) = advertised.refs.get(name) {
            if reference.target() == Some(id) {
                outdated.remove(name);
            }
        } else if is_selected(patterns, name)
            || outdated.keys().any(|wanted| is_below(wanted, name) || is_below(name, wanted))
        {
            reference.delete()?;
        }
    }
    for (name, id) in outdated {
        handle.reference(name, id, true, "fetch")?;
    }
    if let Some(default) = &advertised.head {
        handle.reference_symbolic("HEAD", default, true, "fetch")?;
    }
    Ok(())
}
