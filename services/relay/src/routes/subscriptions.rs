//! Making, reading and deleting subscriptions.

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use refold_api::relay::{Attempt, Filter, Format, Start, Subscription, SubscriptionInput, VIEW};
use refold_platform::http::{Paging, Path, Query, Reply, Submission};
use refold_platform::signing::Secret;
use refold_platform::{Problem, idempotency, list};
use refold_protocol::{Invalid, LedgerName};
use serde::Deserialize;
use sqlx::PgConnection;
use url::Url;
use utoipa::IntoParams;

use crate::hints;
use crate::state::{Relay, Shared};
use crate::store::attempts;
use crate::store::ledgers::{self, Head};
use crate::store::subscriptions::{self, Terms};

list!(SubscriptionList of Subscription);
list!(AttemptList of Attempt);

fn terms(input: SubscriptionInput, relay: &Relay) -> Result<Terms, Problem> {
    let url = Url::parse(&input.url)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && url.as_str().len() <= 2_000);
    let url = url.ok_or_else(|| {
        Problem::field("url", Invalid::new("invalid_url", "must be an http or https URL of up to 2,000 characters"))
    })?;
    relay
        .sender
        .targets()
        .check_url(&url)
        .map_err(|refusal| Problem::field("url", Invalid::new("target_not_allowed", refusal)))?;
    let max_events = Some(input.max_events.unwrap_or(100)).filter(|max| (1..=10_000).contains(max));
    let max_events = max_events
        .ok_or_else(|| Problem::field("max_events", Invalid::new("out_of_range", "must be from 1 to 10,000")))?;
    let filter = Filter {
        types: input.types.unwrap_or_default(),
        items: input.items.into_iter().flatten().collect(),
        locations: input.locations.into_iter().flatten().collect(),
        skip_backfill: input.skip_backfill.unwrap_or_default(),
    };
    if filter.types.len() > 100 || filter.items.len().max(filter.locations.len()) > 10_000 {
        return Err(Problem::field(
            "",
            Invalid::new("too_many", "a filter lists at most 100 types, and 10,000 items or locations"),
        ));
    }
    filter.check_types().map_err(|invalid| Problem::field("types", invalid))?;
    Ok(Terms { url: url.into(), format: input.format.unwrap_or(Format::Batch), max_events, filter })
}

pub(super) fn secret(given: Option<&str>) -> Result<Option<Secret>, Problem> {
    given.map(str::parse).transpose().map_err(|invalid| Problem::field("secret", invalid))
}

/// The subscription that a path names.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Named {
    #[param(ignore)]
    pub ledger: LedgerName,
    #[param(value_type = String, pattern = "^[a-z0-9][a-z0-9_-]{0,62}$", example = "alerts")]
    pub name: LedgerName,
}

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut axum::http::request::Parts, state: &S) -> Result<Self, Problem> {
        Path::from_request_parts(parts, state).await.map(|Path(named)| named)
    }
}

impl Named {
    pub(super) async fn find(&self, db: &mut PgConnection, relay: &Relay) -> Result<(Head, Subscription), Problem> {
        let (head, mut page) = read(db, relay, &self.ledger, Some(&self.name), None, 1).await?;
        Ok((head, page.pop().ok_or_else(|| self.missing())?))
    }

    pub(super) fn missing(&self) -> Problem {
        Problem::not_found(
            "subscription_not_found",
            format!("the ledger {} has no subscription {}", self.ledger, self.name),
        )
    }

    pub(super) fn refuse_view(&self) -> Result<(), Problem> {
        let detail = "the relay keeps `view` itself; its address and secret are --view-url and --view-secret";
        if self.name.as_str() == VIEW { Err(Problem::conflict("reserved_subscription", detail)) } else { Ok(()) }
    }
}

