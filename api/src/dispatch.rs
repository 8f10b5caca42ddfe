//! The way of every request: token, role, body, parameters, handler, log.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{FromRequestParts, Path, Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{MethodFilter, get, on},
};
use tokio::{sync::oneshot, task::spawn_blocking};
use tower_http::{
    CompressionLevel,
    compression::{CompressionLayer, DefaultPredicate, Predicate, predicate::SizeAbove},
    decompression::RequestDecompressionLayer,
};
use whyledger::Ledger;

use crate::{
    body, console, feed, metrics, openapi,
    orgs::{self, Org, Orgs},
    outlet::{self, Outlet},
    params::Params,
    problem::Problem,
    route::{Call, Handler, ORG, Route},
    routes,
};

pub(crate) fn router(orgs: Arc<Orgs>) -> Router {
    let mut router = Router::new()
        .route("/healthz", get(async || (outlet::headers(outlet::TEXT), "ok\n")))
        .route(
            "/readyz",
            get(async |State(orgs): State<Arc<Orgs>>| {
                orgs.check_ready().await.map(|()| (outlet::headers(outlet::TEXT), "ready\n"))
            }),
        )
        .route(
            "/openapi.json",
            get(async || (outlet::headers(outlet::JSON), openapi::DOCUMENT.as_str())),
        );
    for route in routes::ALL.iter() {
        let method =
            if route.method == Method::POST { MethodFilter::POST } else { MethodFilter::GET };
        let handler = move |State(orgs): State<Arc<Orgs>>, request| serve(route, orgs, request);
        router = router.route(&route.path.replace("{path}", "{*path}"), on(method, handler));
    }
    let worth_compressing = DefaultPredicate::new().and(SizeAbove::new(1024));
    console::add_routes(router)
        .fallback(async |headers| {
            console::for_whoever_asks(
                &headers,
                Problem::new(
                    StatusCode::NOT_FOUND,
                    "there is no such route; /openapi.json lists them",
                ),
            )
        })
        .method_not_allowed_fallback(async |headers| {
            console::for_whoever_asks(
                &headers,
                Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method"),
            )
        })
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .layer(
            CompressionLayer::new()
                .quality(CompressionLevel::Fastest)
                .compress_when(worth_compressing),
        )
        .with_state(orgs)
}

/// The log names the route and never the query, which may hold a subject.
pub(crate) async fn serve(route: &'static Route, orgs: Arc<Orgs>, request: Request) -> Response {
    let started = Instant::now();
    let (method, path) = (route.method.as_str(), route.path);
    let (parts, body) = request.into_parts();
    let authenticated = async {
        match orgs::secret(&parts.headers) {
            Err(_) if route.is_open => {
                let params =
                    Params::parse(route.params, parts.uri.query().unwrap_or_default(), &[])?;
                orgs.admit_stranger(params.get(&ORG)?).await
            }
            secret => orgs.authenticate(secret?).await,
        }
    }
    .await;
    let (org, ledger) = match authenticated {
        Ok(authenticated) => authenticated,
        Err(problem) => {
            tracing::info!(method, route = path, status = problem.status, "request");
            return problem.into_response();
        }
    };
    let token = ledger.token_id();
    let response = answer(route, &orgs, &org, ledger, Request::from_parts(parts, body))
        .await
        .unwrap_or_else(Problem::into_response);
    let (status, took) = (response.status().as_u16(), started.elapsed());
    org.metrics.observe(route, status, took);
    tracing::info!(
        method,
        route = path,
        status,
        org = org.ledger.org(),
        token,
        micros = took.as_micros() as u64,
        "request"
    );
    response
}

async fn answer(
    route: &'static Route,
    orgs: &Arc<Orgs>,
    org: &Arc<Org>,
    ledger: Ledger,
    request: Request,
) -> Result<Response, Problem> {
    ledger.require(route.right)?;
    let (mut parts, body) = request.into_parts();
    let (body, permit) = if route.method == Method::POST {
        body::read(&parts.headers, body, org, orgs.patience).await?
    } else {
        Default::default()
    };
    let params = Params::of(route, parts.uri.query().unwrap_or_default(), &body)?;
    let segment = match route.path.contains('{') {
        true => {
            Path::from_request_parts(&mut parts, &())
                .await
                .map_err(|why| Problem::bad_request(why.body_text()))?
                .0
        }
        false => String::new(),
    };
    let call = Call { ledger, params, body, path: route.path, segment };
    let handle = match route.handler {
        Handler::Append => return routes::append(call, org).await,
        Handler::Feed => return feed::start(&call, &parts.headers, orgs, org),
        Handler::Metrics => {
            return Ok((
                outlet::headers(metrics::MEDIA_TYPE),
                org.metrics.encode(call.ledger.size()?),
            )
                .into_response());
        }
        Handler::Quick(handle) => match Outlet::hurry(&call.ledger, |outlet| handle(&call, outlet))
        {
            Some(response) => return Ok(response),
            None => handle,
        },
        Handler::Blocking(handle) => handle,
    };
    let ((reply, response), org) = (oneshot::channel(), org.clone());
    spawn_blocking(move || {
        Outlet::run(&call.ledger, org, reply, |outlet| handle(&call, outlet));
        drop(permit);
    });
    response.await.map_err(|error| {
        Problem::internal(StatusCode::INTERNAL_SERVER_ERROR, "the request failed", &error)
    })
}
