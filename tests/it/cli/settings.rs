use std::fs;

use super::support::{MODEL_KEY, Shell};

const PASSWORD: &str = "canary-password";

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let mut shell = Shell::new();
    shell.run(&["migrate"]).await.exits(0);
    let file = "\u{feff}# Saved on Windows\r\npublic_url = 'https://file.example.com'\r\nlease_seconds = 5\r\n\
        trusted_proxies = ['10.0.0.0/8', '::1']\r\n";
    fs::write(shell.data().join("tracegate.toml"), file).unwrap();

    shell
        .set("TRACEGATE_PUBLIC_URL", "")
        .run(&["admin", "invite"])
        .await
        .prints("https://file.example.com/join/");
    shell.set("TRACEGATE_PUBLIC_URL", "https://variable.example.com/");
    shell.run(&["admin", "invite"]).await.prints("https://variable.example.com/join/");
    let flag = "--public-url=https://flag.example.com";
    for arguments in [[flag, "admin", "invite"], ["admin", "invite", flag]] {
        shell.run(&arguments).await.prints("https://flag.example.com/join/");
    }
}

#[tokio::test]
async fn the_data_directory_is_the_platforms_or_relative_to_the_file_that_names_it() {
    let mut shell = Shell::new();
    shell.set("TRACEGATE_DATA_DIR", "").run(&["migrate"]).await.exits(0);
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    assert!(shell.home().join(usual).join("tracegate/tracegate.db").exists());

    shell.run(&["migrate", "--config", "etc/own.toml"]).await.exits(2).notes("etc/own.toml cannot be read");
    fs::create_dir(shell.home().join("etc")).unwrap();
    fs::write(shell.home().join("etc/own.toml"), "data_dir = 'state'").unwrap();
    shell.set("TRACEGATE_CONFIG", "etc/own.toml").run(&["migrate"]).await.exits(0);
    assert!(shell.home().join("etc/state/tracegate.db").exists());
}

#[tokio::test]
async fn a_bad_setting_is_named_and_its_value_is_not() {
    let shell = Shell::new();
    for (file, problem) in [
        ("lisen = 'SECRET'", "unknown key `lisen`"),
        ("\n\nllm_api_key = SECRET", "is not TOML at line 3"),
        ("master_key = 'SECRET'", "`master_key` in own.toml must be 64 hexadecimal digits"),
        ("[listen]\nhost = 'SECRET'", "must give `listen` a string or a number"),
        ("public_url = 'https://example.com/SECRET'", "without a path"),
        ("llm_base_url = 'https://me:SECRET@example.com'", "without a user name or a password"),
        ("parallel_reviews = 0", "a number from 1 to 1000"),
        ("llm_input_price = nan", "a number from 0 to"),
        ("trusted_proxies = '::1, SECRET'", "IP addresses and ranges"),
        ("log = 'loud'", "off, error, warn"),
    ] {
        fs::write(shell.home().join("own.toml"), file.replace("SECRET", PASSWORD)).unwrap();
        shell.run(&["migrate", "--config", "own.toml"]).await.exits(2).notes(problem).never_says(PASSWORD);
    }
    assert!(!shell.data().exists());
}

#[tokio::test]
async fn neither_help_nor_a_database_error_shows_a_secret() {
    let mut shell = Shell::new();
    shell.set("TRACEGATE_LLM_API_KEY", MODEL_KEY).set("TRACEGATE_LOG", "trace");
    for scheme in ["postgres", "mysql", "oracle"] {
        shell.set("TRACEGATE_DATABASE_URL", format!("{scheme}://me:{PASSWORD}@127.0.0.1:port/db"));
        shell.run(&["migrate"]).await.exits(1).notes("TRACEGATE_DATABASE_URL").never_says(PASSWORD);
    }
    shell
        .run(&["--help"])
        .await
        .exits(0)
        .prints("--database-url")
        .never_says(PASSWORD)
        .never_says("--llm-api-key");
    shell.run(&["review", "--help"]).await.exits(0).prints("--llm-model").never_says("--database-url");
}

#[tokio::test]
async fn a_value_can_come_from_a_mounted_file() {
    let mut shell = Shell::new();
    fs::create_dir(shell.home().join("etc")).unwrap();
    let write = |name: &str, text: &str| fs::write(shell.home().join("etc").join(name), text).unwrap();
    write("own.toml", "database_url_file = 'first'");
    write("first", "sqlite:first.db\n");
    write("second", "sqlite:second.db\r\n");
    write("blank", "\n");
    shell.set("TRACEGATE_CONFIG", "etc/own.toml").run(&["migrate"]).await.exits(0);
    shell.set("TRACEGATE_DATABASE_URL_FILE", "etc/second").run(&["migrate"]).await.exits(0);
    assert!(["first.db", "second.db"].iter().all(|name| shell.home().join(name).exists()));
    shell.run(&["doctor"]).await.never_says("No setting is called");

    for (file, problem) in
        [(PASSWORD, "URL_FILE names cannot be read"), ("etc/blank", "URL_FILE names is empty")]
    {
        shell.set("TRACEGATE_DATABASE_URL_FILE", file);
        shell.run(&["migrate"]).await.exits(2).notes(problem).never_says(PASSWORD);
    }
    shell
        .set("TRACEGATE_DATABASE_URL", "sqlite:third.db")
        .run(&["migrate"])
        .await
        .exits(2)
        .notes("Set only one");
}
