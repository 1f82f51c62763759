FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin tracegate && cp target/release/tracegate /tracegate

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data tracegate \
    && install --directory --owner tracegate --group tracegate --mode 700 /data
COPY --from=build /tracegate /usr/local/bin/tracegate
USER 10001:10001
ENV TRACEGATE_DATA_DIR=/data TRACEGATE_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["tracegate"]
CMD ["up"]
