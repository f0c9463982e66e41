//! Which servers' certificates to accept, for the database and for receivers of webhooks.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    SupportedProtocolVersion,
};

const REISSUE: &str = "issue it with a subjectAltName, as `openssl req -addext subjectAltName=DNS:HOST` does";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// rustls's own checks, except that a self-signed certificate may be its own root, as with OpenSSL.
#[derive(Debug)]
pub(crate) struct Trust {
    check: Check,
    roots: RootCertStore,
    /// The roots that the operator has named.
    given: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Trust {
    pub fn new(check: Check) -> Self {
        #[allow(deprecated, reason = "the same provider as the HTTP client's")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        Self { check, roots: RootCertStore::empty(), given: Vec::new(), provider }
    }

    pub fn with_system_roots(mut self) -> Self {
        self.roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        self
    }

    /// `source` names the setting in a refusal.
    pub fn with_roots(mut self, source: &str, pem: &[u8]) -> Result<Self, String> {
        for root in certificates(source, pem)? {
            self.roots.add(root.clone()).map_err(|error| format!("{source}: {error}"))?;
            self.given.push(root);
        }
        Ok(self)
    }

    pub fn client(
        self,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, String> {
        let builder = ClientConfig::builder_with_provider(self.provider.clone()).with_protocol_versions(versions);
        let builder = builder.map_err(|_| "Refold speaks TLS 1.2 and 1.3 only")?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(self)))
    }
}

/// For the relay's `--ca-file`.
pub fn system_roots_and(file: &Path) -> Result<ClientConfig, String> {
    let pem = std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let trust = Trust::new(Check::IssuerAndName).with_system_roots().with_roots("--ca-file", &pem)?;
    Ok(trust.client(rustls::DEFAULT_VERSIONS)?.with_no_client_auth())
}

pub(crate) fn certificates(source: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    certificates.filter(|found| !found.is_empty()).ok_or(format!("{source} holds no PEM certificate"))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = ParsedCertificate::try_from(presented).map_err(with_cure)?;
        if self.check != Check::Nothing {
            let algorithms = self.provider.signature_verification_algorithms.all;
            match verify_server_cert_signed_by_trust_anchor(&certificate, &self.roots, intermediates, now, algorithms) {
                // `openssl req -x509` marks it as an authority. Its dates are checked before that mark is.
                Err(error) if is(&error, webpki::Error::CaUsedAsEndEntity) && self.given.contains(presented) => {}
                verdict => verdict.map_err(with_cure)?,
            }
        }
        if self.check == Check::IssuerAndName {
            verify_server_name(&certificate, name).map_err(with_cure)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn is(error: &Error, cause: webpki::Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other)) if other.0.downcast_ref() == Some(&cause))
}

/// Puts the refusals that people meet most into words that say what to do.
fn with_cure(error: Error) -> Error {
    let complaint = match &error {
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })
            if presented.is_empty() =>
        {
            format!("names its host only as a Common Name; {REISSUE}")
        }
        error if is(error, webpki::Error::UnsupportedCertVersion) => format!("is of X.509 version 1; {REISSUE}"),
        error if is(error, webpki::Error::CaUsedAsEndEntity) => "is self-signed, and not among the roots".to_owned(),
        _ => return error,
    };
    Error::General(format!("the server's certificate {complaint}"))
}
