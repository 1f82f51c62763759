# `server` is the binary alone. `worker`, the default, adds the toolchains with which Autofix runs tests.
FROM rust:1.95-bookworm AS toolchain
# The image leaves its toolchain writable for all.
RUN rustup component add clippy rustfmt && chmod -R go-w /usr/local/rustup /usr/local/cargo

FROM toolchain AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin tracegate && cp target/release/tracegate /tracegate

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent tracegate \
    && install --directory --owner tracegate --group tracegate --mode 700 /data
ENV TRACEGATE_DATA_DIR=/data TRACEGATE_LISTEN=0.0.0.0:8080
# Tests run programs from /tmp, which a container's tmpfs forbids.
VOLUME /data /tmp
EXPOSE 8080
ENTRYPOINT ["tracegate"]

FROM base AS server
COPY --from=build /tracegate /usr/local/bin/tracegate
USER 10001:10001
CMD ["server"]

FROM base AS worker
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential git maven openjdk-17-jdk-headless pkg-config \
        python3-dev python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY --from=golang:1-bookworm /usr/local/go /usr/local/go
COPY --from=node:22-bookworm-slim /usr/local /usr/local/node
COPY --from=toolchain /usr/local/rustup /usr/local/rustup
COPY --from=toolchain /usr/local/cargo/bin /usr/local/cargo/bin
ENV RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:/usr/local/go/bin:/usr/local/node/bin:$PATH
# Node's image links Yarn into /opt, which is not copied.
RUN rm -f /usr/local/node/bin/yarn /usr/local/node/bin/yarnpkg \
    && npm install --global --no-audit --no-fund pnpm@10 yarn@1 \
    && rm -rf /root/.npm
COPY --from=build /tracegate /usr/local/bin/tracegate
USER 10001:10001
CMD ["up"]
