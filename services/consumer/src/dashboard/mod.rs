//! The dashboard.
pub fn pages() -> axum::Router<std::sync::Arc<crate::Consumer>> {
    axum::Router::new()
}
