use tracegate_domain::{CauseKind, LightModel, Prices};
use tracegate_testkit::provider::Answer;

use crate::support::{Setup, ask};

fn mini() -> LightModel {
    let prices = Prices { input_price: Some(1.0), output_price: Some(2.0), ..Prices::default() };
    LightModel { model: "mini".to_owned(), context_window: 4_096, prices }
}

#[tokio::test]
async fn the_light_model_has_its_own_prices_and_window_but_shares_budget_and_journal() {
    let mut setup = Setup::answering([Answer::text("Fine.").with_usage(10, 1_000)]).await;
    assert_eq!(setup.model().light().profile(), &setup.profile);
    setup.profile.light = Some(mini());
    setup.options.token_budget = Some(10_000);
    let model = setup.model();
    assert_eq!(model.light().prompt_room(), 3_072);

    assert_eq!(model.light().chat(&ask("One")).await.unwrap().usage.cost_micros, Some(2_010));
    assert_eq!(setup.last_body()["model"], "mini");
    assert!(!model.chat(&ask("One")).await.unwrap().replayed);
    assert_eq!((model.usage().calls, model.usage().cost().as_str()), (2, "at least $0.0020"));
    assert_eq!(model.chat(&ask("Two")).await.unwrap_err().cause().kind, CauseKind::RunBudget);
    assert!(setup.model().light().chat(&ask("One")).await.unwrap().replayed);
}

#[tokio::test]
async fn a_light_model_that_does_not_exist_fails_the_test_but_does_not_stop_the_main_one() {
    let mut setup = Setup::answering([Answer::empty()]).await;
    setup.profile.light = Some(mini());
    setup.provider.set_script(|request| match request.body["model"].as_str() {
        Some("mini") => Answer::error(404, "model_not_found"),
        _ => Answer::text("Fine."),
    });
    let model = setup.model();
    assert!(model.probe().await.unwrap_err().message.contains("The light model, mini, failed."));
    model.chat(&ask("One")).await.unwrap();
}
