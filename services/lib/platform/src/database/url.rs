//! Connection strings, in the URI form that libpq reads. The `url` crate cannot: it knows only one host.

use std::fmt;

use percent_encoding::percent_decode_str;

/// A connection string. It is shown without its passwords.
#[derive(Clone)]
pub struct DatabaseUrl(String);

impl From<&str> for DatabaseUrl {
    fn from(url: &str) -> Self {
        Self(url.to_owned())
    }
}

/// `scheme://user:password@hosts/database?query`, each part as it was written.
struct Parts<'a> {
    scheme: &'a str,
    user: &'a str,
    password: Option<&'a str>,
    hosts: &'a str,
    database: &'a str,
    query: Vec<&'a str>,
}

impl DatabaseUrl {
    fn parts(&self) -> Option<Parts<'_>> {
        let (scheme, rest) = self.0.split_once("://")?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));
        let query = query.split('&').filter(|pair| !pair.is_empty()).collect();
        // A password with a bare `/` or `?` ends up where a port should be.
        let has_ports = hosts.split(',').all(|host| split_port(host).1.bytes().all(|byte| byte.is_ascii_digit()));
        let is_postgres = ["postgres", "postgresql"].contains(&scheme);
        (is_postgres && has_ports).then_some(Parts { scheme, user, password, hosts, database, query })
    }

    /// Everything that the URL says, as libpq's parameters. A later one overrides an earlier one.
    pub(super) fn parameters(&self) -> Option<Vec<(String, String)>> {
        let parts = self.parts()?;
        let (hosts, ports): (Vec<_>, Vec<_>) = parts.hosts.split(',').map(split_port).unzip();
        let before_query = [
            ("user", parts.user),
            ("password", parts.password.unwrap_or_default()),
            ("host", &hosts.join(",")),
            ("port", &ports.join(",")),
            ("dbname", parts.database),
        ];
        let mut parameters = Vec::new();
        for (name, value) in before_query {
            if !value.trim_matches(',').is_empty() {
                parameters.push((name.to_owned(), decode(value)?));
            }
        }
        for pair in parts.query {
            let (name, value) = pair.split_once('=')?;
            // As in a form, `+` stands for a space, but not in a password.
            let value = if name.ends_with("password") { value.to_owned() } else { value.replace('+', " ") };
            parameters.push((decode(name)?, decode(&value)?));
        }
        Some(parameters)
    }

    /// The URL without its password, and the password, for another program's arguments and environment.
    pub fn split_password(&self) -> (String, Option<String>) {
        let Some(Parts { scheme, user, password, hosts, database, mut query }) = self.parts() else {
            return (self.0.clone(), None);
        };
        let in_query = query.iter().rev().find_map(|pair| pair.strip_prefix("password="));
        let Some(password) = in_query.or(password) else { return (self.0.clone(), None) };

        query.retain(|pair| !pair.starts_with("password="));
        let login = if user.is_empty() { String::new() } else { format!("{user}@") };
        let query = if query.is_empty() { String::new() } else { format!("?{}", query.join("&")) };
        (format!("{scheme}://{login}{hosts}/{database}{query}"), decode(password))
    }
}

/// An IPv6 address stands in brackets.
fn split_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn decode(text: &str) -> Option<String> {
    percent_decode_str(text).decode_utf8().ok().map(String::from)
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(parts), Some(parameters)) = (self.parts(), self.parameters()) else {
            return f.write_str("(as given)");
        };
        if !parameters.iter().any(|(name, _)| name.ends_with("password")) {
            return f.write_str(&self.0);
        }
        write!(f, "postgres://{}:…@{}/{}", parts.user, parts.hosts, parts.database)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        for (given, expected) in [
            ("postgres://u@a:1,b,[::1]:3/db", "user=u host=a,b,::1 port=1,,3 dbname=db"),
            ("postgresql://u@/db?host=/dir", "user=u dbname=db host=/dir"),
            ("postgres://%2Frun%2Fpg/db", "host=/run/pg dbname=db"),
            ("postgres://u:p@ss@a,b", "user=u password=p@ss host=a,b"),
            ("postgres://?password=a+b%26&options=-c+jit=off", "password=a+b& options=-c jit=off"),
        ] {
            let parameters = DatabaseUrl::from(given).parameters().unwrap();
            let parameters: Vec<_> = parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
            assert_eq!(parameters.join(" "), expected);
        }
    }

    #[test]
    fn a_password_is_split_off_wherever_it_stands() {
        for (given, rest, password) in [
            ("postgres://u:p%40ss@db/shop?sslmode=require", "postgres://u@db/shop?sslmode=require", Some("p@ss")),
            ("postgres:///shop?password=p%26&host=/a%20b", "postgres:///shop?host=/a%20b", Some("p&")),
            ("postgres://u:p+q@a:1,b:2/shop", "postgres://u@a:1,b:2/shop", Some("p+q")),
            ("postgres://u@db/shop", "postgres://u@db/shop", None),
        ] {
            assert_eq!(DatabaseUrl::from(given).split_password(), (rest.into(), password.map(String::from)));
        }
    }

    #[test]
    fn no_kind_of_password_is_shown() {
        for given in [
            "postgres://u:secret@db/x",
            "postgres://u:secret@a:1,b:2/x",
            "postgres://u:secret/@db/x",
            "postgres://db/x?password=secret",
            "postgres://db/x?sslpassword=secret",
        ] {
            assert!(!DatabaseUrl::from(given).to_string().contains("secret"), "{given}");
        }
    }
}
