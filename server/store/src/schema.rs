//! The words that migrations are written in. They hide how the three databases differ.

use sea_query::{
    ColumnDef, ForeignKey, ForeignKeyAction, Index, IndexCreateStatement, MysqlQueryBuilder,
    PostgresQueryBuilder, SchemaStatementBuilder, SqliteQueryBuilder, TableCreateStatement,
};
use serde::{Deserialize, Serialize};

use crate::sql::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Id,
    Number,
    Key,
    Text,
    Bytes,
    Sealed,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    nullable: bool,
    pub(crate) parent: Option<&'static str>,
}

fn column(name: &'static str, kind: Kind) -> Column {
    Column { name, kind, nullable: false, parent: None }
}

/// A primary key that counts up, and is never used twice.
pub fn id() -> Column {
    column("id", Kind::Id)
}

/// Also for flags, and for times in Unix milliseconds.
pub fn number(name: &'static str) -> Column {
    column(name, Kind::Number)
}

/// Text of up to 128 characters: the only text that can be indexed.
pub fn key(name: &'static str) -> Column {
    column(name, Kind::Key)
}

pub fn text(name: &'static str) -> Column {
    column(name, Kind::Text)
}

pub fn bytes(name: &'static str) -> Column {
    column(name, Kind::Bytes)
}

/// What the vault has sealed, as it is. A rotation of the master key seals these columns anew.
pub fn sealed(name: &'static str) -> Column {
    column(name, Kind::Sealed)
}

impl Column {
    pub fn nullable(self) -> Self {
        Self { nullable: true, ..self }
    }

    /// The row is deleted with its parent.
    pub fn belongs_to(self, table: &'static str) -> Self {
        Self { parent: Some(table), ..self }
    }

    fn definition(&self, dialect: Dialect) -> ColumnDef {
        let mut definition = ColumnDef::new(self.name);
        match (&self.kind, dialect) {
            (Kind::Id, Dialect::Sqlite) => definition.integer().auto_increment().primary_key(),
            (Kind::Id, _) => definition.big_integer().auto_increment().primary_key(),
            (Kind::Number, _) => definition.big_integer(),
            (Kind::Key, _) => definition.string_len(128),
            (Kind::Text, Dialect::MySql) => definition.custom("longtext"),
            (Kind::Text, _) => definition.text(),
            (Kind::Bytes | Kind::Sealed, Dialect::MySql) => definition.custom("longblob"),
            (Kind::Bytes | Kind::Sealed, _) => definition.blob(),
        };
        if !self.nullable {
            definition.not_null();
        }
        definition
    }
}

/// A table, for the code that handles all tables alike.
#[derive(Clone)]
pub(crate) struct Shape {
    pub name: &'static str,
    pub columns: Vec<Column>,
    /// The primary key.
    pub key: Vec<&'static str>,
}

impl Shape {
    pub fn counts_ids(&self) -> bool {
        self.columns.iter().any(|column| column.kind == Kind::Id)
    }
}

pub(crate) struct Statement {
    pub sql: String,
    pub creates: Option<Shape>,
}

#[derive(Clone)]
pub struct Table {
    shape: Shape,
    create: TableCreateStatement,
    indexes: Vec<IndexCreateStatement>,
}

impl Table {
    pub fn primary_key<const N: usize>(&mut self, columns: [&'static str; N]) -> &mut Self {
        self.shape.key = columns.to_vec();
        self.create.primary_key(&mut index_on(columns));
        self
    }

    pub fn index<const N: usize>(&mut self, columns: [&'static str; N]) -> &mut Self {
        let name = format!("{}_by_{}", self.shape.name, columns.join("_"));
        self.indexes.push(index_on(columns).name(name).table(self.shape.name).take());
        self
    }

    pub fn unique<const N: usize>(&mut self, columns: [&'static str; N]) -> &mut Self {
        self.index(columns).indexes.last_mut().map(IndexCreateStatement::unique);
        self
    }
}

fn index_on<const N: usize>(columns: [&'static str; N]) -> IndexCreateStatement {
    let mut index = Index::create();
    for column in columns {
        index.col(column);
    }
    index
}

#[derive(Clone)]
pub struct Schema {
    dialect: Dialect,
    /// On MySQL, the one under which text compares byte by byte.
    collation: Option<String>,
    tables: Vec<Table>,
}

impl Schema {
    pub(crate) fn new(dialect: Dialect, collation: Option<String>) -> Self {
        Self { dialect, collation, tables: Vec::new() }
    }

    pub fn table<const N: usize>(&mut self, name: &'static str, columns: [Column; N]) -> &mut Table {
        let mut create = sea_query::Table::create().table(name).if_not_exists().take();
        if let Some(collation) = &self.collation {
            create.character_set("utf8mb4").collate(collation);
        }
        for column in columns {
            create.col(column.definition(self.dialect));
            if let Some(parent) = column.parent {
                let cascade = ForeignKeyAction::Cascade;
                create.foreign_key(
                    ForeignKey::create().from(name, column.name).to(parent, "id").on_delete(cascade),
                );
            }
        }
        let key = columns.iter().filter(|column| column.kind == Kind::Id).map(|column| column.name).collect();
        let shape = Shape { name, columns: columns.to_vec(), key };
        self.tables.push_mut(Table { shape, create, indexes: Vec::new() })
    }

    pub(crate) fn statements(&self) -> Vec<Statement> {
        let of_table = |table: &Table| {
            let indexes =
                table.indexes.iter().map(|index| Statement { sql: self.render(index), creates: None });
            let create = Statement { sql: self.render(&table.create), creates: Some(table.shape.clone()) };
            [create].into_iter().chain(indexes).collect::<Vec<_>>()
        };
        self.tables.iter().flat_map(of_table).collect()
    }

    fn render(&self, statement: &impl SchemaStatementBuilder) -> String {
        match self.dialect {
            Dialect::Sqlite => statement.build(SqliteQueryBuilder),
            Dialect::Postgres => statement.build(PostgresQueryBuilder),
            Dialect::MySql => statement.build(MysqlQueryBuilder),
        }
    }
}
