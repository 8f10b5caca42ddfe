//! A database's URL, and how it is reached: over verified TLS, unless it is on this machine.

use std::{net::IpAddr, time::Duration};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

type Unusable = Box<dyn std::error::Error>;

/// How long a database's host may be silent before its connection is given up.
const PATIENCE: Duration = Duration::from_secs(10);

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds quickly with a C compiler alone"
)]
fn tls(roots_file: Option<&str>) -> Result<MakeRustlsConnect, Unusable> {
    let mut roots = RootCertStore::empty();
    match roots_file {
        Some(path) => {
            for certificate in
                CertificateDer::pem_file_iter(path).map_err(|why| format!("{path}: {why}"))?
            {
                roots.add(certificate?)?;
            }
        }
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    Ok(MakeRustlsConnect::new(
        builder
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth(),
    ))
}

pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect), Unusable> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err("its URL must start with postgres://".into());
    }
    // The driver knows neither `sslrootcert` nor the modes that verify.
    let (start, query) = url.rsplit_once('?').unwrap_or((url, ""));
    let (ours, others): (Vec<_>, Vec<_>) = query
        .split('&')
        .partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
    let given = |name: &str| {
        let value = ours.iter().find_map(|pair| pair.strip_prefix(name))?;
        Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy())
    };
    let (mut config, roots_file): (Config, _) =
        (format!("{start}?{}", others.join("&")).parse()?, given("sslrootcert="));
    let is_near = config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    let uses_tls = match given("sslmode=").as_deref() {
        Some("disable") => false,
        Some("require" | "verify-ca" | "verify-full") => true,
        None | Some("allow" | "prefer") => !is_near || roots_file.is_some(),
        Some(other) => return Err(format!("there is no sslmode {other:?}").into()),
    };
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    let connecting = config.get_connect_timeout().copied().unwrap_or(PATIENCE);
    config
        .ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable })
        // A standby may lag, and so grant what has been revoked.
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        .connect_timeout(connecting)
        .tcp_user_timeout(PATIENCE)
        .keepalives_idle(PATIENCE / 2)
        .keepalives_interval(PATIENCE / 10);
    Ok((config, tls(roots_file.as_deref())?))
}
