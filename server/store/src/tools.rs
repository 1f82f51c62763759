//! The switch and the counts of each tool. One without a row is on, and was never called.

use std::collections::{BTreeMap, BTreeSet};

use sea_query::{Expr, ExprTrait, Query};
use serde::Serialize;
use utoipa::ToSchema;

use crate::sql::{is, select};
use crate::{Db, Result, Tx};

const TABLE: &str = "tools";

record!(
    "tools",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct ToolState {
        #[serde(skip)]
        pub name: String,
        pub enabled: bool,
        pub calls: i64,
        /// The calls that were refused or failed.
        pub errors: i64,
    }
);

impl ToolState {
    pub fn untouched(name: &str) -> Self {
        Self { name: name.to_owned(), enabled: true, calls: 0, errors: 0 }
    }
}

impl Db {
    pub async fn tool_states(&mut self) -> Result<Vec<ToolState>> {
        self.all(&select::<ToolState>()).await
    }

    pub async fn disabled_tools(&mut self) -> Result<BTreeSet<String>> {
        Ok(self.column(TABLE, "name", is("enabled", &false)).await?.into_iter().collect())
    }

    pub async fn switch_tool(&mut self, name: &str, enabled: bool) -> Result<()> {
        let row = self.tool_row(name).await?;
        self.update(TABLE, row, values!["enabled" => enabled]).await.map(drop)
    }

    /// Makes sure of the row, and returns the condition that finds it.
    async fn tool_row(&mut self, name: &str) -> Result<Expr> {
        let ToolState { name, enabled, calls, errors } = ToolState::untouched(name);
        let row = values!["name" => name, "enabled" => enabled, "calls" => calls, "errors" => errors];
        self.insert_missing(TABLE, &["name"], vec![row]).await?;
        Ok(is("name", &name))
    }
}

impl Tx {
    /// Each call is a tool's name, and whether it went well.
    pub async fn count_tool_calls(&mut self, calls: Vec<(String, bool)>) -> Result<()> {
        let mut counts = BTreeMap::<_, (i64, i64)>::new();
        for (name, ok) in calls {
            let (calls, errors) = counts.entry(name).or_default();
            (*calls, *errors) = (*calls + 1, *errors + i64::from(!ok));
        }
        for (name, (calls, errors)) in counts {
            let row = self.tool_row(&name).await?;
            let more =
                [("calls", Expr::col("calls").add(calls)), ("errors", Expr::col("errors").add(errors))];
            self.execute(Query::update().table(TABLE).values(more).and_where(row)).await?;
        }
        Ok(())
    }
}
