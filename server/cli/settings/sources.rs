//! Where a setting comes from: its flag, else its variable, else the file.
//! In the last two, `NAME_FILE` stands for `NAME`, and names a file that holds the value, such as a mounted secret.
//!
//! No error repeats a value or a line of the file, since either may hold a secret.

use std::cell::RefCell;
use std::env::{self, VarError};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{NAMES, values};
use crate::failure::UsageError;

const PREFIX: &str = "TRACEGATE_";
const CONFIG: &str = "config";
const DEFAULT_FILE: &str = "tracegate.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A setting's text, before it is understood.
pub struct Given<'a> {
    pub text: String,
    /// What a relative path starts from.
    pub directory: &'a Path,
    /// The setting as its user wrote it.
    label: String,
}

/// Fails with what the text should have been.
pub trait Parser<T>: FnOnce(&Given) -> Result<T, String> {}

impl<T, F: FnOnce(&Given) -> Result<T, String>> Parser<T> for F {}

impl Given<'_> {
    pub fn by_default(text: &str) -> Self {
        Self::new(text, "The default".to_owned())
    }

    fn new(text: &str, label: String) -> Self {
        Self { text: text.trim().to_owned(), directory: Path::new(""), label }
    }

    pub fn part(&self, text: &str) -> Self {
        Self { directory: self.directory, ..Self::new(text, self.label.clone()) }
    }

    pub fn parse<T>(&self, parser: impl Parser<T>) -> Result<T, UsageError> {
        parser(self).map_err(|expected| UsageError(format!("{} must be {expected}.", self.label)))
    }
}

#[derive(Default)]
pub struct Sources {
    file: Option<(PathBuf, Table)>,
    value_files: RefCell<Vec<PathBuf>>,
}

impl Sources {
    pub fn open(config_flag: Option<&str>, data_dir_flag: Option<&str>) -> Result<Self, UsageError> {
        let before_file = Self::default();
        let named = before_file.read(CONFIG, config_flag, values::path)?;
        let data_dir = before_file.read("data_dir", data_dir_flag, values::path)?.or_else(platform_data_dir);
        let Some(path) = named.clone().or(data_dir.map(|dir| dir.join(DEFAULT_FILE))) else {
            return Ok(before_file);
        };

        let unusable = |problem| UsageError(format!("The settings file {} {problem}.", path.display()));
        let table = match read_file(&path) {
            Ok(text) => parse_file(&text).map_err(unusable)?,
            Err(error)
                if named.is_none()
                    && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(before_file);
            }
            Err(error) => return Err(unusable(format!("cannot be read: {error}"))),
        };
        Ok(Self { file: Some((path, table)), ..before_file })
    }

    pub fn read<T>(
        &self,
        name: &str,
        flag: Option<&str>,
        parser: impl Parser<T>,
    ) -> Result<Option<T>, UsageError> {
        let flag = flag.map(|text| Given::new(text, format!("--{}", name.replace('_', "-"))));
        let indirect = file_form(name);
        let places = [
            [flag, None],
            [variable(name)?, indirect.as_deref().map(variable).transpose()?.flatten()],
            [self.in_file(name), indirect.and_then(|name| self.in_file(&name))],
        ];
        for place in places {
            match place.map(|given| given.filter(|given| !given.text.is_empty())) {
                [None, None] => {}
                [Some(value), None] => return value.parse(parser).map(Some),
                [None, Some(file)] => return self.contents(&file)?.parse(parser).map(Some),
                [Some(value), Some(file)] => {
                    return Err(UsageError(format!("Set only one of {} and {}.", value.label, file.label)));
                }
            }
        }
        Ok(None)
    }

    /// The path is not repeated either: it may be the secret itself, given to the wrong variable.
    fn contents(&self, file: &Given) -> Result<Given<'static>, UsageError> {
        let (path, label) = (file.parse(values::path)?, format!("The file that {} names", file.label));
        let text =
            read_file(&path).map_err(|error| UsageError(format!("{label} cannot be read: {error}.")))?;
        if text.trim().is_empty() {
            return Err(UsageError(format!("{label} is empty.")));
        }
        self.value_files.borrow_mut().push(path);
        Ok(Given::new(&text, label))
    }

    pub fn value_files(&self) -> Vec<PathBuf> {
        self.value_files.take()
    }

    fn in_file(&self, name: &str) -> Option<Given<'_>> {
        let (path, table) = self.file.as_ref()?;
        let given = Given::new(&text_of(table.get(name)?)?, format!("`{name}` in {}", path.display()));
        Some(Given { directory: path.parent()?, ..given })
    }

    pub fn into_file(self) -> Option<PathBuf> {
        self.file.map(|(path, _)| path)
    }
}

pub fn platform_data_dir() -> Option<PathBuf> {
    dirs::data_local_dir().map(|dir| dir.join("tracegate"))
}

pub fn variable_name(name: &str) -> String {
    format!("{PREFIX}{}", name.to_uppercase())
}

/// None for a setting that names a file already, or has such a one beside it.
fn file_form(name: &str) -> Option<String> {
    let form = format!("{name}_file");
    (NAMES.contains(&name) && !name.ends_with("_file") && !NAMES.contains(&form.as_str())).then_some(form)
}

fn keys() -> impl Iterator<Item = String> {
    NAMES.iter().flat_map(|name| [Some((*name).to_owned()), file_form(name)]).flatten()
}

/// Those that look like settings and are none.
pub fn unknown_variables() -> Vec<String> {
    let is_known =
        |variable: &String| keys().chain([CONFIG.to_owned()]).any(|name| variable_name(&name) == *variable);
    let variables = env::vars_os().map(|(variable, _)| variable.to_string_lossy().into_owned());
    variables
        .filter(|variable| {
            variable.starts_with(PREFIX)
                && !is_known(variable)
                && !tracegate_validate::Mirrors::names_a_file(variable)
        })
        .collect()
}

fn variable(name: &str) -> Result<Option<Given<'static>>, UsageError> {
    let variable = variable_name(name);
    match env::var(&variable) {
        Ok(text) => Ok(Some(Given::new(&text, variable))),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(UsageError(format!("{variable} must be UTF-8 text."))),
    }
}

fn read_file(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES + 1))?;
    if text.len() as u64 > MAX_FILE_BYTES { Err(ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}

fn parse_file(text: &str) -> Result<Table, String> {
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!(
            "is not TOML at line {}: {}",
            1 + before.filter(|byte| *byte == b'\n').count(),
            error.message()
        )
    })?;
    for (key, value) in &table {
        if !keys().any(|known| known == *key) {
            return Err(format!("has the unknown key `{key}`. The keys are {}", NAMES.join(", ")));
        }
        text_of(value).ok_or_else(|| format!("must give `{key}` a string or a number"))?;
    }
    Ok(table)
}

/// A value as a variable would hold it.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Array(items) => Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("\n")),
        _ => None,
    }
}
