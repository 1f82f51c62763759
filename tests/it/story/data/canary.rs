//! Every secret that a whole story uses, looked for wherever the service writes.

use std::io::Read;

use memchr::memmem;
use tracegate_testkit::otlp::{OtlpReceiver, RECEIVER_KEY};
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, MODEL_KEY};

use super::*;
use crate::story::secrets::files;

const ZSTD_FRAME: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// The bytes, and all that is compressed in them at any depth.
fn unpacked(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    for start in memmem::find_iter(bytes, ZSTD_FRAME) {
        let mut frame = Vec::new();
        // The mark may also stand in other bytes by chance.
        if zstd::Decoder::new(&bytes[start..]).unwrap().single_frame().read_to_end(&mut frame).is_ok() {
            text += &unpacked(&frame);
        }
    }
    text
}

#[tokio::test]
async fn no_key_of_a_whole_story_is_in_a_dump_a_backup_a_log_a_trace_or_a_page() {
    let master_key = "0123456789abcdef".repeat(4);
    let setup = setup().await.with("TRACEGATE_LOG", "trace").with("TRACEGATE_MASTER_KEY", &master_key);
    let receiver = OtlpReceiver::start().await;
    let mut installation = Installation::lived_in(receiver.hear(setup).up().await).await;
    let Installation { team, pull, colleague, .. } = &installation;
    // This provider repeats a wrong key in its refusal.
    team.provider.require_key("another");
    for person in [&team.admin, colleague] {
        person.report(&start_review(team, person, pull).await, "failed").await;
    }
    installation.settle().await;

    let mut places = Vec::new();
    for person in [&team.admin, colleague] {
        places.extend(pages(person).await.into_iter().map(|(address, reply)| (address, reply.text)));
        for address in ["/runs/3", "/runs/4", "/runs/3/events", "/runs/4/events"].map(|rest| team.api(rest)) {
            places.push((address.clone(), person.get(&address).await.expect(200).text));
        }
    }
    // It sends its last spans as it stops.
    installation.team.service.process.terminate().await;
    let Installation { team, pull, api_token, slack, .. } = &installation;
    assert!(receiver.spans().iter().any(|span| span.failed && span.name.starts_with("chat")));
    places.push(("the traces and metrics".into(), receiver.text()));
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("backup");
    let said = ends_with(0, &team.service.setup, &["admin", "backup", backup.to_str().unwrap()]).await;
    let backup = unpacked(&std::fs::read(backup).unwrap());
    // The first is in a column as it is, and the second only in compressed ones.
    assert!(backup.contains(FAULT_TITLE) && backup.contains("from cart import total"));
    places.extend([("the backup".into(), said + &backup), ("the log".into(), team.service.process.output())]);
    let tables = team.service.setup.database.contents().await;
    places.extend(tables.into_iter().map(|(table, rows)| (table, rows.concat().concat())));
    places.extend(files(&team.service.process.data_dir()));
    places.push(("the forge".into(), format!("{:?} {:?}", pull.comments(), slack.messages())));

    let (hook_secret, chat) = (team.hosted.hooks().remove(0).secret.unwrap(), slack.url().path().to_owned());
    let keys = [
        MODEL_KEY,
        FORGE_TOKEN,
        OWN_MODEL_KEY,
        OWN_HEADER,
        OWN_FORGE_TOKEN,
        PASSWORD,
        RECEIVER_KEY,
        "BEGIN RSA PRIVATE KEY",
    ];
    for secret in keys.into_iter().chain([&master_key, api_token, &hook_secret, &chat].map(String::as_str)) {
        let leaks: Vec<_> =
            places.iter().filter(|(_, text)| text.contains(secret)).map(|(place, _)| place).collect();
        assert!(leaks.is_empty(), "{secret} is in {leaks:?}");
    }
}
