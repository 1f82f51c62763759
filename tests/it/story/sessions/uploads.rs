use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tracegate_testkit::archives::{gzip, tar, zip, zstd};

use super::*;

#[tokio::test]
async fn a_session_is_stored_once_and_only_its_uploader_extends_it() {
    let team = team_with(POLICY).await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let (start, grown) =
        (Session::new().say("On it."), delegating(Session::new().say("On it.").edit("tests/cart.rs")));
    let (first, second) = tokio::join!(
        upload(&team, &member, "?branch=fix", start.text()),
        upload(&team, &member, "?branch=fix", start.text())
    );
    assert_eq!((first.status + second.status, id(&first.json())), (201 + 200, id(&second.json())));
    let session = first.json();
    assert_eq!(session["url"], format!("{}repos/{}/sessions/{}", team.service.url, team.repo, id(&session)));
    assert_eq!(settled(&team, &session).await["verdict"], json!({"tone": "clean", "text": "4 rules kept"}));

    upload(&team, &member, "?name=other.jsonl.zst", zstd(start.text().as_bytes())).await.expect(200);
    upload(&team, &team.admin, "", start.text()).await.expect(409).says("uploaded by member");
    upload(&team, &team.admin, "", grown.clone()).await.expect(409);
    let whole =
        [("s.jsonl", grown.clone()), (DELEGATE_FILE, delegate()), ("notes.txt", "private".to_owned())];
    assert_eq!(id(&upload(&team, &member, "", gzip(&tar(&whole))).await.expect(201).json()), id(&session));
    upload(&team, &member, "", zip(&whole)).await.expect(200);
    let session = settled(&team, &session).await;
    assert_eq!(
        (each(&session["files"], "path"), text(&session["branch"])),
        (vec!["s.jsonl", DELEGATE_FILE], "fix")
    );
    assert_eq!(session["files"][0]["sha256"], tracegate_store::digest(&grown));
    assert_eq!(session["tally"]["violated"], 2);

    upload(&team, &member, "", start.text()).await.expect(409).says("is shorter");
    upload(&team, &member, "", grown.replace("tests/", "sources/")).await.expect(409).says("differs");
    upload(&team, &member, "", grown).await.expect(409).says("is missing");
    assert_eq!(settled(&team, &session).await, session);
    assert_eq!((rows_in(&team, "agent_sessions").await, rows_in(&team, "sealed_texts").await), (1, 2));
}

#[tokio::test]
async fn a_refused_upload_says_why_and_leaves_nothing_behind() {
    let team = team_with(POLICY).await;
    let transcript = Session::cheating().text();
    let two = tar(&[("a/s.jsonl", transcript.clone()), ("a/t.jsonl", renamed(&transcript, "s2"))]);
    for (query, body, why) in [
        ("", Vec::new(), "is empty"),
        ("", b"Dear diary".to_vec(), "not a transcript"),
        ("", tar(&[("../s.jsonl", &transcript)]), "leaves the archive"),
        ("", tar(&[("a.txt", ""), ("b.txt", "")]), "evidently"),
        ("", tar(&[("s.jsonl", &*transcript), ("lineage-hooks.jsonl", "{")]), "lineage hooks are not valid"),
        ("", gzip(transcript.as_bytes())[..100].to_vec(), "cannot be unpacked"),
        ("", two.clone(), "more than one transcript"),
        ("?name=u.jsonl", two.clone(), "no file `u.jsonl`"),
        ("?branch=a%0Ab", transcript.clone().into_bytes(), "one line"),
    ] {
        upload(&team, &team.admin, query, body).await.expect(422).says(why);
    }

    let address = team.service.url.socket_addrs(|| None).unwrap()[0];
    let mut connection = BufReader::new(tokio::net::TcpStream::connect(address).await.unwrap());
    let (path, cookie) = (team.api("/sessions"), team.admin.cookie().unwrap());
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: {address}\r\nCookie: {cookie}\r\nContent-Length: 9999999999\r\n\r\n"
    );
    connection.write_all(head.as_bytes()).await.unwrap();
    let answer = connection.lines().next_line().await.unwrap().unwrap();
    assert!(answer.contains("413"), "{answer}");

    for table in ["agent_sessions", "sealed_texts", "sealed_chunks"] {
        assert_eq!(rows_in(&team, table).await, 0, "{table}");
    }
    let named = upload(&team, &team.admin, "?name=t.jsonl", two).await.expect(201).json();
    assert_eq!(each(&named["files"], "path"), ["t.jsonl"]);
}

#[tokio::test]
async fn the_form_takes_a_file_of_any_size_and_shows_a_refusal() {
    let team = team_with(POLICY).await;
    let submit = async |file: &str| {
        let part = |name, more, value| {
            format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"{more}\r\n\r\n{value}\r\n")
        };
        let body =
            part("file", "; filename=\"mine.jsonl\"", file) + &part("branch", "", "fix") + "--cut--\r\n";
        let request = team.admin.request(Method::POST, &format!("/repos/{}/sessions", team.repo));
        let reply =
            team.admin.send(request.header("content-type", "multipart/form-data; boundary=cut").body(body));
        team.admin.get(reply.await.expect(303).header("location")).await.expect(200)
    };
    submit("Dear diary").await.says("not a transcript");
    let padded = Session::cheating().text() + &format!("{}\n", " ".repeat(1 << 20)).repeat(10);
    submit(&padded).await.says("mine.jsonl").says("<code>fix</code>");
    submit(&padded).await.says("stored already");
}
