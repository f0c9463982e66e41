//! The addresses of pages, and the links that several pages have.

use maud::{Markup, html};
use refold_protocol::{Day, Key, Name};

use super::visit::Visit;

/// A page about the visit's ledger. Empty values are left out.
pub fn to(visit: &Visit, path: &str, query: &[(&str, &str)]) -> String {
    let mut pairs = form_urlencoded::Serializer::new(String::new());
    pairs.append_pair("ledger", visit.ledger.as_str());
    pairs.extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
    format!("{path}?{}", pairs.finish())
}

/// This page with some parameters changed. An empty value drops one.
pub fn here(visit: &Visit, changes: &[(&str, &str)]) -> String {
    let parameters: Vec<_> = form_urlencoded::parse(visit.address.query().unwrap_or_default().as_bytes()).collect();
    let is_kept =
        |name: &str| !["ledger", "done"].contains(&name) && changes.iter().all(|(changed, _)| *changed != name);
    let kept = parameters.iter().map(|(name, value)| (name.as_ref(), value.as_ref())).filter(|(name, _)| is_kept(name));
    to(visit, visit.address.path(), &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
}

/// A page about one key.
pub fn of_key(visit: &Visit, path: &str, key: &Key, more: &[(&str, &str)]) -> String {
    to(visit, path, &[&[("item", key.item.as_str()), ("location", key.location.as_str())], more].concat())
}

/// The item, with its location below it. Names may be in any script, so each is kept from turning its neighbours around.
pub fn key(visit: &Visit, key: &Key, more: &[(&str, &str)]) -> Markup {
    html! { a href=(of_key(visit, "/key", key, more)) { bdi { (key.item) } } " " small { bdi { (key.location) } } }
}

pub fn day(visit: &Visit, key: &Key, day: Day) -> Markup {
    html! { a.day href=(of_key(visit, "/day", key, &[("day", &day.to_string())])) { (day) } }
}

pub fn item(visit: &Visit, item: &Name) -> Markup {
    html! { a href=(to(visit, "/item", &[("item", item.as_str())])) { bdi { (item) } } }
}

pub fn document(visit: &Visit, id: &Name) -> Markup {
    html! { a href=(to(visit, "/document", &[("id", id.as_str())])) { bdi { (id) } } }
}

/// A line leads to its document.
pub fn movement(visit: &Visit, id: &Name) -> Markup {
    html! {
        @match id.as_line() {
            Some((id, label)) => { (document(visit, &id)) " line " bdi { (label) } }
            None => a href=(to(visit, "/movement", &[("id", id.as_str())])) { bdi { (id) } },
        }
    }
}

/// The way back from a page about one key.
pub fn back_to_key(visit: &Visit, key: &Key) -> Markup {
    html! { p.crumb { a href=(of_key(visit, "/key", key, &[])) { "← " bdi { (key.item) } " at " bdi { (key.location) } } } }
}

/// The links between the pages of a list, whose cursor is in `parameter`, and which stands under `#anchor`.
pub fn pager(visit: &Visit, parameter: &str, anchor: &str, next: Option<&str>) -> Markup {
    let mut parameters = form_urlencoded::parse(visit.address.query().unwrap_or_default().as_bytes());
    let is_later_page = parameters.any(|(name, _)| name == parameter);
    let page = |cursor| format!("{}#{anchor}", here(visit, &[(parameter, cursor)]));
    html! {
        p.more {
            @if is_later_page { a href=(page("")) { "First page" } }
            @if let Some(next) = next { a href=(page(next)) rel="next" { "Next page" } }
        }
    }
}

/// What a form that is sent as a query must carry on.
pub fn carried(visit: &Visit, key: Option<&Key>) -> Markup {
    html! {
        input type="hidden" name="ledger" value=(visit.ledger);
        @if let Some(key) = key {
            input type="hidden" name="item" value=(key.item);
            input type="hidden" name="location" value=(key.location);
        }
    }
}
