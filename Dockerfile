# The version of the database server, as in compose.yaml.
ARG POSTGRES_VERSION=18

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin refold

# For backup and restore, which need PostgreSQL's programs of the server's own version.
FROM postgres:${POSTGRES_VERSION} AS tools
COPY --from=build /source/target/release/refold /usr/local/bin/refold
USER postgres
WORKDIR /backups
ENTRYPOINT ["refold"]

FROM debian:bookworm-slim
# The roots are for TLS to receivers and to PostgreSQL, and curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home refold
COPY --from=build /source/target/release/refold /usr/local/bin/refold
USER 10001
EXPOSE 7070 7071 7072
ENTRYPOINT ["refold"]
