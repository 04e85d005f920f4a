# One image for the server and for agents. From the project's root: docker build -f packaging/Dockerfile -t sear .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /source
COPY scripts scripts
RUN scripts/setup.sh build
COPY . .
RUN cmake -S . -B build -G Ninja -DSEAR_TESTS=OFF -DSEAR_WITH_BPF=ON -DSEAR_WITH_SERVER=ON -DSEAR_WITH_VIEWER=ON \
    && cmake --build build

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libbpf1 libcapstone4 libcurl3-gnutls libdeflate0 \
        libexpat1 liblzma5 libmicrohttpd12 libncursesw6 libpq5 libsodium23 libsqlite3-0 libyajl2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7327 --no-create-home sear \
    && install -d -o sear -m 700 /data
COPY --from=build /source/build/sear /source/build/sear-http /source/build/libsear*.so /usr/local/bin/
USER 7327
VOLUME /data
EXPOSE 7327
ENTRYPOINT ["sear"]
CMD ["server", "--data", "/data", "--listen", "0.0.0.0:7327"]
