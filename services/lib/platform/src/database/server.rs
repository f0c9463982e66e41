//! The hosts of a URL, the servers that they resolve to, and a connection to one.

use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

use tokio::net::{TcpStream, UnixStream, lookup_host};

use super::encryption::{Encryption, Stream};

#[derive(Clone, PartialEq)]
pub(super) struct Host {
    /// A DNS name, an IP address, or the folder of a Unix socket.
    pub name: String,
    /// `hostaddr`, which is dialled in place of the name.
    pub address: Option<IpAddr>,
    pub port: u16,
}

#[derive(Clone, PartialEq)]
pub(super) struct Server {
    pub host: Host,
    /// A Unix socket has none.
    address: Option<SocketAddr>,
}

impl Host {
    pub async fn resolve(&self) -> io::Result<Vec<Server>> {
        let addresses = match self.address {
            Some(address) => vec![Some((address, self.port).into())],
            None if self.name.starts_with('/') => vec![None],
            None => lookup_host((self.name.as_str(), self.port)).await?.map(Some).collect(),
        };
        Ok(addresses.into_iter().map(|address| Server { host: self.clone(), address }).collect())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}

impl Server {
    /// A Unix socket is never encrypted, as with libpq.
    pub async fn dial(&self, encryption: &Encryption) -> io::Result<Box<dyn Stream>> {
        let Host { name, port, .. } = &self.host;
        let Some(address) = self.address else {
            return Ok(Box::new(UnixStream::connect(format!("{name}/.s.PGSQL.{port}")).await?));
        };
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        encryption.negotiate(socket, name).await
    }
}
