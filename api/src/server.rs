//! Listening, TLS, the limits on connections, upkeep and shutdown.

use std::{
    io,
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::{Router, http::StatusCode};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    runtime::Runtime,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::{CryptoProvider, ring},
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use whyledger::{Error, Options, Result};

use crate::{
    Witness, console::Sessions, dispatch, limits, linger::lingering, orgs::Orgs, problem::Problem,
};

/// How often new records are signed.
const UPKEEP: Duration = Duration::from_millis(500);
/// How long requests in progress get to finish once the server is to stop.
const GRACE: Duration = Duration::from_secs(10);
/// Connections beyond the limit that may be waiting to be told so. Any more are just closed.
const TURNED_AWAY: usize = 256;

/// How a server listens.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A host and a port.
    pub listen: String,
    /// The PEM files of a certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Listen beyond loopback even without TLS, as behind a proxy that ends it.
    pub allow_plaintext: bool,
    /// The witnesses that are asked to cosign.
    pub witnesses: Vec<Witness>,
    /// The most open connections.
    pub max_connections: usize,
    /// How long a client may take over its headers, or pause in a body.
    pub patience: Duration,
}

impl Settings {
    /// Plain HTTP on `listen`, with the usual limits.
    pub fn new(listen: impl Into<String>) -> Self {
        let (max_connections, patience) = (limits::CONNECTIONS, limits::PATIENCE);
        Self {
            listen: listen.into(),
            tls: None,
            allow_plaintext: false,
            witnesses: Vec::new(),
            max_connections,
            patience,
        }
    }
}

/// A server that has its port, for every organization in a data folder.
pub struct Server {
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    options: Options,
    settings: Settings,
    sessions: Sessions,
}

/// Gives TLS clients in this process their cryptography, unless they have some.
pub fn prepare_tls() {
    provider().install_default().ok();
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds quickly with a C compiler alone"
)]
fn provider() -> CryptoProvider {
    ring::default_provider()
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unusable = |path: &Path, why: &dyn std::fmt::Display| {
        Error::Invalid(format!("{}: {why}", path.display()))
    };
    let chain = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(certificate, &error))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, &error))?;
    let builder = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions();
    let config = builder
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| unusable(certificate, &error))?;
    Ok(Arc::new(config).into())
}

impl Server {
    /// Takes the port. `options` names the data folder and the key file; its organization is not used.
    pub fn bind(options: Options, settings: Settings) -> Result<Self> {
        let cannot = |error: io::Error| {
            Error::Invalid(format!("cannot listen on {}: {error}", settings.listen))
        };
        let addresses: Vec<_> = settings.listen.to_socket_addrs().map_err(cannot)?.collect();
        let tls = settings
            .tls
            .as_ref()
            .map(|(certificate, key)| acceptor(certificate, key))
            .transpose()?;
        if tls.is_none()
            && !settings.allow_plaintext
            && addresses.iter().any(|address| !address.ip().is_loopback())
        {
            let fix =
                "give --tls-cert and --tls-key, or --allow-plaintext if a proxy in front ends TLS";
            return Err(Error::Invalid(format!(
                "{} is beyond loopback, where tokens would travel in the clear; {fix}",
                settings.listen
            )));
        }
        let listener = TcpListener::bind(&addresses[..]).map_err(cannot)?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            runtime: Runtime::new()?,
            address: listener.local_addr()?,
            listener,
            sessions: Sessions::new(tls.is_some()),
            tls,
            options,
            settings,
        })
    }

    /// Where it can be reached, such as `http://127.0.0.1:7447`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// An address that opens the console signed in with `token`, for as long as a session lasts.
    pub fn sign_in_link(&self, token: &str) -> String {
        format!("{}/sign-in?ticket={}", self.url(), self.sessions.ticket(token))
    }

    /// Starts to listen for SIGTERM and SIGINT; the result is ready once either has come.
    pub fn termination(&self) -> Result<impl Future<Output = ()> + use<>> {
        let _runtime = self.runtime.enter();
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(async move { tokio::select!(_ = terminate.recv() => {}, _ = interrupt.recv() => {}) })
    }

    /// Serves until `stop` is ready, lets requests in progress finish, and signs a last checkpoint.
    pub fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { runtime, listener, tls, options, settings, sessions, .. } = self;
        let orgs = Arc::new(Orgs::new(options.clone(), settings.patience, sessions));
        // A database that is away now is asked again by each request.
        for name in options.orgs().unwrap_or_default() {
            // One damaged ledger must not keep the others from being served.
            orgs.open(&name)
                .inspect_err(
                    |cause| tracing::error!(org = name, %cause, "a ledger cannot be opened"),
                )
                .ok();
        }
        settings.witnesses.iter().try_for_each(|witness| witness.clone().start(orgs.clone()))?;
        runtime.block_on(async {
            tokio::spawn(keep_up(orgs.clone()));
            let (listener, graceful) =
                (tokio::net::TcpListener::from_std(listener)?, GracefulShutdown::new());
            tokio::select! {
                () = stop => {}
                () = accept(listener, tls, &orgs, &settings, &graceful) => {}
            }
            orgs.stopping.send_replace(true);
            timeout(GRACE, graceful.shutdown())
                .await
                .inspect_err(|_| tracing::warn!("some requests did not finish in time"))
                .ok();
            io::Result::Ok(())
        })?;
        runtime.shutdown_timeout(GRACE);
        let closed: Vec<_> = orgs.all().into_iter().map(|org| org.ledger.clone().close()).collect();
        closed.into_iter().collect()
    }
}

