//! What deleting a user or a repository takes with it, beyond the rows that foreign keys take.

use tracegate_domain::{RepoId, UserId};

use crate::sql::{Hold, is};
use crate::{By, Deed, Grants, Refusal, Result, Tx, User, digest, now};

/// No login has a space.
const DELETED_UPLOADER: &str = "a deleted user";

impl Tx {
    /// What they decided stays under their login, since a gate holds only while it knows who cleared it.
    pub async fn delete_user(&mut self, by: &By, user: &User) -> Result<()> {
        let id = user.id;
        if !self.set_standing(id, false, true).await? {
            return Refusal::Conflict
                .because("That would leave no administrator. Make someone else one first.");
        }
        self.sync_repositories_of(id).await?;
        let lent = is("token_owner_id", &id);
        self.hold("repositories", lent.clone(), Hold::Exclusive).await?;
        self.update("repositories", lent, values!["token_owner_id" => None::<UserId>]).await?;

        // The verdicts stay, or deleting a user would clear a gate.
        for session in self.column("agent_sessions", "id", is("uploader_id", &id)).await? {
            self.delete_transcript(session, now()).await?;
            self.update(
                "agent_sessions",
                is("id", &session),
                values!["uploader" => DELETED_UPLOADER.to_owned()],
            )
            .await?;
        }
        self.void_links(&Grants::Reset { user: id }).await?;
        self.delete("password_attempts", is("login_hash", &digest(&user.login))).await?;
        for table in ["notice_readers", "fix_requests"] {
            self.delete(table, is("user_id", &id)).await?;
        }
        self.audit(by, Deed::UserDeleted, None, &user.login).await?;
        self.delete("users", is("id", &id)).await?;
        self.wake_waiting_runs().await?;
        self.cancel_orphaned_jobs().await
    }

    pub(crate) async fn revoke_invitations_to(&mut self, repo: RepoId) -> Result<()> {
        for link in self.open_invitations().await? {
            if matches!(&link.grants, Grants::Invitation(invitation) if invitation.repository == Some(repo)) {
                self.revoke_link(link.id).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::migrate::tables;

    fn goes_with(table: &str, root: &str) -> bool {
        let mut parents =
            tables().filter(|it| it.name == table).flat_map(|it| &it.columns).filter_map(|it| it.parent);
        table == root || parents.any(|parent| parent != table && goes_with(parent, root))
    }

    /// The tables that name a row of `root` in one of these columns, and that no foreign key deletes with it.
    fn left_behind(root: &str, endings: &[&str]) -> Vec<&'static str> {
        let names_it = |column: &str| endings.iter().any(|ending| column.ends_with(ending));
        let mut left: Vec<_> = tables()
            .filter(|table| {
                table.columns.iter().any(|column| names_it(column.name)) && !goes_with(table.name, root)
            })
            .map(|table| table.name)
            .collect();
        left.sort_unstable();
        left
    }

    /// A new table in these lists needs a line in the deletion, or one in `docs/data.md` that says why it stays.
    #[test]
    fn every_table_that_names_a_repository_or_a_user_is_accounted_for() {
        assert_eq!(left_behind("repositories", &["repo_id"]), ["audit_log", "jobs", "notices", "spending"]);
        assert_eq!(left_behind("pulls", &["pull_id"]), ["reported_checks"]);
        assert_eq!(
            left_behind("users", &["user_id", "owner_id", "uploader_id", "actor_id"]),
            [
                "agent_sessions",
                "audit_log",
                "evaluations",
                "fix_requests",
                "notice_readers",
                "repositories",
                "spending"
            ]
        );
    }

    /// SQLite alone takes a foreign key to a table that comes later, and a restore fills them in this order.
    #[test]
    fn every_table_follows_those_that_it_points_to() {
        let mut made = Vec::new();
        for table in tables() {
            made.push(table.name);
            let mut parents = table.columns.iter().filter_map(|column| column.parent);
            assert_eq!(parents.find(|parent| !made.contains(parent)), None, "{}", table.name);
        }
    }

    #[test]
    fn every_table_has_a_primary_key() {
        assert_eq!(
            tables().filter(|table| table.key.is_empty()).map(|table| table.name).collect::<Vec<_>>(),
            [""; 0]
        );
    }
}
