//! Adds to the OpenAPI description what every operation has in common.

use axum::http::Method;
use utoipa::OpenApi as _;
use utoipa::PartialSchema;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, Required, ResponseBuilder};

use crate::auth::is_public;
use crate::error::ErrorBody;
use crate::routes::Route;

const SCHEME: &str = "token";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "TraceGate",
        description = "Times are Unix milliseconds. An API token acts as its owner, within its scope."
    ),
    components(schemas(ErrorBody, tracegate_store::ReviewFilter, super::pulls::StateFilter))
)]
struct Frame;

pub fn frame() -> OpenApi {
    Frame::openapi()
}

pub fn operations(document: &mut OpenApi) -> impl Iterator<Item = (Route, &mut Operation)> {
    document.paths.paths.iter_mut().flat_map(|(path, item)| {
        let by_method = [
            (Method::GET, &mut item.get),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ];
        by_method.into_iter().filter_map(|(method, operation)| {
            Some((Route { method, path: path.clone() }, operation.as_mut()?))
        })
    })
}

pub fn complete(mut document: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme(SCHEME, bearer);
    for (Route { path, .. }, operation) in operations(&mut document) {
        let token = SecurityRequirement::new(SCHEME, [""; 0]);
        operation.security = Some(if is_public(&path) { Vec::new() } else { vec![token] });

        let error = Content::new(Some(Ref::from_schema_name("ErrorBody")));
        let failure = ResponseBuilder::new()
            .description("A failure, with its cause.")
            .content("application/json", error);
        operation.responses.responses.insert("default".to_owned(), failure.build().into());

        for name in path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
            let schema = if ["pull", "tool"].contains(&name) { String::schema() } else { i64::schema() };
            let parameter =
                ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path).required(Required::True);
            operation.parameters.get_or_insert_default().push(parameter.schema(Some(schema)).build().into());
        }
    }
    document
}