async fn keep_up(orgs: Arc<Orgs>) {
    let mut failing = std::collections::HashSet::new();
    loop {
        sleep(UPKEEP).await;
        for org in orgs.all() {
            let name = org.ledger.org().to_owned();
            let orgs = orgs.clone();
            match spawn_blocking(move || orgs.open(org.ledger.org())?.ledger.keep_up()).await {
                Ok(Err(cause)) if failing.insert(name.clone()) => {
                    tracing::error!(org = name, %cause, "new records cannot be signed")
                }
                Ok(Ok(())) => failing.retain(|failed| *failed != name),
                _ => {}
            }
        }
    }
}

async fn accept(
    listener: tokio::net::TcpListener,
    tls: Option<TlsAcceptor>,
    orgs: &Arc<Orgs>,
    settings: &Settings,
    graceful: &GracefulShutdown,
) {
    let most = settings.max_connections.min(Semaphore::MAX_PERMITS);
    let busy = Problem::new(
        StatusCode::TOO_MANY_REQUESTS,
        format!("the server takes at most {most} connections"),
    );
    let lanes = [
        (Arc::new(Semaphore::new(most)), dispatch::router(orgs.clone()), true),
        (Arc::new(Semaphore::new(TURNED_AWAY)), Router::new().fallback(async move || busy), false),
    ];
    loop {
        let Ok((stream, _)) = listener
            .accept()
            .await
            .inspect_err(|cause| tracing::warn!(%cause, "a connection cannot be accepted"))
        else {
            // Out of file handles, most likely; some will come free.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let free_lane = lanes.iter().find_map(|(permits, router, keep_alive)| {
            Some((permits.clone().try_acquire_owned().ok()?, router, *keep_alive))
        });
        let Some((permit, router, keep_alive)) = free_lane else { continue };
        let connection = Connection {
            router: router.clone(),
            keep_alive,
            patience: settings.patience,
            watcher: graceful.watcher(),
        };
        let tls = tls.clone();
        tokio::spawn(async move {
            connection.open(stream, tls).await;
            drop(permit);
        });
    }
}

struct Connection {
    router: Router,
    keep_alive: bool,
    patience: Duration,
    watcher: Watcher,
}

/// A connection that fails is the client's business, so nothing here reports.
impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(self.patience));
        match tls {
            None => self.serve(Box::pin(stream)).await,
            Some(tls) => {
                if let Ok(Ok(stream)) = timeout(self.patience, tls.accept(Box::pin(stream))).await {
                    self.serve(stream).await;
                }
            }
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(self.patience)
            .keep_alive(self.keep_alive);
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(move |request| router.call(lingering(request)));
        self.watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await.ok();
    }
}
