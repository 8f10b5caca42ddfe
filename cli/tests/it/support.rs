use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_whyledger");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Whether the slow tests are asked for.
pub fn is_long() -> bool {
    std::env::var_os("WHYLEDGER_LONG").is_some()
}

pub fn record(id: &str, parents: &[&str]) -> Value {
    json!({"id": id, "value": format!("value of {id}"), "confidence": 0.5, "provenance": {
        "producedBy": "tool:test", "producedAt": "2026-03-01T12:00:00Z", "rationale": "A test", "derivedFrom": parents}})
}

/// `count` records, each derived from the one before, whose ids are `prefix` and a number.
pub fn chain(prefix: &str, count: usize) -> String {
    let id = |index| format!("{prefix}{index}");
    (0..count)
        .map(|index| {
            format!(
                "{}\n",
                record(&id(index), &Vec::from_iter(index.checked_sub(1).map(id).as_deref()))
            )
        })
        .collect()
}

pub fn ids(answer: &Value) -> Vec<&str> {
    answer["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["id"].as_str().unwrap())
        .collect()
}

pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// An empty folder to run commands in.
pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_under(&[], arguments)
    }

    /// As [`command`](Self::command), started by another program.
    pub fn command_under(&self, starter: &[&str], arguments: &str) -> Command {
        let words = [starter, &[BINARY]].concat();
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .env_clear()
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// What a command prints, which must succeed.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The exit code, and the one JSON document on standard output.
    #[track_caller]
    pub fn outcome(&self, arguments: &str) -> (i32, Value) {
        let output = self.run(&format!("{arguments} --json"));
        (
            output.status.code().unwrap(),
            serde_json::from_slice(&output.stdout)
                .unwrap_or_else(|error| panic!("{arguments}: {error}")),
        )
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let (code, json) = self.outcome(arguments);
        assert_eq!(code, 0, "{arguments}: {json}");
        json
    }

    pub fn append(&self, ndjson: impl ToString) {
        self.write("input", ndjson.to_string());
        self.text("append input");
    }

    pub fn token(&self, arguments: &str) -> String {
        self.text(&format!("token create {arguments}")).trim().into()
    }

    pub fn serve(&self, arguments: &str) -> Server {
        let mut command = self.command(&format!("--json serve {arguments}"));
        command
            .env("WHYLEDGER_LISTEN", "127.0.0.1:0")
            .stdout(Stdio::piped())
            .stderr(File::create(self.path("server.log")).unwrap());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap();
        whyledger_api::prepare_tls();
        let agent = ureq::Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(60)));
        Server {
            process,
            url: announced["url"].as_str().expect(&line).into(),
            tokens: announced["tokens"].clone(),
            agent: agent.build().new_agent(),
        }
    }
}

pub struct Server {
    pub process: Child,
    pub url: String,
    /// The admin tokens that it made, by organization.
    pub tokens: Value,
    pub agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.bytes).unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }
}

impl Server {
    pub fn admin(&self) -> &str {
        self.tokens.as_object().unwrap().values().next().unwrap().as_str().unwrap()
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (parts, mut body) = if method == "GET" {
            self.agent.run(request.body(())?)?
        } else {
            self.agent.run(request.body(body)?)?
        }
        .into_parts();
        Ok(Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            bytes: body.with_config().read_to_vec()?,
        })
    }

    pub fn get(&self, token: &str, path: &str) -> Reply {
        self.send("GET", path, &[("authorization", &format!("Bearer {token}"))], &[]).unwrap()
    }

    pub fn post(&self, token: &str, path: &str, body: impl ToString) -> Reply {
        self.send("POST", path, &[("x-api-key", token)], body.to_string().as_bytes()).unwrap()
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.url.rsplit('/').next().unwrap()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        stream
    }

    /// Sends a request's head by hand. HTTP/1.0 keeps a streamed reply free of chunk markers.
    pub fn begin(&self, token: &str, request_line: &str, headers: &str) -> BufReader<TcpStream> {
        let mut stream = self.connect();
        write!(stream, "{request_line} HTTP/1.0\r\nX-API-Key: {token}\r\n{headers}\r\n").unwrap();
        BufReader::new(stream)
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("kill").arg(self.process.id().to_string()).status().unwrap().success()
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

pub fn rest(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}
