//! Puts the routes together behind the gate and the protective layers.

use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::response::IntoResponse;
use axum::{Router, middleware, routing};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tracegate_domain::Endpoint;

use crate::error::{self, AppError};
use crate::{App, api, assets, auth, monitoring, pages, rationing, webhooks};

const MAX_BODY_BYTES: usize = 256 * 1024;
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// For the one page whose form goes to another site.
pub fn content_policy_with_form_to(site: &Endpoint) -> String {
    // A host may hold `;` or `,`, which would start another rule.
    CONTENT_POLICY.replace(
        "form-action 'self'",
        &format!("form-action 'self' {}", site.to_string().replace([';', ','], "")),
    )
}

#[derive(Clone, Debug)]
pub struct Route {
    pub method: Method,
    pub path: String,
}

/// A router that remembers what was added to it.
#[derive(Default)]
pub struct Routes {
    router: Router<App>,
    table: Vec<Route>,
}

impl Routes {
    pub fn get<T: 'static>(self, path: &str, handler: impl Handler<T, App>) -> Self {
        self.add(Method::GET, path, routing::get(handler))
    }

    pub fn post<T: 'static>(self, path: &str, handler: impl Handler<T, App>) -> Self {
        self.add(Method::POST, path, routing::post(handler))
    }

    fn add(mut self, method: Method, path: &str, handler: routing::MethodRouter<App>) -> Self {
        self.table.push(Route { method, path: path.to_owned() });
        Self { router: self.router.route(path, handler), table: self.table }
    }
}

fn all() -> Routes {
    let Routes { router, table } = pages::routes().get("/static/{*file}", assets::serve);
    let (api_router, api_table) = api::routes();
    Routes { router: router.merge(api_router), table: [table, api_table].concat() }
}

/// Every route that the service answers.
pub fn route_table() -> Vec<Route> {
    all().table
}

/// Serve it with `into_make_service_with_connect_info::<SocketAddr>`.
pub fn router(app: App) -> Router {
    let foreign =
        |_| AppError::forbidden("The request came from another site, so it was refused.").into_response();
    let own_origin = app.public_url.origin().ascii_serialization();
    let csrf =
        CsrfLayer::new().add_trusted_origin(own_origin).unwrap_or_default().with_rejection_response(foreign);
    let fixed = |name: HeaderName, value| {
        SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value))
    };

    all()
        .router
        .route_layer(middleware::from_fn_with_state(app.clone(), rationing::ration))
        .route_layer(middleware::from_fn_with_state(app.clone(), auth::gate))
        .route_layer(middleware::from_fn_with_state(app.clone(), rationing::ration_the_refused))
        .route_layer(middleware::from_fn(webhooks::see_through))
        .fallback(async || AppError::not_found())
        .layer(auth::session_layer(&app))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(csrf)
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn(error::dress))
        .layer(fixed(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(fixed(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(fixed(header::REFERRER_POLICY, "same-origin"))
        .layer(fixed(header::CACHE_CONTROL, "no-store"))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(middleware::from_fn(monitoring::observe))
        .with_state(app)
}
