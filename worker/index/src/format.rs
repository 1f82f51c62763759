use crate::Language;

/// How a file is read into facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Code(Language),
    PackageJson,
    TsConfig,
    CargoToml,
    GoMod,
}

impl Format {
    pub fn of_path(path: &str) -> Option<Self> {
        Some(match path.rsplit('/').next()? {
            "package.json" => Self::PackageJson,
            "Cargo.toml" => Self::CargoToml,
            "go.mod" => Self::GoMod,
            name if name.ends_with(".json") && (path.contains("tsconfig") || name == "jsconfig.json") => {
                Self::TsConfig
            }
            _ => Self::Code(Language::of_path(path)?),
        })
    }

    /// Part of a cache's key.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Code(language) => language.as_str(),
            Self::PackageJson => "package",
            Self::TsConfig => "tsconfig",
            Self::CargoToml => "cargo",
            Self::GoMod => "gomod",
        }
    }
}

impl From<Language> for Format {
    fn from(language: Language) -> Self {
        Self::Code(language)
    }
}
