//! What was typed into a form, and its fields with that text in them again.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode};
use maud::{Markup, html};
use refold_platform::http::Submission;
use refold_platform::{Problem, PublicUrl};
use refold_protocol::FieldError;
use uuid::Uuid;

use super::refusal::Refusal;
use super::show::{label, sentence};
use crate::state::Consumer;

/// Enough for the longest document that can be edited.
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Form {
    values: BTreeMap<String, String>,
    /// What ingest found wrong with them.
    pub errors: Vec<FieldError>,
}

impl FromRequest<Arc<Consumer>> for Form {
    type Rejection = Refusal;

    async fn from_request(request: Request, consumer: &Arc<Consumer>) -> Result<Self, Refusal> {
        if !is_from_own_page(request.headers(), consumer.service.public_url()) {
            let detail = "this form was sent from another site's page; behind a proxy, give the consumer --public-url";
            return Err(Refusal { status: StatusCode::FORBIDDEN, detail: detail.into() });
        }
        let submission = Submission::from_request(request, consumer).await?;
        if submission.body.len() > MAX_BYTES {
            return Err(Problem::too_large("a form holds at most 2 MiB").into());
        }
        Ok(Self { values: form_urlencoded::parse(&submission.body).into_owned().collect(), errors: Vec::new() })
    }
}

/// A browser says where a form came from: by `Sec-Fetch-Site`, or over plain HTTP by `Origin` alone. A program says
/// neither, and has no cookie that another site could borrow.
fn is_from_own_page(headers: &HeaderMap, public_url: Option<&PublicUrl>) -> bool {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            let names_host = origin.split_once("://").is_some_and(|(_, host)| Some(host) == header("host"));
            names_host || public_url.is_some_and(|url| url.origin() == origin)
        }
        (None, None) => true,
    }
}

/// The same for the same content.
pub fn digest(content: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl Form {
    pub fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// `None` for a blank field.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|value| !value.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn set(&mut self, name: &str, value: impl Display) {
        self.values.insert(name.into(), value.to_string());
    }

    pub fn set_if(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    /// Takes out the fields whose names start alike, and gives them without that start.
    pub fn take_all(&mut self, prefix: &str) -> Self {
        let taken = self.values.extract_if(prefix.to_owned().., |name, _| name.starts_with(prefix));
        Self { values: taken.map(|(name, value)| (name[prefix.len()..].into(), value)).collect(), errors: Vec::new() }
    }

    pub fn put_all(&mut self, prefix: &str, part: Self) {
        self.values.extend(part.values.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)));
    }

    /// For one request that this form makes. Sending the form twice, as a double click does, then stores it once.
    pub fn idempotency_key(&self, request: &impl Hash) -> String {
        format!("form-{}", digest(&(self.get("once"), request)))
    }

    /// Every form that writes has this field.
    pub fn once(&self) -> Markup {
        let once = self.filled("once").map_or_else(|| Uuid::new_v4().to_string(), String::from);
        html! { input type="hidden" name="once" value=(once); }
    }

    pub fn hidden(&self, name: &str) -> Markup {
        html! { @if self.has(name) { input type="hidden" name=(name) value=(self.get(name)); } }
    }

    pub fn text(&self, name: &str, caption: &str) -> Markup {
        match self.get(name).contains('\n') {
            true => self.paragraph(name, caption),
            false => self.input(name, caption, "text", None),
        }
    }

    /// Not `type="number"`, which would round it or drop it.
    pub fn number(&self, name: &str, caption: &str) -> Markup {
        self.input(name, caption, "text", Some("number"))
    }

    pub fn date(&self, name: &str, caption: &str) -> Markup {
        self.input(name, caption, "date", None)
    }

    fn input(&self, name: &str, caption: &str, kind: &str, class: Option<&str>) -> Markup {
        let is_faulty = self.error_in(name).is_some();
        let input = html! {
            input type=(kind) name=(name) value=(self.get(name)) autocomplete="off" aria-invalid=[is_faulty.then_some("true")];
        };
        self.field(name, caption, class, input)
    }

    /// A single line would lose the breaks that a note may have. HTML drops a break that comes first.
    pub fn paragraph(&self, name: &str, caption: &str) -> Markup {
        self.field(name, caption, Some("long"), html! { textarea name=(name) rows="2" { "\n" (self.get(name)) } })
    }

    pub fn choice(&self, name: &str, caption: &str, words: &[&str]) -> Markup {
        let select = html! {
            select name=(name) {
                @for word in words { option value=(word) selected[*word == self.get(name)] { (label(word)) } }
            }
        };
        self.field(name, caption, Some("number"), select)
    }

    pub fn tick(&self, name: &str, caption: &str) -> Markup {
        html! { label.tick { input type="checkbox" name=(name) checked[self.has(name)]; (caption) } }
    }

    fn field(&self, name: &str, caption: &str, class: Option<&str>, control: Markup) -> Markup {
        html! {
            div class={ "field " (class.unwrap_or_default()) } {
                label { span { (caption) } (control) }
                @if let Some(error) = self.error_in(name) { small.fault { (sentence(&error.detail)) } }
            }
        }
    }

    fn error_in(&self, name: &str) -> Option<&FieldError> {
        self.errors.iter().find(|error| error.field == name)
    }
}
