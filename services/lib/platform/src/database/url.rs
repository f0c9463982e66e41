//! Connection strings.

use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use crate::StartError;

/// A connection string. It is shown without its passwords.
#[derive(Clone)]
pub struct DatabaseUrl(String);

impl From<&str> for DatabaseUrl {
    fn from(url: &str) -> Self {
        Self(url.to_owned())
    }
}

impl DatabaseUrl {
    pub(super) fn options(&self, client: &str) -> Result<PgConnectOptions, StartError> {
        let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| self.0.starts_with(scheme));
        let options =
            PgConnectOptions::from_str(&self.0).ok().filter(|_| is_postgres).ok_or(StartError::DatabaseUrl)?;
        Ok(options.application_name(&format!("refold {client}")).disable_statement_logging())
    }

    /// The URL without its password, and the password, for another program's arguments and environment.
    pub fn split_password(&self) -> (String, Option<String>) {
        let Ok(mut url) = Url::parse(&self.0) else { return (self.0.clone(), None) };
        let in_query = url.query_pairs().find(|(name, _)| name == "password").map(|(_, value)| value.into_owned());
        let in_authority = url.password().map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
        let Some(password) = in_query.or(in_authority) else { return (self.0.clone(), None) };

        let query = url.query().unwrap_or_default();
        let others: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("password=")).collect();
        let others = others.join("&");
        url.set_query(Some(others.as_str()).filter(|query| !query.is_empty()));
        let _ = url.set_password(None);
        (url.into(), Some(password))
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(url) = Url::parse(&self.0) else { return f.write_str("(as given)") };
        let has_password = url.password().is_some() || url.query_pairs().any(|(name, _)| name.ends_with("password"));
        if !has_password {
            return f.write_str(&self.0);
        }
        let host = url.authority().rsplit('@').next().unwrap_or_default();
        write!(f, "postgres://{}:…@{host}{}", url.username(), url.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_split_off_wherever_it_stands() {
        for (given, rest, password) in [
            ("postgres://u:p%40ss@db/shop?sslmode=require", "postgres://u@db/shop?sslmode=require", Some("p@ss")),
            ("postgres:///shop?password=p%26&host=/a%20b", "postgres:///shop?host=/a%20b", Some("p&")),
            ("postgres://u@db/shop", "postgres://u@db/shop", None),
        ] {
            assert_eq!(DatabaseUrl::from(given).split_password(), (rest.into(), password.map(String::from)));
        }
    }

    #[test]
    fn no_kind_of_password_is_shown() {
        for given in
            ["postgres://u:secret@db/x", "postgres://db/x?password=secret", "postgres://db/x?sslpassword=secret"]
        {
            assert!(!DatabaseUrl::from(given).to_string().contains("secret"), "{given}");
        }
    }
}
