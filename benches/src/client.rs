//! Servers on loopback, and the HTTP client that loads them.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::Instant,
};

use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::{Request, body::Bytes, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use whyledger::{Grant, Ledger, Role};

use crate::{Result, Setup};

pub struct Server {
    pub process: Child,
    pub address: String,
    pub token: String,
}

impl Server {
    /// Serves `ledger`, whose data folder has this name.
    pub fn whyledger(setup: &Setup, folder: &str, ledger: &Ledger, role: Role) -> Result<Self> {
        Self::start(setup.command(folder), ledger, role)
    }

    /// `command` has the options that say where `ledger` is.
    pub fn start(mut command: Command, ledger: &Ledger, role: Role) -> Result<Self> {
        let token = ledger
            .create_token(Grant { producers: vec!["*".into()], ..Grant::new(role, None) })?
            .token;
        // The peers do not log each request either.
        command.args(["serve", "--listen=127.0.0.1:0", "--log=warn"]);
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().ok_or("no output")?).lines();
        let line = lines.next().ok_or("the server did not start")??;
        Ok(Self { process, address: line.rsplit('/').next().unwrap_or_default().into(), token })
    }

    pub async fn connect(&self) -> Result<Connection<'_>> {
        let stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Connection { server: self, sender })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub struct Connection<'a> {
    server: &'a Server,
    sender: http1::SendRequest<Full<Bytes>>,
}

impl Connection<'_> {
    pub async fn send(
        &mut self,
        method: &str,
        path: &str,
        body: &str,
        status: u16,
    ) -> Result<Vec<Bytes>> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("host", &self.server.address)
            .header("x-api-key", &self.server.token)
            .header("content-type", "application/json")
            .body(Bytes::copy_from_slice(body.as_bytes()).into())?;
        self.sender.ready().await?;
        let (mut response, mut pieces) = (self.sender.send_request(request).await?, Vec::new());
        while let Some(frame) = response.frame().await {
            pieces.extend(frame?.into_data().ok());
        }
        if response.status() == status {
            Ok(pieces)
        } else {
            Err(format!("{path}: {}", response.status()).into())
        }
    }

    pub async fn get(&mut self, path: &str) -> Result<Vec<Bytes>> {
        self.send("GET", path, "", 200).await
    }
}

/// Shares `inputs` among the clients. Gives the seconds for each request overall, and the p99 of one.
pub async fn load<C>(
    clients: &mut [C],
    inputs: &[&str],
    request: impl AsyncFn(&mut C, &str) -> Result,
) -> Result<[f64; 2]> {
    let (start, share) = (Instant::now(), inputs.len().div_ceil(clients.len()));
    let work = async |(client, inputs): (&mut C, &[&str])| -> Result<Vec<f64>> {
        let mut latencies = Vec::with_capacity(inputs.len());
        for input in inputs {
            let sent = Instant::now();
            request(client, input).await?;
            latencies.push(sent.elapsed().as_secs_f64());
        }
        Ok(latencies)
    };
    let mut latencies =
        try_join_all(clients.iter_mut().zip(inputs.chunks(share)).map(&work)).await?.concat();
    let each = start.elapsed().as_secs_f64() / inputs.len() as f64;
    latencies.sort_by(f64::total_cmp);
    Ok([each, latencies[latencies.len() * 99 / 100]])
}