/// A ledger made a moment ago shows its `view` too.
async fn read(
    db: &mut PgConnection,
    relay: &Relay,
    ledger: &LedgerName,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> Result<(Head, Vec<Subscription>), Problem> {
    let head = ledgers::head(db, ledger).await?;
    if only.is_none_or(|name| name.as_str() == VIEW) {
        subscriptions::ensure_views(db, &[head.id]).await?;
    }
    let mut page = subscriptions::list(db, head.id, only, after, limit).await?;
    if let Some(view) = page.iter_mut().find(|subscription| subscription.name.as_str() == VIEW) {
        view.url = relay.view.webhooks();
    }
    Ok((head, page))
}

/// List subscriptions
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/subscriptions", tag = "subscriptions", security(("token" = ["admin"])),
    params(Paging), responses((status = OK, description = "A page", body = SubscriptionList)))]
pub async fn list_subscriptions(
    State(relay): Shared,
    Path(ledger): Path<LedgerName>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = relay.service.pool.acquire().await?;
    let (_, mut data) = read(&mut db, &relay, &ledger, None, paging.after()?.as_ref(), paging.fetch()?).await?;
    let next = paging.cut(&mut data, |subscription| subscription.name.clone());
    Ok(Reply::ok(&SubscriptionList { data, next }))
}

/// Make or change a subscription
///
/// A change keeps the cursor, and the secret unless one is given.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}/subscriptions/{name}", tag = "subscriptions",
    security(("token" = ["admin"])),
    params(Named),
    request_body(content = SubscriptionInput,
        example = json!({"url": "http://127.0.0.1:7079/hook", "types": ["alert.*"], "start": "beginning"})),
    responses((status = CREATED, description = "Made. Keep the secret: it is not shown again", body = Subscription),
              (status = OK, description = "Changed", body = Subscription)))]
pub async fn put_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    named.refuse_view()?;
    let input: SubscriptionInput = submission.json()?;
    let given = secret(input.secret.as_deref())?;
    let start = input.start;
    let terms = terms(input, &relay)?;
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::head(db, &named.ledger).await?;
        let after = if start == Some(Start::Beginning) { 0 } else { head.sequence };
        let secret = given.clone().unwrap_or_else(Secret::generate);
        let created = subscriptions::create(db, head.id, &named.name, &terms, &secret, after).await?;
        if !created {
            subscriptions::update(db, head.id, &named.name, &terms, given.as_ref()).await?;
        }
        hints::subscriptions_changed(db).await?;
        let shown = Subscription { secret: created.then(|| secret.reveal().into()), ..named.find(db, &relay).await?.1 };
        Ok(Reply::new(if created { StatusCode::CREATED } else { StatusCode::OK }, &shown))
    })
    .await
}

/// Read a subscription
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/subscriptions/{name}", tag = "subscriptions",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn get_subscription(State(relay): Shared, named: Named) -> Result<Reply, Problem> {
    Ok(Reply::ok(&named.find(&mut *relay.service.pool.acquire().await?, &relay).await?.1))
}

/// Delete a subscription
#[utoipa::path(delete, path = "/v1/ledgers/{ledger}/subscriptions/{name}", tag = "subscriptions",
    security(("token" = ["admin"])),
    params(Named), responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    named.refuse_view()?;
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        let (head, _) = named.find(db, &relay).await?;
        subscriptions::delete(db, head.id, &named.name).await?;
        hints::subscriptions_changed(db).await?;
        Ok(Reply::no_content())
    })
    .await
}

/// List recent attempts
///
/// The last 100, newest first.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/subscriptions/{name}/attempts", tag = "subscriptions",
    security(("token" = ["admin"])),
    params(Named, Paging), responses((status = OK, description = "A page", body = AttemptList)))]
pub async fn list_attempts(State(relay): Shared, named: Named, Query(paging): Query<Paging>) -> Result<Reply, Problem> {
    let mut db = relay.service.pool.acquire().await?;
    let (head, _) = named.find(&mut db, &relay).await?;
    let mut page = attempts::list(&mut db, head.id, &named.name, paging.after()?, paging.fetch()?).await?;
    let next = paging.cut(&mut page, |logged| logged.number);
    let data = page.into_iter().map(|logged| logged.attempt).collect();
    Ok(Reply::ok(&AttemptList { data, next }))
}
