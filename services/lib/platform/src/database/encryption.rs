//! TLS to PostgreSQL: as strong as the URL asks, or not at all.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use strum::{EnumString, VariantNames};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::parameters::Parameters;
use crate::StartError;
use crate::trust::{self, Check, Trust};

const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) struct Encryption {
    mode: Mode,
    connector: TlsConnector,
}

/// `sslmode`, from weakest to strongest.
#[derive(Clone, Copy, EnumString, PartialEq, PartialOrd, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(EnumString, PartialEq, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Demand {
    Disable,
    Prefer,
    Require,
}

#[derive(Clone, Copy, EnumString, PartialEq, PartialOrd, VariantNames)]
#[strum(ascii_case_insensitive)]
enum Version {
    #[strum(serialize = "TLSv1")]
    Tls10,
    #[strum(serialize = "TLSv1.1")]
    Tls11,
    #[strum(serialize = "TLSv1.2")]
    Tls12,
    #[strum(serialize = "TLSv1.3")]
    Tls13,
}

impl Encryption {
    pub fn of(parameters: &Parameters) -> Result<Self, StartError> {
        for name in ["channel_binding", "gssencmode"] {
            if parameters.word(name)? == Some(Demand::Require) {
                let cure = "leave it out, and have the server prove who it is with sslmode=verify-full";
                return Err(StartError::Option(format!("Refold cannot honour {name}=require; {cure}")));
            }
        }
        let mode = mode(parameters)?;
        let versions = versions(parameters)?;
        let config = match mode >= Mode::Prefer {
            true => trust(parameters, mode).and_then(|trust| config(parameters, trust, &versions)),
            false => config(&Parameters::default(), Trust::new(Check::Nothing), &versions),
        };
        Ok(Self { mode, connector: Arc::new(config.map_err(StartError::Option)?).into() })
    }

    /// `host` is the name that the server's certificate must have.
    pub async fn negotiate(&self, mut socket: TcpStream, host: &str) -> io::Result<Box<dyn Stream>> {
        if self.mode < Mode::Prefer {
            return Ok(Box::new(socket));
        }
        socket.write_all(&SSL_REQUEST).await?;
        match socket.read_u8().await? {
            b'S' => {
                let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
                Ok(Box::new(self.connector.connect(name, socket).await?))
            }
            b'N' if self.mode == Mode::Prefer => Ok(Box::new(socket)),
            b'N' => Err(io::Error::other("the server does not offer TLS, which sslmode requires")),
            _ => Err(io::Error::other("the server does not answer as PostgreSQL does")),
        }
    }
}

fn mode(parameters: &Parameters) -> Result<Mode, StartError> {
    match (parameters.word("sslmode")?, parameters.get("sslrootcert")) {
        (None | Some(Mode::VerifyFull), Some("system")) => Ok(Mode::VerifyFull),
        (Some(_), Some("system")) => Err(StartError::Option("sslrootcert=system needs sslmode=verify-full".into())),
        (mode, _) => Ok(mode.unwrap_or(Mode::Prefer)),
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, StartError> {
    let lowest = parameters.word("ssl_min_protocol_version")?.unwrap_or(Version::Tls12);
    let highest = parameters.word("ssl_max_protocol_version")?.unwrap_or(Version::Tls13);
    let spoken = [(Version::Tls12, &TLS12), (Version::Tls13, &TLS13)].into_iter();
    Ok(spoken.filter(|(version, _)| (lowest..=highest).contains(version)).map(|(_, spoken)| spoken).collect())
}

/// A file of roots is the only trust, and is applied even if the mode asks for no check, as libpq does.
fn trust(parameters: &Parameters, mode: Mode) -> Result<Trust, String> {
    let check = if mode == Mode::VerifyFull { Check::IssuerAndName } else { Check::Issuer };
    if let Some(file) = libpq_file("root.crl").filter(|_| mode >= Mode::Require) {
        return Err(format!("Refold cannot check the revocation list {}; move it away", file.display()));
    }
    let usual_file = libpq_file("root.crt").filter(|_| mode >= Mode::Require);
    match parameters.get("sslrootcert").or(usual_file.as_ref().and_then(|file| file.to_str())) {
        None if mode <= Mode::Require => Ok(Trust::new(Check::Nothing)),
        // Anyone can get a public certificate for some name or other.
        None | Some("system") => Ok(Trust::new(Check::IssuerAndName).with_system_roots()),
        Some(file) => Trust::new(check).with_roots("sslrootcert", &read_pem("sslrootcert", file)?),
    }
}

/// A file that libpq reads without being told to, if it is there.
fn libpq_file(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(".postgresql").join(name)).filter(|file| file.exists())
}

fn config(
    parameters: &Parameters,
    trust: Trust,
    versions: &[&'static SupportedProtocolVersion],
) -> Result<ClientConfig, String> {
    let builder = trust.client(versions)?;
    let (certificate, key) = match (parameters.get("sslcert"), parameters.get("sslkey")) {
        (Some(certificate), Some(key)) => (certificate, key),
        (None, None) => return Ok(builder.with_no_client_auth()),
        _ => return Err("give both sslcert and sslkey, or neither".into()),
    };
    let chain = trust::certificates("sslcert", &read_pem("sslcert", certificate)?)?;
    let key = PrivateKeyDer::from_pem_slice(&read_pem("sslkey", key)?);
    let key = key.map_err(|_| "sslkey holds no unencrypted PEM key; `openssl pkey -in KEY -out PLAIN` decrypts one")?;
    builder.with_client_auth_cert(chain, key).map_err(|error| format!("cannot use sslcert with sslkey: {error}"))
}

/// The value names a file, or is the text itself.
fn read_pem(parameter: &str, value: &str) -> Result<Vec<u8>, String> {
    if value.trim_start().starts_with("-----BEGIN") {
        return Ok(value.into());
    }
    std::fs::read(value).map_err(|error| format!("cannot read {parameter} {value}: {error}"))
}
