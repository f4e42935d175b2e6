# The agent's image, for a host that cannot pack its own binary: macOS, or another architecture than the cluster's.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /installed/bin/draingauge /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/draingauge"]
