//! The one way out for errors: RFC 9457 problem documents.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;
use whyledger::{Code, Error, Fault, LogError};

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// What went wrong (RFC 9457).
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Problem {
    /// Always `about:blank`; each fault has a code.
    r#type: &'static str,
    /// The name of the status.
    pub title: &'static str,
    /// The HTTP status.
    pub status: u16,
    /// The cause, for a person.
    pub detail: String,
    /// The rules that the input broke, if it was refused.
    pub faults: Vec<Fault>,
    /// What a server keeps from its clients.
    #[serde(skip)]
    pub cause: Option<String>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            faults: Vec::new(),
            cause: None,
        }
    }

    pub(crate) fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    /// The cause may name the server's files, so only its log gets it.
    pub(crate) fn internal(
        status: StatusCode,
        detail: &str,
        cause: &dyn std::fmt::Display,
    ) -> Self {
        tracing::error!(%cause, "{detail}");
        Self {
            cause: Some(cause.to_string()),
            ..Self::new(status, format!("{detail}; the server's log has the cause"))
        }
    }
}

fn refusal_status(faults: &[Fault]) -> StatusCode {
    let any = |codes: &[Code]| faults.iter().any(|fault| codes.contains(&fault.code));
    // One member that is too large is a fault of the record, not of the request's size.
    let is_whole =
        |fault: &Fault| fault.pointer.bytes().all(|byte| byte == b'/' || byte.is_ascii_digit());
    if any(&[Code::Forbidden, Code::ForeignOrg, Code::NotOnRoster]) {
        StatusCode::FORBIDDEN
    } else if any(&[Code::Conflict, Code::AlreadySuperseded, Code::Held, Code::Retained]) {
        StatusCode::CONFLICT
    } else if faults.iter().any(|fault| fault.code == Code::TooLarge && is_whole(fault)) {
        StatusCode::PAYLOAD_TOO_LARGE
    } else {
        StatusCode::UNPROCESSABLE_ENTITY
    }
}

fn of_log(error: &LogError) -> Problem {
    let internal = |status, detail| Problem::internal(status, detail, error);
    match error {
        LogError::Damaged(damage) => {
            internal(StatusCode::INTERNAL_SERVER_ERROR, &damage.to_string())
        }
        LogError::UnknownOutcome(_) => internal(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the commit may or may not be stored, so send the same ids again",
        ),
        _ if error.is_full() => {
            internal(StatusCode::INSUFFICIENT_STORAGE, "the disk is full, and nothing was stored")
        }
        LogError::Database(_) => internal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database cannot be used, and nothing was stored",
        ),
        LogError::Copy => internal(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
        LogError::Stopped | LogError::Replaced => internal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the ledger is being opened anew, and nothing was stored",
        ),
        _ => internal(StatusCode::INTERNAL_SERVER_ERROR, "the ledger cannot be used"),
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Refused(faults) => refusal_status(faults),
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Unauthenticated => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
            Error::Log(error) => return of_log(error),
            // The outlet reports its own problems through `io::Write`.
            Error::Io(error) => {
                match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
                    Some(problem) => return problem.clone(),
                    None => StatusCode::BAD_REQUEST,
                }
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self { faults: error.faults().to_vec(), ..Self::new(status, error.to_string()) }
    }
}

impl From<LogError> for Problem {
    fn from(error: LogError) -> Self {
        of_log(&error)
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let json = serde_json::to_vec(&self).unwrap_or_default();
        let mut response = (status, crate::outlet::headers(MEDIA_TYPE), json).into_response();
        // For the console, which shows it as a page.
        response.extensions_mut().insert(self);
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
