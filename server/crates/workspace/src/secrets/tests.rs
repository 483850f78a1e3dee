use std::path::Path;

use super::mask::{mask_with, secret_variables};
use super::*;

/// What `@@` stands for. It is put together here, so that no scanner takes this file for a leak.
fn random() -> String {
    ["q7Lm2Xv9", "Tb4Rk8Wz", "N3pY6hJd", "F5sC1gA0", "eU7i"].concat()
}

fn masked(text: &str) -> String {
    let variables = [
        ("OPENAI_API_KEY", "plain-words"),
        ("DEPLOY_TOKEN", "a$b c;d-12345-more"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("SSH_KEY", "/home/me/.ssh/key1"),
        ("BRANCH", "feature-12345"),
    ];
    let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
    mask_with(&secret_variables(variables), text)
}

/// Exactly what stands between `«` and `»` is masked.
#[track_caller]
fn check(marked: &str) {
    let marked = marked.replace("@@", &random());
    let once = masked(&marked.replace(['«', '»'], ""));
    let outside = |text: &str, open: &str, close| -> Vec<String> {
        let after = |part: &str| part.split_once(close).unwrap().1.to_owned();
        let mut parts = text.split(open);
        parts.next().map(str::to_owned).into_iter().chain(parts.map(after)).collect()
    };
    assert_eq!(outside(&once, "[masked", ']'), outside(&marked, "«", '»'), "{once}");
    assert_eq!(masked(&once), once);
}

#[test]
fn tokens_are_masked_by_their_shape() {
    check("gh auth «ghp_@@» && echo «sk-ant-api03-@@».");
    check("use «AKIAQ7LM2XV7TB4RK6WZ», or «eyJ@@.eyJ@@.@@».");
    check(r#"{"a": "one\n«glpat-@@»"}"#);
    check("-----BEGIN RSA PRIVATE KEY-----\n«@@+/»\r\n«Ab==»\n-----END RSA PRIVATE KEY----- ok");
    check(r"-----BEGIN PRIVATE KEY-----\n«@@»\n-----END PRIVATE KEY-----\n");
}

#[test]
fn values_are_masked_by_their_name_or_place() {
    check("PGPASSWORD=«swordfish» API_TOKEN='«abc12345»' make");
    check("tool --password «swordfish» --api-key=«@@» --token «abc12345»");
    check(r#"curl -d "{\"client_secret\": \"«@@»\"}" 'https://h/?access_token=«abc12345»&a=1'"#);
    check("curl -H 'Authorization: Basic «dXNlcjpwYXNz»' -H 'X-Api-Key: «@@»' -u me:«swordfish» h");
    check("git clone https://me:«p@ss»@host/a https://«@@»@host:8080/b");
    check("mysql -u root -p«swordfish» db; docker login -p «swordfish»");
    check("The password is «hunter2», and my key: «@@».");
    check("aws configure set aws_secret_access_key «/@@»");
}

#[test]
fn a_generated_word_is_masked_wherever_it_stands() {
    check("curl -b session=«@@» https://hooks.example/T01/«@@» && echo «new_issuer_@@» | login");
    check("Use this:\n`«@@»`");
    check("I18nGetLanguageInfoTagTests TestRss2FeedWithGuidIsPermaLinkTrue");
    check("parseUtf8ToBase64UrlSafeString test_HTTP2_TLS13_withClientCertificate");
    check("0c1d5f0e-7b1a-4c55-9d0e-3f6a8b2c4d7e index-B2k9xQ7a.js AbstractOAuth2TokenIntrospector");
}

#[test]
fn a_credential_is_known_in_an_element_and_with_a_word_after_its_name() {
    check("<password>«hunter2»</password> API_KEY_PROD=«9f86d081884c7d659a2feaa0»");
    check("SECRET_NAME=production-database-2 sort <password>sorted2.txt; echo password");
}

#[test]
fn the_values_of_secret_variables_are_masked_by_name() {
    assert_eq!(masked("echo xplain-wordsx"), "echo x[masked OPENAI_API_KEY]x");
    check("echo '«a$b c;d-12345-more»' postgres /home/me/.ssh/key1 feature-12345");
}

#[test]
fn the_start_of_a_token_is_masked_in_a_shortened_line() {
    for line in ["«ghp_q7Lm2»…", "«a$b c;d-123»…", "https://me:«swordf»…"] {
        check(line);
    }
}

#[test]
fn ordinary_commands_and_prose_stay_as_they_are() {
    check("Fix the password: validation fails, and the token is expired. Basic authentication.");
    check(
        "git show 8f14e45fceea167a5a36dedd4bea2543a1b2c3d4 && pip install sk-learn-extras-for-all",
    );
    check("TOKEN=$(cat token) API_KEY=$KEY PASSWORD= npm_config_cache_folder=x sort --key=2,2n");
    check("ssh --key certs/server1.pem --password-stdin; docker run -u 1000:1000 -p 80:80 a");
    check("curl https://host:8080/a@b ssh://git@host/a; mkdir -p some/folder é…");
}

#[test]
fn a_mask_hides_no_command() {
    check("TOKEN=«abc12345»;reboot PASSWORD=«abcd»$(reboot) PASSWORD=«abcd»`reboot`>file");
    check("echo 'PASSWORD=' ; reboot ; echo '' https://a:«b»@evil#@good");
    check("echo -----BEGIN PRIVATE KEY-----\nrm -rf src\n-----END");
}

#[test]
fn different_tokens_have_different_masks() {
    let [a, b] = ["a", "b"].map(|end| mask(&format!("ghp_{}{end}", random())));
    assert!(a.starts_with("[masked ghp_ ") && a != b, "{a} {b}");
}

#[test]
fn a_field_is_masked_by_its_name() {
    let mut value = serde_json::json!({ "a": [{ "password": "two words", "user": "me" }] });
    mask_json(&mut value);
    assert_eq!(value, serde_json::json!({ "a": [{ "password": "[masked]", "user": "me" }] }));
}

#[test]
fn secrets_are_told_from_their_samples_by_name() {
    for path in ["app/.ENV.local", "a/site.pem", ".ssh/config", ".dev.vars", "id_ed25519_deploy"] {
        assert!(is_secret(Path::new(path)), "{path}");
    }
    for path in [".env~", "#.env#", "prod.env.bak", "a/.site.key.swp", "a.tfstate.backup"] {
        assert!(is_secret(Path::new(path)), "{path}");
    }
    for path in [".env.example", ".dev.vars.example", "src/key.rs", "id_rsa.pub", "id_rsa_test.go"]
    {
        assert!(!is_secret(Path::new(path)), "{path}");
    }
}

#[test]
fn files_of_credentials_are_told_from_code_by_content() {
    let holds = |(path, content): (&str, &str)| {
        let content = content.replace("@@", &random());
        let plain = holds_secrets(Path::new(path), content.as_bytes());
        let saved = format!("\u{feff}{}\r\n", content.replace('\n', "\r\n"));
        assert_eq!(holds_secrets(Path::new(path), saved.as_bytes()), plain, "{path}");
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            for text in [&saved, &content] {
                let wide = Vec::from_iter(text.encode_utf16().flat_map(order));
                assert_eq!(holds_secrets(Path::new(path), &wide), plain, "{path}");
            }
        }
        let binary = [b"\x7fELF\0\xff\n", content.as_bytes()].concat();
        assert!(!holds_secrets(Path::new(path), &binary), "{path}");
        plain
    };
    for file in [
        ("deploy.any", "\n-----BEGIN OPENSSH PRIVATE KEY-----\nabc"),
        ("gcp/app-12.json", r#"{"private_key": "-----BEGIN PRIVATE KEY-----\n@@\n"}"#),
        ("setenv.sh", "#!/bin/sh\nexport A=1\n\nexport DEPLOY_TOKEN=\"@@\""),
        ("vars", "URL=postgres://app:summer2024x@db/app"),
        ("config/prod.yaml", "mail:\n  password: @@"),
        ("credentials", "[default]\naws_secret_access_key = @@"),
        ("pat.txt", "ghp_@@"),
        (".token", "@@"),
        ("cluster.yaml", "user:\n  token: eyJ@@.eyJ@@.@@"),
        (".mcp.json", r#"{"env": {"NOTES_TOKEN": "@@"}}"#),
        ("settings.xml", "<server><password>@@</password></server>"),
        ("wg0.conf~", "[Interface]\nPrivateKey = @@="),
        ("keys.sh", "GEMINI_API_KEY=AIza@@"),
    ] {
        assert!(holds(file), "{file:?}");
    }
    for file in [
        ("src/client.py", "import os\nTOKEN = 'ghp_@@'"),
        ("src/pem.rs", "const A: &str = \"-----BEGIN PRIVATE KEY-----\n@@\";"),
        ("README.md", "Set it:\n\n    API_KEY=sk-@@"),
        ("tests/data/reply.json", r#"{"access_token": "@@"}"#),
        ("package-lock.json", r#"{"node_modules/secret": "@@"}"#),
        (".env.example", "API_KEY=sk-@@"),
        ("compose.yaml", "env:\n  POSTGRES_PASSWORD: postgres\n  API_KEY: ${API_KEY}"),
        ("firebase.json", r#"{"apiKey": "AIza@@", "nextPageToken": "@@"}"#),
        ("settings.toml", "api_key = 'sk-xxxxxxxxxxxxxxxxxxxxxxxx'"),
        ("versions", "NODE=22\nPUBLIC_KEY=@@"),
        ("REVISION", "8f14e45fceea167a5a36dedd4bea2543a1b2c3d4"),
        ("Dockerfile", "FROM a\nENV GPG_KEY=A035C8C19219BA821ECEA86B64E628F8"),
        ("chain.json", r#"{"token": "0x8f14e45fceea167a5a36dedd4bea2543a1b2c3d4"}"#),
        ("web.json", r#"{"anonKey": "eyJ@@.eyJ@@.@@"}"#),
        ("empty", ""),
    ] {
        assert!(!holds(file), "{file:?}");
    }
}

#[test]
fn passing_over_plain_lines_misses_no_token() {
    use super::tokens::{Certainty, find, has_token};
    let starts = ["", "ghp_", "SG.", "password = ", "TOKEN=", "https://me:", "secret is\n"];
    let values = [
        "word",
        "abcdefghijklmnop",
        "abcdefgh.ijklmnop",
        "abcd…",
        "a1b2c3d4e5",
        "a1b2c3d4e5f6g7h8",
    ];
    let mut found = 0;
    for (start, value) in starts.iter().flat_map(|start| values.map(|value| (start, value))) {
        let text = format!("Some prose.\r\n{start}{value}@host\r\nMore prose.");
        for least in [Certainty::Likely, Certainty::Certain] {
            let has = find(&text).iter().any(|token| token.certainty >= least);
            assert_eq!(has_token(&text, least), has, "{text}");
            found += usize::from(has);
        }
    }
    assert!(found > 10);
}
