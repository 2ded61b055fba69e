ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts/lib scripts/lib
RUN bash -c 'source scripts/lib/packages.sh && install_packages "${BUILD_PACKAGES[@]}" "${DEB_PACKAGES[@]}" "${GO_PACKAGES[@]}"'
COPY . .
RUN scripts/package

FROM ${BASE}
COPY --from=build /source/build/release/artifact-bloom_*.deb /tmp/
RUN apt-get -qq update \
    && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends /tmp/*.deb \
    && apt-get clean && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-log-init --create-home --home-dir /var/lib/artifact-bloom artifact-bloom
USER 65532:65532
# Probes and Prometheus come from outside the container. gRPC stays on loopback until you say otherwise.
ENV ARTIFACT_BLOOM_METRICS_LISTEN=0.0.0.0:9464
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["artifact-bloom", "health"]
ENTRYPOINT ["artifact-bloom"]
CMD ["serve"]
