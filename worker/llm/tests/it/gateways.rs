use tracegate_testkit::provider::Answer;

use crate::support::{Setup, ask};

#[tokio::test]
async fn custom_headers_are_sent_and_never_come_back_in_an_error() {
    let mut setup = Setup::answering([Answer::error(403, "Neither canary-one nor canary-two in eu.")]).await;
    setup.key = Some("replaced".to_owned());
    setup.headers = "X-Gateway: canary-one\nAuthorization: Token canary-two\nX-Region: eu";
    let error = setup.model().chat(&ask("Hello")).await.unwrap_err();
    assert!(error.to_string().ends_with("Neither [REDACTED] nor [REDACTED] in eu."), "{error}");
    let request = setup.provider.requests().pop().unwrap();
    let sent = ["x-gateway", "authorization"].map(|name| request.header(name));
    assert_eq!(sent, [Some("canary-one"), Some("Token canary-two")]);
}

#[tokio::test]
async fn custom_headers_do_not_follow_a_redirect_to_another_origin() {
    let elsewhere = Setup::answering([Answer::text("Fine.")]).await;
    let target = format!("{}/chat/completions", elsewhere.provider.base_url());
    let mut setup = Setup::answering([Answer::status(307, "").with_header("location", &target)]).await;
    setup.headers = "X-Gateway: canary";
    setup.model().chat(&ask("Hello")).await.unwrap();
    assert_eq!(elsewhere.provider.requests()[0].header("x-gateway"), None);
}
