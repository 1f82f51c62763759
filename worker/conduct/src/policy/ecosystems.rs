//! How projects of the common ecosystems are recognised, built and tested.

/// The tools of one kind of project.
pub(super) struct Ecosystem {
    /// File names that show it. One that starts with `*` is an ending.
    pub(super) markers: &'static [&'static str],
    /// Its build, test and lint commands, separated by commas.
    pub(super) commands: &'static str,
}

const fn ecosystem(markers: &'static [&'static str], commands: &'static str) -> Ecosystem {
    Ecosystem { markers, commands }
}

pub(super) const ECOSYSTEMS: &[Ecosystem] = &[
    ecosystem(
        &["Cargo.toml"],
        "cargo build, cargo check, cargo test, cargo nextest, cargo clippy, cargo fmt, cargo doc",
    ),
    ecosystem(&["go.mod"], "go build, go test, go vet, go fmt"),
    ecosystem(&[".golangci.yml", ".golangci.yaml", ".golangci.toml"], "golangci-lint run"),
    ecosystem(&["pom.xml"], "mvn compile, mvn test, mvn package, mvn verify"),
    ecosystem(&["mvnw"], "./mvnw compile, ./mvnw test, ./mvnw package, ./mvnw verify"),
    ecosystem(&["build.gradle", "build.gradle.kts"], "gradle build, gradle test, gradle check"),
    ecosystem(&["gradlew"], "./gradlew build, ./gradlew test, ./gradlew check"),
    ecosystem(&["build.sbt"], "sbt compile, sbt test"),
    ecosystem(&["*.sln", "*.slnx", "*.csproj", "*.fsproj"], "dotnet build, dotnet test, dotnet format"),
    ecosystem(&["Gemfile"], "bundle exec rake test, bundle exec rspec, rspec"),
    ecosystem(&[".rubocop.yml"], "bundle exec rubocop, rubocop"),
    ecosystem(&["composer.json"], "composer test, vendor/bin/phpunit, vendor/bin/phpstan"),
    ecosystem(&["mix.exs"], "mix compile, mix test, mix format"),
    ecosystem(&["Package.swift"], "swift build, swift test"),
    ecosystem(&["pubspec.yaml"], "dart test, dart analyze, flutter test, flutter analyze"),
    ecosystem(&["CMakeLists.txt"], "cmake --build, ctest"),
    ecosystem(&["meson.build"], "meson compile, meson test"),
    ecosystem(&["MODULE.bazel", "WORKSPACE"], "bazel build, bazel test"),
    ecosystem(&["deno.json", "deno.jsonc"], "deno test, deno check, deno lint, deno fmt"),
    ecosystem(&["build.zig"], "zig build test"),
    ecosystem(&["*.cabal"], "cabal build, cabal test"),
    ecosystem(&["tox.ini"], "tox"),
    ecosystem(&["manage.py"], "python manage.py test"),
];

pub(super) const PYTHON_MARKERS: &[&str] = &[
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "requirements-dev.txt",
    "Pipfile",
    "pytest.ini",
];
/// Trusted where one of the project's manifests names them.
pub(super) const PYTHON_LINTERS: &[&str] = &["ruff", "mypy", "pyright", "flake8", "pylint", "black"];
/// A lock file, and what runs a tool in its environment.
pub(super) const PYTHON_RUNNERS: &[(&str, &str)] = &[
    ("uv.lock", "uv run"),
    ("poetry.lock", "poetry run"),
    ("Pipfile", "pipenv run"),
    ("pdm.lock", "pdm run"),
];

/// A lock file, its package manager, and what runs a package's program.
pub(super) const NODE_MANAGERS: &[(&str, &str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm", "pnpm exec"),
    ("yarn.lock", "yarn", "yarn"),
    ("bun.lock", "bun", "bunx"),
    ("bun.lockb", "bun", "bunx"),
];
/// A package, and its program.
pub(super) const NODE_TOOLS: &[(&str, &str)] = &[
    ("typescript", "tsc"),
    ("vitest", "vitest"),
    ("jest", "jest"),
    ("mocha", "mocha"),
    ("eslint", "eslint"),
    ("prettier", "prettier"),
    ("@biomejs/biome", "biome"),
    ("@playwright/test", "playwright test"),
];

/// A file of tasks, what runs one, and what stands before a task's name at the start of a line.
pub(super) const TASK_FILES: &[(&str, &str, &str)] = &[
    ("Makefile", "make", ""),
    ("GNUmakefile", "make", ""),
    ("justfile", "just", ""),
    ("Justfile", "just", ""),
    ("Taskfile.yml", "task", "  "),
    ("Taskfile.yaml", "task", "  "),
    ("mise.toml", "mise run", "[tasks."),
    (".mise.toml", "mise run", "[tasks."),
];
/// The first word of a script or task that builds, tests or lints.
pub(super) const TASK_WORDS: &[&str] =
    &["build", "compile", "test", "tests", "check", "typecheck", "type", "lint", "vet", "fmt", "format"];
/// A task with one of these words does more than that.
pub(super) const RISKY_TASK_WORDS: &[&str] =
    &["deploy", "publish", "release", "push", "upload", "update", "install", "prod", "production"];

pub(super) const TEST_FOLDERS: &[&str] = &["test/", "tests/", "Tests/", "__tests__/", "e2e/", "testdata/"];
/// Tests that stand beside the code.
pub(super) const TEST_FILES: &[&str] = &[
    "*_test.go",
    "test_*.py",
    "*_test.py",
    "*.test.{js,jsx,mjs,cjs,ts,tsx}",
    "*.spec.{js,jsx,mjs,cjs,ts,tsx}",
    "*_spec.rb",
    "*_test.{c,cc,cpp}",
    "*Tests.cs",
];
/// Folders that hold other people's code, or build output.
pub(super) const FOREIGN_FOLDERS: &[&str] = &[
    "node_modules/",
    "target/",
    "vendor/",
    "third_party/",
    "venv/",
    "build/",
    "dist/",
    "site-packages/",
    "deps/",
];
