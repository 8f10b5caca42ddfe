//! The console: pages for a browser, behind the same tokens, roles and clearances as the API.

mod pages;
mod sessions;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::{MethodFilter, get, on, post},
};
use whyledger::views::html::{self, ASSETS, Page, links};

pub(crate) use self::sessions::Sessions;
use crate::{
    dispatch,
    orgs::{self, Orgs},
    outlet,
    params::{Form, Param, Params},
    problem::Problem,
    route::Route,
};

const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The sign-in form is read before anyone is known.
const FORM_BYTES: usize = 16 << 10;
const THEN: Param = Param::new("then", Form::Text, "The page to go to afterwards");
const TOKEN: Param = Param::new("token", Form::Text, "A token");
const TICKET: Param = Param::new("ticket", Form::Text, "What a printed link signs in with");

pub(crate) fn add_routes(mut router: Router<Arc<Orgs>>) -> Router<Arc<Orgs>> {
    for asset in &ASSETS {
        router =
            router.route(asset.path, get(async || (outlet::headers(asset.media_type), asset.text)));
    }
    for route in pages::ALL.iter() {
        let method =
            if route.method == Method::POST { MethodFilter::POST } else { MethodFilter::GET };
        let handler = async move |State(orgs), request| finish(serve(route, orgs, request).await);
        router = router.route(route.path, on(method, handler));
    }
    let sign_in = async |State(orgs), request| finish(sign_in(orgs, request).await);
    router
        .route("/sign-in", get(sign_in).post(sign_in))
        .route("/sign-out", post(async |State(orgs), headers| finish(sign_out(orgs, headers))))
}

async fn serve(
    route: &'static Route,
    orgs: Arc<Orgs>,
    mut request: Request,
) -> Result<Response, Problem> {
    let headers = request.headers_mut();
    if orgs::secret(headers).is_err() {
        if route.method == Method::POST {
            check_origin(headers, true)?;
        }
        let token =
            orgs.sessions.token(headers).and_then(|token| HeaderValue::try_from(token).ok());
        headers.extend(token.map(|token| (header::HeaderName::from_static(orgs::API_KEY), token)));
    }
    let asked = request.uri().path_and_query().filter(|_| route.method == Method::GET);
    let sign_in = links::to("/sign-in", [(THEN.name, asked.map_or("", |asked| asked.as_str()))]);
    let response = dispatch::serve(route, orgs, request).await;
    Ok(if response.status() == StatusCode::UNAUTHORIZED {
        Redirect::to(&sign_in).into_response()
    } else {
        response
    })
}

/// Refuses a write that another site's page asks for. Browsers say where a request comes from,
/// and one that relies on the cookie must.
fn check_origin(headers: &HeaderMap, must_say: bool) -> Result<(), Problem> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_ours = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
        }
        (None, None) => !must_say,
    };
    let why = "this form must be sent from one of the console's own pages";
    if is_ours { Ok(()) } else { Err(Problem::new(StatusCode::FORBIDDEN, why)) }
}

/// Where to go after a form: only ever a page of this server.
fn destination(params: &Params) -> Result<String, Problem> {
    let is_local = |then: &String| {
        then.starts_with('/')
            && !then.starts_with("//")
            && then.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    Ok(params.get(&THEN)?.filter(is_local).unwrap_or_else(|| "/".into()))
}

async fn sign_in(orgs: Arc<Orgs>, request: Request) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    let (params, token) = if parts.method == Method::POST {
        check_origin(&parts.headers, false)?;
        let form =
            tokio::time::timeout(orgs.patience, axum::body::to_bytes(body, FORM_BYTES)).await;
        let form = form
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| Problem::bad_request("the form cannot be read"))?;
        let params = Params::of_form(&[&[TOKEN, THEN]], &form)?;
        let token = params.get::<String>(&TOKEN)?.unwrap_or_default();
        (params, Some(token))
    } else {
        let params =
            Params::of_form(&[&[TICKET, THEN]], parts.uri.query().unwrap_or_default().as_bytes())?;
        let token = params
            .get::<String>(&TICKET)?
            .map(|ticket| orgs.sessions.redeem(&ticket).unwrap_or_default());
        (params, token)
    };
    let then = destination(&params)?;
    let Some(token) = token else { return Ok(page(StatusCode::OK, &html::sign_in(&then, None))) };
    match orgs.authenticate(token.trim()).await {
        Ok(_) => Ok(([orgs.sessions.begin(token.trim(), &parts.headers)], Redirect::to(&then))
            .into_response()),
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => Ok(page(
            StatusCode::FORBIDDEN,
            &html::sign_in(&then, Some("That is unknown, revoked or expired.")),
        )),
        Err(problem) => Err(problem),
    }
}

fn sign_out(orgs: Arc<Orgs>, headers: HeaderMap) -> Result<Response, Problem> {
    check_origin(&headers, true)?;
    Ok(([orgs.sessions.end(&headers)], Redirect::to("/sign-in")).into_response())
}

fn page(status: StatusCode, page: &Page) -> Response {
    (status, outlet::headers(HTML), page.to_html(None)).into_response()
}

/// Turns a problem into a page, and confines what any page may do.
fn finish(outcome: Result<Response, Problem>) -> Response {
    let mut response = outcome.unwrap_or_else(Problem::into_response);
    if let Some(problem) = response.extensions().get::<Problem>() {
        response = page(response.status(), &html::problem(problem.title, &problem.detail));
    }
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
        (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
    ]);
    response
}

/// A problem as a page for a browser, and as it is for anyone else.
pub(crate) fn for_whoever_asks(headers: &HeaderMap, problem: Problem) -> Response {
    let is_browser =
        headers.get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    if is_browser { finish(Err(problem)) } else { problem.into_response() }
}
