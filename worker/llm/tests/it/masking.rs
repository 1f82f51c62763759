use std::borrow::Cow;

use proptest::prelude::*;
use tracegate_llm::{MASK, is_secret_path, mask};

use crate::support::{random, seeded};

fn keys() -> Vec<String> {
    let web_token = format!("ey{}.{}.{}", format_args!("J{}", random(30)), random(80), random(43));
    let prefixed = [
        ("ghp_", 36),
        ("gho_", 36),
        ("github_pat_", 82),
        ("sk-", 48),
        ("sk-proj-", 120),
        ("sk-ant-api03-", 95),
        ("AIza", 35),
        ("xoxb-1234-", 24),
        ("sk_live_", 24),
        ("whsec_", 32),
        ("npm_", 36),
        ("pypi-Ag", 90),
        ("glpat-", 20),
        ("hf_", 34),
        ("tg_", 43),
        ("tg_-_", 41),
    ];
    let mut keys: Vec<_> =
        prefixed.iter().map(|(prefix, length)| format!("{prefix}{}", random(*length))).collect();
    keys.extend([format!("AKIA{}", random(16).to_uppercase()), format!("ghs_123456_{web_token}"), web_token]);
    keys
}

fn private_key() -> [String; 5] {
    let marker = |word| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    [marker("BEGIN"), random(64), random(64), "Zm9v==".to_owned(), marker("END")]
}

#[test]
fn each_family_of_key_is_masked_whole_wherever_it_stands() {
    for key in keys() {
        for (before, after) in
            [("", ""), ("connect(\"", "\")"), ("é=", "\r\n"), ("\"a\\n", "\\n\""), ("Use ", ".")]
        {
            assert_eq!(mask(&format!("{before}{key}{after}")), format!("{before}{MASK}{after}"));
        }
    }
}

#[test]
fn a_secret_is_known_by_its_name_or_its_place() {
    let (key, password) = (random(32), ["Tr0ub", "4dor!"].concat());
    for (template, secret) in [
        ("API_KEY = \"§\"", &key),
        ("{\"clientSecret\": \"§\"}", &key),
        ("{\\\"auth_token\\\": \\\"§\\\"}", &key),
        ("const TOKEN: &'static str = \"§\";", &key),
        ("config['secret_key'] = b'§'", &key),
        ("export AWS_SECRET_ACCESS_KEY=§\n", &key),
        ("  token: §\r\n", &key),
        ("https://example.com/?access_token=§&page=2", &key),
        ("Authorization: Bearer §", &key),
        ("Set `API_KEY=§` first.", &key),
        ("{API_KEY: §, RETRIES: 1}", &key),
        ("AZURE_CLIENT_SECRET=§", &format!("x8Q~{}.{}", &key[..12], &key[12..])),
        ("password := \"§\"", &password),
        ("  POSTGRES_PASSWORD: §", &password),
        ("<password>§</password>", &password),
        ("postgres://app:§@db.example.com/app", &password),
        ("redis://:§@db.example.com", &"p@ss".to_owned()),
    ] {
        assert_eq!(mask(&template.replace('§', secret)), template.replace('§', MASK));
    }
}

#[test]
fn a_private_key_loses_its_lines_and_keeps_their_number() {
    let [opening, .., closing] = private_key();
    let masked = [&opening, MASK, MASK, MASK, &closing];
    for separator in ["\n", "\r\n", "\\n", "\\n\" +\n    \"", "\n+", "\n12 | "] {
        assert_eq!(mask(&private_key().join(separator)), masked.join(separator));
    }
    assert_eq!(mask(&private_key()[..3].join("\n")), masked[..3].join("\n"));
    let mention = format!(
        "if line == \"{opening}\" {{ RsaPrivateKeyRef::read(lines) }} else if line == \"{closing}\" {{}}"
    );
    assert_eq!(mask(&mention), mention);
}

#[test]
fn ordinary_code_is_left_alone() {
    let checksum = format!("checksum = \"{}\"", "9f86d081884c7d65".repeat(4));
    let integrity = format!("\"integrity\": \"sha512-{}==\"", random(86));
    for code in [
        "token = self.next_token()",
        "password = request.form['password']",
        "password = new_password1",
        "connect(PASSWORD=DEFAULT_PW_1, api_key=cfg.AZUREOPENAIKEY)",
        "token = self.oauth2_client.authentication.v2",
        "password: Base64String",
        "token: OAuth2AccessTokenResponse",
        "secret = DEFAULT_SHA256_SIGNING_SECRET",
        "ACCESS_TOKEN = \"x-amz-security-token\"",
        "label = {\"password\": \"Password\", \"api_key\": \"your-api-key-here\"}",
        "PASSWORD=${DATABASE_PASSWORD}",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "postgres://user:password@localhost/db and https://{user}:{token}@example.com",
        "http://localhost:8080/@scope/name and ssh://git@example.com:22/a",
        "class=\"sk-folding-cube-child-before\" task-runner-configuration-file",
        "fn tg_send_message_to_every_subscriber_of_the_channel() {}",
        "Basic authentication/authorization",
        &checksum,
        &integrity,
    ] {
        assert!(matches!(mask(code), Cow::Borrowed(_)), "{}", mask(code));
    }
}

#[test]
fn secret_files_are_told_from_source_and_templates() {
    let secret = ".env app/.env.production .ENV.local prod.env .env.bak tls/server.key example.com.key id_ed25519 \
                  a/release.jks .netrc .npmrc .aws/credentials config/secrets.yml client_secret_1.json \
                  .docker/config.json terraform.tfstate.backup service-account.json";
    let ordinary = "secrets.py src/credentials.rs .env.example .env.local.sample example.env env.ts .env.d.ts \
                    id_rsa.pub secrets.example.yml keys/README.md secrets/mod.rs .environment bin/env \
                    service-account.yaml .github/workflows/secrets.yml";
    for path in secret.split_whitespace() {
        assert!(is_secret_path(path), "{path}");
    }
    for path in ordinary.split_whitespace() {
        assert!(!is_secret_path(path), "{path}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn masking_keeps_lines_keeps_json_valid_and_is_idempotent(
        parts in prop::collection::vec(prop_oneof![
            prop::sample::select(keys()),
            prop::sample::select(private_key().to_vec()),
            r#"password|token|Bearer |://a:|@b|[=:]|"|\\|\n|\r\n| |é|\t"#,
            r#"password="|token: |"\n"#,
            "[A-Za-z0-9!]{1,24}",
        ], 0..16),
    ) {
        let text = parts.concat();
        let masked = mask(&text);
        prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(mask(&masked), masked.clone());
        let json = serde_json::to_string(&text).unwrap();
        prop_assert!(serde_json::from_str::<String>(&mask(&json)).is_ok());
    }
}
